"""The HTML report on a network, and plots on their own. All of them need matplotlib."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.lowered import Lowered
from rnnir.ir import InputError
from rnnir.ir.errors import require_choice
from rnnir.support import progress
from rnnir.support.files import PathLike, as_path, write_bytes
from rnnir.support.optional import importing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rnnir.analysis.comparison import Comparison


def report(net: Lowered, sizes: SizeAudit, path: PathLike, steps: int | None = None) -> None:
    """Write one HTML page that needs no other file and no network."""
    require_choice("report format", as_path(path).suffix.lower(), (".html", ".htm"))
    with importing("matplotlib", "a report"):
        from rnnir.reporting.page import to_html
    with progress.task("writing the report"):
        write_bytes(path, to_html(net, sizes, steps).encode())


def check_plot(path: PathLike | None) -> None:
    """Refuse a plot that cannot be written, before any work is spent on it."""
    if path is not None:
        require_choice("plot format", as_path(path).suffix.lower(), (".svg", ".png", ".pdf"))
    with importing("matplotlib", "a plot"):
        import matplotlib  # noqa: F401


def plot(net: Lowered, path: PathLike | None = None, kind: str = "error", **options: Any) -> Figure:
    """One figure about a network, which is also written if there is a path."""
    check_plot(path)
    from rnnir.reporting import kinds

    with progress.task("plotting"):
        return _written(kinds.figure(net, kind, options), path)


def plot_sweep(audits: Iterable[SizeAudit], path: PathLike | None = None) -> Figure:
    """The audits' sizes and bounds against the degree."""
    check_plot(path)
    from rnnir.reporting import canvas, size_plots

    listed = list(audits)
    if not listed or any(entry.degree is None for entry in listed):
        raise InputError("a plot of a sweep needs at least one audit, each of a known polynomial")
    return _written(canvas.figure(lambda axes: size_plots.sweep(axes, listed)), path)


def plot_comparison(comparison: Comparison, path: PathLike | None = None) -> Figure:
    """Each strategy's neurons, steps and largest weight, against the tolerance."""
    check_plot(path)
    from rnnir.reporting import canvas, size_plots

    figure = canvas.figure(lambda axes: size_plots.strategies(axes, comparison), (canvas.WIDTH, 7))
    return _written(figure, path)


def _written(figure: Figure, path: PathLike | None) -> Figure:
    from rnnir.reporting.canvas import encoded

    if path is not None:
        write_bytes(path, encoded(figure, as_path(path).suffix.lower()[1:]))
    return figure
