"""Copy shallow networks into deep narrow ones by each method, and save and draw one."""

import numpy as np

from rnnir import narrow

DX, DY, LENGTH, NEURONS = 3, 2, 5, 4
rng = np.random.default_rng(0)

# The MLP for time t reads the first t tokens.
mlps = [
    narrow.MLP(
        W=rng.normal(size=(NEURONS, t * DX)) / np.sqrt(t * DX),
        b=rng.normal(size=NEURONS),
        V=rng.normal(size=(DY, NEURONS)),
        c=rng.normal(size=DY),
    )
    for t in range(1, LENGTH + 1)
]

for method in ("delay-line", "borrowed", "linear-sum", "time-dependent"):
    net = narrow.from_mlps(mlps, activation="relu", method=method)
    print(
        f"{method:15} width {net.width}, depth {net.depth:4}, "
        f"{net.optimize().depth:4} once fused, sampled error {net.sampled_error:.0e}"
    )

net = narrow.from_mlps(mlps, activation="relu")
net.save("copy.rnnir")
net.draw("copy.dot")
print("the second layer's recurrent weights:", net.to_dense().layers[1].A, sep="\n")
