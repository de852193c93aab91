"""Results go to standard output. Echoes, notes, errors and progress go to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from rnnir.ir import InputError
from rnnir.support.progress import Advance

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress

    from rnnir.network import BaseNetwork

_LONGEST_ECHO = 4000


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def show(renderable: RenderableType) -> None:
    from rich.console import Console

    Console(width=None if sys.stdout.isatty() else 100).print(renderable)


def presenter(as_json: bool, as_latex: bool = False) -> Callable[[Any], None]:
    """Prints a record that shows as tables, and that has `to_dict` or lists records which do."""
    if as_json and as_latex:
        raise InputError("give either --json or --latex, not both")
    if as_json:
        return lambda record: print(json.dumps(record, indent=2, default=methodcaller("to_dict")))
    if as_latex:
        return lambda record: print(record.to_latex(), end="")
    return show


def echo_of(net: BaseNetwork) -> list[str]:
    """What the network computes, as it was understood."""
    from rnnir.analysis.describing import equations

    return [*map(abridged, equations(net.graph))]


def abridged(line: str) -> str:
    """A very long line loses its middle."""
    if len(line) <= _LONGEST_ECHO:
        return line
    half = _LONGEST_ECHO // 2
    return f"{line[:half].rpartition(' ')[0]} ... {line[-half:].partition(' ')[2]}"


class ProgressBars:
    """One bar for each running job, on a terminal only. A bar goes when its job ends."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            yield lambda done: None
            return
        with ExitStack() as cleanup:
            if self._bars is None:
                self._bars = cleanup.enter_context(_new_bars())
                cleanup.callback(setattr, self, "_bars", None)
            task = self._bars.add_task(description, total=total)
            cleanup.callback(self._bars.remove_task, task)
            yield partial(self._bars.advance, task)


def _new_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
