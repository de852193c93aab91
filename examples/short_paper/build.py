"""Build the figures, tables and numbers of a short paper, and put paper.tex beside them.

    python examples/short_paper/build.py
    cd out/short_paper && pdflatex paper && pdflatex paper

It needs matplotlib and Graphviz. The paper needs the LaTeX packages tikz and standalone.
"""

import shutil
from pathlib import Path

import numpy as np

import rnnir
from rnnir import paper

CUBIC, DOMAIN, STEPS = "4x^3 - 3x", (-1, 1), 254

folder = Path("out/short_paper")
folder.mkdir(parents=True, exist_ok=True)
shutil.copy(Path(__file__).with_name("paper.tex"), folder)

# One squarer: its picture, and its exact weights.
squarer = paper.square()
symbols = {"pos": "$z_+$", "neg": "$z_-$", "threshold": r"$\tau$", "sum": r"$\Sigma$"}
squarer.draw(folder / "squarer.tex", detail="neurons", labels=symbols)
squarer.export(folder / "weights.tex", form="matrices")

# The Chebyshev map g, by every strategy.
(folder / "strategies.tex").write_text(rnnir.compare(CUBIC, DOMAIN).to_latex())

# g(g(x)), before and after the passes.
g = rnnir.compile(CUBIC, DOMAIN, strategy="fold")
printed = paper.hold(paper.compose(g, g, clock="printed"), clock="printed")
net = printed.optimize()
names = {"inner": "first $g$", "outer": "second $g$", "y0": "series", "y": "$g(g(x))$"}
net.draw(folder / "composition.tex", depth=1, before=printed, labels=names)
net.plot(folder / "error.pdf", kind="error", steps=STEPS, size=(4, 3.4))
neurons = ["link/clock/tick", "outer/fold/pos", "hold/output/held_pos"]
net.plot(folder / "states.pdf", kind="states", x="2/3", steps=62, neurons=neurons, size=(4, 3.4))
(folder / "audit.tex").write_text(rnnir.audit(net).to_latex())

# The numbers in the text.
x = np.linspace(*DOMAIN, 1001)
error = np.abs(net(x, STEPS) - np.cos(9 * np.arccos(x))).max()
numbers = {
    "MapSize": g.hidden_size,
    "PrintedSize": printed.hidden_size,
    "FinalSize": net.hidden_size,
    "LastStep": STEPS,
    "Points": len(x),
    "SampledError": f"10^{{{np.ceil(np.log10(error)):.0f}}}",
    "ProvedBound": f"10^{{{np.ceil(np.log10(net.error_bound(STEPS))):.0f}}}",
}
macros = (f"\\newcommand{{\\{name}}}{{{value}}}\n" for name, value in numbers.items())
(folder / "numbers.tex").write_text("".join(macros))
print(
    f"wrote {folder}: g(g(x)) from {net.hidden_size} neurons, with a sampled error of {error:.1e}"
)
