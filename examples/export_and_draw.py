"""Export a network, run the exported arrays with numpy alone, and write its diagram as DOT."""

import numpy as np

import rnnir

net = rnnir.compile("1 - 2x + 3x^4", domain=(0, 2))
net.export("quartic.npz")
net.export("quartic.c")  # and quartic.h, which declares quartic_eval(x)
net.draw("quartic.dot")  # or .svg, .png and .pdf, with Graphviz installed

with np.load("quartic.npz") as arrays:
    A_h, A_x, b_h, A_o, b_o = (arrays[name] for name in ("A_h", "A_x", "b_h", "A_o", "b_o"))

x = np.array([1.5])
h = np.maximum(A_x @ x + b_h, 0)  # step 0 is the only one with an input
for _ in range(net.default_steps()):
    h = np.maximum(A_h @ h + b_h, 0)
(y,) = A_o @ h + b_o

print(net)
print(f"p(1.5) = {y:.10f} from the exported arrays")
assert abs(y - 13.1875) < 1e-12
