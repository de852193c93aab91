"""The HTML report on a network, and the plot of a sweep. Both need matplotlib."""

from collections.abc import Iterable

from rnnir.analysis.precision import Lowered
from rnnir.analysis.size_audit import SizeAudit
from rnnir.ir import InputError
from rnnir.ir.errors import require_choice
from rnnir.support import progress
from rnnir.support.files import PathLike, as_path, write_bytes
from rnnir.support.optional import importing

__all__ = ["check_plot", "plot_sweep", "report"]


def report(net: Lowered, sizes: SizeAudit, path: PathLike) -> None:
    """Write one HTML page that needs no other file and no network."""
    require_choice("report format", as_path(path).suffix.lower(), (".html", ".htm"))
    with importing("matplotlib", "a report"):
        from rnnir.reporting.page import to_html
    with progress.task("writing the report"):
        write_bytes(path, to_html(net, sizes).encode())


def check_plot(path: PathLike) -> None:
    """Refuse what `plot_sweep` would, before a long sweep is spent on it."""
    require_choice("plot format", as_path(path).suffix.lower(), (".svg", ".png", ".pdf"))
    with importing("matplotlib", "a plot"):
        import matplotlib  # noqa: F401


def plot_sweep(audits: Iterable[SizeAudit], path: PathLike) -> None:
    """Plot the audits' sizes and bounds against the degree, as .svg, .png or .pdf."""
    check_plot(path)
    from rnnir.reporting import canvas, size_plots

    listed = list(audits)
    if not listed or any(entry.degree is None for entry in listed):
        raise InputError("a plot of a sweep needs at least one audit, each of a known polynomial")
    image_format = as_path(path).suffix.lower()[1:]
    write_bytes(path, canvas.image(lambda axes: size_plots.sweep(axes, listed), image_format))
