"""Figure 2 of Hutter, Abadie and Bölcskei: x^16 from a tree of four squarers."""

from rnnir import paper

square = paper.square(1)
fourth = paper.compose(square, square, clock="printed")
printed = paper.compose(fourth, fourth, clock="printed")
net = printed.optimize()

print(f"{printed.hidden_size} neurons as printed, {net.hidden_size} after the passes")
print(f"{net.polynomial} at 0.9 is {net(0.9):.15f}, after {net.default_steps()} steps")
assert abs(net(0.9) - 0.9**16) < 1e-14
printed.draw("figure2.dot")
