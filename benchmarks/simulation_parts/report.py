"""Write the figures between their markers in docs/performance.md, and draw the plot."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt

from rnnir.backends.native.cpu import host

from publishing import DOCS, Check, publish, short, table
from simulation_parts.common import BATCH, STEPS, weights_of
from simulation_parts.comparison import BACKENDS, Result
from simulation_parts.peak import Peak, nominal_operations, remaining_operations
from simulation_parts.peers import PEERS

PACKAGES = ("llvmlite", "numpy", "scipy", "numba", "gimmik", "onnxruntime", "torch")
RUNNERS = (*BACKENDS, *PEERS)


def write(results: list[Result], peak: Peak, checks: list[Check]) -> None:
    publish("machine", _machine(peak))
    publish("comparison", _comparison(results))
    publish("native", _native(results, peak))
    publish("running", table(["", "measured"], [[c.name, short(c.value)] for c in checks]))
    _plot(results, DOCS / "performance.svg")


def _machine(peak: Peak) -> str:
    compiler = subprocess.check_output(["cc", "-dumpfullversion"], text=True).strip()
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"- CPU: {platform.machine()}, `{host().cpu}`, {os.cpu_count()} cores, "
        f"{8 * host().vector_bytes}-bit vectors.\n"
        f"- Measured peak: {peak.operations_a_second / 1e9:.1f} billion float64 multiply-adds a "
        f"second on one thread, and {peak.two_thread_gain:.2f} times that on two.\n"
        f"- Python {platform.python_version()}, gcc {compiler}, {packages}."
    )


def _comparison(results: list[Result]) -> str:
    def cell(result: Result, name: str) -> str:
        if name == "native":
            return f"{short(1e3 * result.seconds[name])} ms"
        return f"{short(result.speedup(name))}×" if name in result.seconds else "not run"

    rows = [[_label(name), *(cell(result, name) for result in results)] for name in RUNNERS]
    return table(["", *(result.case.name for result in results)], rows)


def _native(results: list[Result], peak: Peak) -> str:
    columns = []
    for result in results:
        weights, native = weights_of(result.case), result.seconds["native"]
        nominal, remaining = nominal_operations(weights), remaining_operations(weights)
        share = BATCH * (STEPS + 1) / native / peak.operations_a_second
        columns.append(
            {
                "neurons": f"{len(weights.b_h):,}",
                "operations a step, as written": f"{nominal:,}",
                "after removing work": f"{remaining:,}",
                "share of peak, as written": f"{nominal * share:.0%}",
                "share of peak, after removing work": f"{remaining * share:.0%}",
                "speed of float32 over float64": f"{native / result.float32_seconds:.1f}×",
                "time to compile": f"{1e3 * result.compile_seconds:.0f} ms",
            }
        )
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return table(["", *(result.case.name for result in results)], rows)


def _label(runner: str) -> str:
    return f"rnnir {runner}" if runner in BACKENDS else runner


def _plot(results: list[Result], path: Path) -> None:
    figure, panels = plt.subplots(2, 3, figsize=(9, 5.2), sharey=True, layout="constrained")
    for panel, result in zip(panels.flat, results, strict=True):
        rates = [BATCH / result.seconds.get(name, float("inf")) / 1e3 for name in RUNNERS]
        colours = ["#1f5fa8" if name in BACKENDS else "#9aa3ad" for name in RUNNERS]
        bars = panel.barh([_label(name) for name in RUNNERS], rates, color=colours)
        labels = [short(rate) if rate else "not run" for rate in rates]
        panel.bar_label(bars, labels, padding=3, fontsize=8)
        panel.set(title=result.case.name, xlim=(0, 1.2 * max(rates)), xticks=[])
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0, 0].invert_yaxis()
    figure.supxlabel(f"Thousands of inputs a second: {STEPS} steps, float64, one thread", size=10)
    with plt.rc_context({"svg.hashsalt": "rnnir", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
