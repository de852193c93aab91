"""Compare the strategies, and rewrite the table and the plot in docs/strategies.md.

Nothing here is timed: strategy_speed.py is. Errors come from a plain loop over the exported arrays.
"""

import math
import sys
import warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import rnnir
from rnnir.constructions.strategies import STRATEGIES, row

from publishing import DOCS, Check, publish, verdict

DEGREES = [2, 3, 4, 5, 8, 13, 16, 29, 40, 64, 128, 256, 1024]
IN_TABLE = [3, 8, 16, 64, 256, 1024]
HIGHEST = {name: row(name).max_degree or 1024 for name in STRATEGIES} | {"paper": 256}
COLOURS = dict(
    zip(STRATEGIES, ["#0072B2", "#CC79A7", "#E69F00", "#009E73", "#D55E00"], strict=True)
)
TARGETS = {
    **{(degree, "fold"): 2e-13 for degree in (3, 4, 8, 13, 16)},
    (16, "serial"): 1e-12,
    (64, "serial"): 1e-11,
    (256, "serial"): 1e-10,
}
X = np.cos(np.linspace(0, np.pi, 201))


def random_series(degree):
    c = np.random.default_rng(degree).uniform(-1, 1, degree + 1)
    return np.polynomial.Chebyshev(c / np.abs(c).sum())


def errors_over_time(net, series):
    wanted = np.polynomial.chebyshev.chebval(X.astype(np.longdouble), series.coef).astype(float)
    w, errors = net.to_csr(), []
    h = np.maximum(w.A_x @ X[None] + w.b_h[:, None], 0)
    for _ in range(max(2500, 4 * net.default_steps()) + 1):
        errors.append(np.abs(w.A_o @ h + w.b_o[:, None] - wanted).max())
        h = np.maximum(w.A_h @ h + w.b_h[:, None], 0)
    return np.array(errors)


def measure(strategy, degree):
    series = random_series(degree)
    net = rnnir.compile(series, strategy=strategy)
    return net, errors_over_time(net, series)


def settled(net, errors):
    return errors[net.default_steps() :].max()


def table(results):
    lines = [
        "| degree | strategy | neurons | non-zeros | steps to a proved 1e-10 "
        "| steps of `net(x)` | sampled error |",
        "|---:|---|---:|---:|---:|---:|---:|",
    ]
    for (degree, strategy), (net, errors) in results.items():
        if degree in IN_TABLE:
            start = f"{degree:,}" if strategy == "staged" else ""
            lines.append(
                f"| {start} | {strategy} | {net.hidden_size:,} | {net.nonzeros:,} "
                f"| {net.steps_for(1e-10):,} | {net.default_steps():,} "
                f"| {settled(net, errors):.0e} |"
            )
    return "\n".join(lines)


def plot(results):
    matplotlib.rcParams.update({"svg.hashsalt": "rnnir", "font.size": 9})
    figure = Figure(figsize=(8, 6), layout="constrained")
    size, steps, floor, time = figure.subplots(2, 2).flat
    size.plot(DEGREES, [80 * n + 11 for n in DEGREES], ":", color="grey", label="80N + 11")
    size.plot(DEGREES, [*map(math.isqrt, DEGREES)], "--", color="grey", label="lower bound")
    for (strategy, colour), marker in zip(COLOURS.items(), "oDvs^", strict=True):
        runs = {n: run for (n, name), run in results.items() if name == strategy}
        style = {"color": colour, "marker": marker, "markersize": 3}
        sizes = [net.hidden_size for net, _ in runs.values()]
        size.loglog(runs.keys(), sizes, label=strategy, **style)
        steps.loglog(runs.keys(), [net.default_steps() for net, _ in runs.values()], **style)
        floor.loglog(runs.keys(), [settled(*run) for run in runs.values()], **style)
        time.loglog(range(1, 1001), runs[16][1][1:1001], color=colour, drawstyle="steps-post")
    size.set(xlabel="degree", title="Neurons")
    steps.set(xlabel="degree", title="Steps of net(x)")
    floor.set(xlabel="degree", title="Sampled error in float64", ylim=(1e-16, 1))
    time.set(xlabel="step", title="Sampled error over time, at degree 16")
    figure.legend(frameon=False, loc="outside upper center", ncols=7, columnspacing=1)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "strategies.svg", metadata={"Date": None})


def main():
    warnings.filterwarnings("ignore", ".*good digits")  # the table shows it
    results = {
        (degree, strategy): measure(strategy, degree)
        for degree in DEGREES
        for strategy in STRATEGIES
        if degree <= HIGHEST[strategy]
    }
    publish("table", table(results), page="strategies")
    plot(results)
    return verdict(
        Check(f"{strategy} at degree {degree}", settled(*results[degree, strategy]), at_most=limit)
        for (degree, strategy), limit in TARGETS.items()
    )


if __name__ == "__main__":
    sys.exit(main())
