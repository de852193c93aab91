"""Compare the three strategies, and rewrite the table and the plot in docs/strategies.md.

Nothing here is timed. Errors come from a plain loop over the exported CSR arrays.
"""

import re
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import rnnir

DOCS = Path(__file__).parent.parent / "docs"
DEGREES = [2, 3, 4, 5, 8, 9, 16, 17, 29, 33, 40, 64, 128, 256]
IN_TABLE = [2, 3, 8, 16, 29, 33, 64, 256]
COLOURS = {"staged": "#0072B2", "subdivision": "#009E73", "paper": "#D55E00"}
LAST_STEP = 2500
X = np.cos(np.linspace(0, np.pi, 201))


def errors_over_time(net, series):
    wanted = np.polynomial.chebyshev.chebval(X.astype(np.longdouble), series.coef)
    w = net.to_csr()
    h, errors = np.zeros((net.hidden_size, len(X))), []
    for t in range(LAST_STEP + 1):
        h = np.maximum(w.A_h @ h + w.A_x @ (X[None] * (t == 0)) + w.b_h[:, None], 0)
        errors.append(float(np.abs(w.A_o @ h + w.b_o[:, None] - wanted).max()))
    return np.array(errors)


def measure(strategy, degree):
    c = np.random.default_rng(degree).uniform(-1, 1, degree + 1)
    series = np.polynomial.Chebyshev(c / np.abs(c).sum())
    net = rnnir.compile(series, strategy=strategy)
    return net, errors_over_time(net, series)


def table(results):
    lines = [
        "| degree | strategy | neurons | non-zeros | steps to a proved 1e-10 | steps of `net(x)` "
        "| sampled error |",
        "| ---: | --- | ---: | ---: | ---: | ---: | ---: |",
    ]
    for (degree, strategy), (net, errors) in results.items():
        if degree in IN_TABLE:
            steps = net.default_steps()
            lines.append(
                f"| {degree} | {strategy} | {net.hidden_size:,} | {net.nonzeros:,} "
                f"| {net.steps_for(1e-10)} | {steps} | {errors[steps:].max():.0e} |"
            )
    return "\n".join(lines)


def plot(results):
    matplotlib.rcParams.update({"svg.hashsalt": "rnnir", "font.size": 9})
    figure = Figure(figsize=(9, 3), layout="constrained")
    size, floor, time = figure.subplots(1, 3)
    size.plot(DEGREES, [80 * n + 11 for n in DEGREES], ":", color="grey", label="80N + 11")
    for (strategy, colour), marker in zip(COLOURS.items(), "os^", strict=True):
        runs = {n: run for (n, name), run in results.items() if name == strategy}
        style = {"color": colour, "marker": marker, "markersize": 3, "label": strategy}
        size.loglog(runs.keys(), [net.hidden_size for net, _ in runs.values()], **style)
        floors = [errors[net.default_steps() :].max() for net, errors in runs.values()]
        floor.loglog(runs.keys(), floors, **style)
        time.semilogy(runs[16][1][:161], color=colour, drawstyle="steps-post")
    size.set(xlabel="degree", title="Neurons")
    floor.set(xlabel="degree", title="Sampled error in float64", ylim=(1e-16, 1))
    time.set(xlabel="step", title="Over time, at degree 16")
    size.legend(frameon=False)
    for axes in (size, floor, time):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "strategies.svg", metadata={"Date": None})


def main():
    warnings.filterwarnings("ignore", ".*good digits")  # the table shows it
    results = {
        (degree, strategy): measure(strategy, degree)
        for degree in DEGREES
        for strategy in COLOURS
        if strategy != "subdivision" or degree <= 40
    }
    page, figures = DOCS / "strategies.md", table(results)
    pattern = r"(?s)(?<=<!-- table -->\n).*(?=<!-- end of table -->)"
    page.write_text(re.sub(pattern, figures + "\n", page.read_text("utf-8")), "utf-8")
    plot(results)
    print(figures)


if __name__ == "__main__":
    main()
