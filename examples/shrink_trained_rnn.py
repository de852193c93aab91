"""Train a small RNN with an L1 penalty, remove the neurons that it does not need, and compare.

It trains with numpy alone. `rnnir.from_torch` would take a `torch.nn.RNN` in the same way.
"""

import numpy as np

import rnnir

NEURONS = 24
rng = np.random.default_rng(0)
shapes = [(NEURONS, NEURONS), (NEURONS, 1), (NEURONS,), (1, NEURONS), (1,)]
weights = A_h, A_x, b_h, A_o, b_o = [rng.uniform(-0.2, 0.2, shape) for shape in shapes]


def run(x):
    """The states, from the zero state on, and the outputs, for x of shape (time, batch, 1)."""
    h = np.zeros((len(x) + 1, x.shape[1], NEURONS))
    for t in range(len(x)):
        h[t + 1] = np.maximum(h[t] @ A_h.T + x[t] @ A_x.T + b_h, 0)
    return h, h[1:] @ A_o.T + b_o


def gradients(x):
    """The mean squared error from |x[t] - x[t-1]|, and its gradients by backpropagation."""
    h, y = run(x)
    miss = np.zeros_like(y)
    miss[1:] = y[1:] - np.abs(np.diff(x, axis=0))
    dy = 2 * miss / miss[1:].size
    dz = np.zeros_like(h)
    for t in reversed(range(len(x))):  # the last term is a penalty on the states
        dz[t] = (h[t + 1] > 0) * (dy[t] @ A_o + dz[t + 1] @ A_h + 0.05 / h[1:].size)

    def outer(a, b):
        return np.einsum("tbi,tbj->ij", a, b)

    slopes = outer(dz, h), outer(dz[:-1], x), dz.sum((0, 1)), outer(dy, h[1:]), dy.sum((0, 1))
    return np.mean(miss[1:] ** 2), slopes


moments = [np.zeros((2, *shape)) for shape in shapes]
for _ in range(400):  # Adam
    loss, slopes = gradients(rng.uniform(-1, 1, (12, 32, 1)))
    for array, slope, (mean, square) in zip(weights, slopes, moments, strict=True):
        slope += 3e-4 * np.sign(array)  # the L1 penalty
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope**2 - square)
        array -= 0.01 * mean / (np.sqrt(square) + 1e-8)
print(f"mean squared error after training: {loss:.1e}")

net = rnnir.from_weights(*weights, domain=(-1, 1))
small = net.optimize("full")  # for every sequence in the domain, of any length
print(f"{net.hidden_size} neurons became {small.hidden_size}")
for record in small.pass_records:
    for name, reason in zip(record.removed, record.reasons, strict=True):
        print(f"  {name} {reason}")

x = rng.uniform(-1, 1, (500, 100, 1))
difference = np.abs(small.run(x.swapaxes(0, 1)) - run(x)[1].swapaxes(0, 1)).max()
print(f"largest difference from the trained RNN, on 100 sequences of 500 steps: {difference:.1e}")
assert loss < 0.01 and small.hidden_size < net.hidden_size and difference < 1e-12
