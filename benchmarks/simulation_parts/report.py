"""Write the figures between their markers in docs/performance.md, and draw the plot."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt

from rnnir.backends.native.cpu import host

from publishing import DOCS, Check, publish, short, table
from simulation_parts.common import default_steps, network
from simulation_parts.comparison import BACKENDS, Result
from simulation_parts.peers import PEERS

PACKAGES = ("llvmlite", "numpy", "scipy", "numba", "gimmik", "onnxruntime", "torch")
RUNNERS = (*BACKENDS, *PEERS)


def write(results: list[Result], running: list[Check], checks: list[Check]) -> None:
    publish("machine", _machine())
    columns = [_column(result) for result in results]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    publish("comparison", table(["", *(result.case.name for result in results)], rows))
    publish("running", table(["", "measured"], [[c.name, short(c.value)] for c in running]))
    missed = [
        f"- {check.name} is {short(check.value)}, against {check.at_least or check.at_most:g}."
        for check in checks
        if not check.holds
    ]
    heading = "This run missed these limits:\n" if missed else "This run met every limit."
    publish("missed", "\n".join([heading, *missed]))
    _plot(results, DOCS / "performance.svg")


def _machine() -> str:
    compiler = subprocess.check_output(["cc", "-dumpfullversion"], text=True).strip()
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"- CPU: {platform.machine()}, `{host().cpu}`, {os.cpu_count()} cores, "
        f"{8 * host().vector_bytes}-bit vectors.\n"
        f"- Python {platform.python_version()}, gcc {compiler}, {packages}."
    )


def _column(result: Result) -> dict[str, str]:
    def multiple(name: str) -> str:
        return f"{short(result.speedup(name))}×" if name in result.seconds else "not run"

    return {
        "neurons": f"{network(result.case).hidden_size:,}",
        "steps": f"{default_steps(result.case):,}",
        "rnnir native, µs an input": short(1e6 * result.seconds["native"]),
        **{_label(name): multiple(name) for name in RUNNERS[1:]},
        "speed of two threads over one": short(result.two_threads),
        "time over 0.1.0's": short(result.later_call),
        "first call over 0.1.0's": short(result.first_call),
    }


def _label(runner: str) -> str:
    return f"rnnir {runner}" if runner in BACKENDS else runner


def _plot(results: list[Result], path: Path) -> None:
    figure, panels = plt.subplots(2, 4, figsize=(10, 5), sharey=True, layout="constrained")
    for panel, result in zip(panels.flat, results, strict=True):
        rates = [1e-3 / result.seconds.get(name, float("inf")) for name in RUNNERS]
        colours = ["#1f5fa8" if name in BACKENDS else "#9aa3ad" for name in RUNNERS]
        bars = panel.barh([_label(name) for name in RUNNERS], rates, color=colours)
        labels = [short(rate) if rate else "not run" for rate in rates]
        panel.bar_label(bars, labels, padding=3, fontsize=8)
        panel.set(title=result.case.name, xlim=(0, 1.3 * max(rates)), xticks=[])
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0, 0].invert_yaxis()
    figure.supxlabel("Thousands of inputs a second: default step, float64, one thread", size=10)
    with plt.rc_context({"svg.hashsalt": "rnnir", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
