"""Train a small RNN with an L1 penalty, remove the neurons that it does not need, and compare."""

import numpy as np

import rnnir

try:
    import torch
except ImportError:
    raise rnnir.MissingDependencyError("this example needs torch: `pip install torch`") from None

torch.manual_seed(0)
rnn = torch.nn.RNN(1, 24, nonlinearity="relu", batch_first=True).double()
readout = torch.nn.Linear(24, 1).double()
optimizer = torch.optim.Adam([*rnn.parameters(), *readout.parameters()], lr=0.01)


def sequences(count, length):
    return 2 * torch.rand(count, length, 1, dtype=torch.float64) - 1


for _ in range(400):  # the task: |x[t] - x[t-1]|
    x = sequences(32, 12)
    states = rnn(x)[0]
    loss = (readout(states)[:, 1:] - x.diff(dim=1).abs()).square().mean()
    penalty = sum(weights.abs().sum() for weights in (*rnn.parameters(), readout.weight))
    optimizer.zero_grad()
    (loss + 3e-4 * penalty + 0.05 * states.mean()).backward()
    optimizer.step()
print(f"mean squared error after training: {loss.item():.1e}")

net = rnnir.from_torch(rnn, readout, domain=(-1, 1))
small = net.optimize("full")  # for every sequence in the domain, of any length
print(f"{net.hidden_size} neurons became {small.hidden_size}")
for record in small.pass_records:
    for name, reason in zip(record.removed, record.reasons, strict=True):
        print(f"  {name} {reason}")

x = sequences(100, 500)
difference = np.abs(small.run(x.numpy()) - readout(rnn(x)[0]).detach().numpy()).max()
print(f"largest difference from torch, on 100 sequences of 500 steps: {difference:.1e}")
assert small.hidden_size < net.hidden_size and difference < 1e-12
