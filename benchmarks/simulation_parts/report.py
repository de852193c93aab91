"""Write the figures between their markers in docs/performance.md, and draw the plot."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt

from rnnir.backends.native.cpu import host
from simulation_parts.common import BATCH, STEPS, Check, weights_of
from simulation_parts.comparison import BACKENDS, Result
from simulation_parts.peak import Peak, nominal_operations, remaining_operations
from simulation_parts.peers import PEERS

DOCS = Path(__file__).parents[2] / "docs"
PACKAGES = ("llvmlite", "numpy", "scipy", "numba", "gimmik", "onnxruntime", "torch")
RUNNERS = (*BACKENDS, *PEERS)


def publish(results: list[Result], peak: Peak, checks: list[Check]) -> str:
    """Returns the new figures."""
    sections = {
        "machine": _machine(peak),
        "comparison": _comparison(results),
        "native": _native(results, peak),
        "targets": _targets(checks),
    }
    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    for name, figures in sections.items():
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        before, rest = text.split(start)
        text = f"{before}{start}\n{figures}\n{end}{rest.split(end)[1]}"
    page.write_text(text, encoding="utf-8")
    _plot(results, DOCS / "performance.svg")
    return "\n\n".join(sections.values())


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
            return f"{_short(1e3 * result.seconds[name])} ms"
        return f"{_short(result.speedup(name))}×" if name in result.seconds else "not run"

    rows = [[_label(name), *(cell(result, name) for result in results)] for name in RUNNERS]
    return _table(["", *(result.case.name for result in results)], rows)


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
    return _table(["", *(result.case.name for result in results)], rows)


def _targets(checks: list[Check]) -> str:
    def row(check: Check) -> list[str]:
        limit = f"≤ {check.at_most:g}" if check.at_least is None else f"≥ {check.at_least:g}"
        return [check.name, _short(check.value), limit, "met" if check.holds else "**missed**"]

    return _table(["", "measured", "target", ""], [row(check) for check in checks])


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _label(runner: str) -> str:
    return f"rnnir {runner}" if runner in BACKENDS else runner


def _plot(results: list[Result], path: Path) -> None:
    figure, panels = plt.subplots(2, 3, figsize=(9, 5.2), sharey=True, layout="constrained")
    for panel, result in zip(panels.flat, results, strict=True):
        rates = [BATCH / result.seconds.get(name, float("inf")) / 1e3 for name in RUNNERS]
        colours = ["#1f5fa8" if name in BACKENDS else "#9aa3ad" for name in RUNNERS]
        bars = panel.barh([_label(name) for name in RUNNERS], rates, color=colours)
        labels = [_short(rate) if rate else "not run" for rate in rates]
        panel.bar_label(bars, labels, padding=3, fontsize=8)
        panel.set(title=result.case.name, xlim=(0, 1.2 * max(rates)), xticks=[])
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0, 0].invert_yaxis()
    figure.supxlabel(f"Thousands of inputs a second: {STEPS} steps, float64, one thread", size=10)
    with plt.rc_context({"svg.hashsalt": "rnnir", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
