"""Figure 1 of Hutter, Abadie and Bölcskei: g∘f in one RNN, with g restarted at every tick."""

from fractions import Fraction

from rnnir import paper

f, g = paper.square(1), paper.square(1)
net = paper.compose(g, f, clock="printed")
x = Fraction(2, 3)
trace = net.trace(x, steps=62, backend="exact")

print("tick  handed to g     error of g(f(x))  proved bound")
for before, tick in [(2, 6), (6, 14), (14, 30), (30, 62)]:
    handed = trace["link/gate/pos1"][before + 1]
    error = abs(trace.outputs[tick] - x**4)
    print(f"{tick:>4}  {float(handed):.12f}  {float(error):<16.2e}  {net.error_bound(tick):.2e}")
    assert handed == f(x, steps=before, backend="exact")
    assert error <= net.error_bound(tick)
net.draw("figure1.dot")
