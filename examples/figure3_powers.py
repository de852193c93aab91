"""Figure 3 of Hutter, Abadie and Bölcskei: every power up to x^16, level by level."""

import rnnir
from rnnir import paper

net = paper.powers(L=4, D=1).optimize()
for exponent, value in enumerate(net(-0.9), 1):
    print(f"x^{exponent:<2} = {value: .15f}")
    assert abs(value - (-0.9) ** exponent) < 1e-14
print(rnnir.audit(net))
net.draw("figure3.dot")
