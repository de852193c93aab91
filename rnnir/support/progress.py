"""Progress of long jobs. The library reports it, and only the command line shows it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the progress of the jobs inside the block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A job of `total` units. The block gets a function to call with each number of units done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda done: None)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)
