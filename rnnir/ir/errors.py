"""The errors that rnnir raises on purpose."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class RnnirError(Exception):
    """Base of every error raised on purpose. The message names the cause."""


class InputError(RnnirError, ValueError):
    """A value, a text or the contents of a file cannot be used."""


class RoundingError(InputError):
    """A network cannot meet a tolerance in its number type, however long it runs."""


class FileError(RnnirError, OSError):
    """A file cannot be read or written."""


class MissingDependencyError(RnnirError):
    """An optional package or program is needed. The message says how to install it."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put a place, such as "line 3", before the message of an `InputError` from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"unknown {what} {value!r}: choose from {', '.join(choices)}")


def require_integer(what: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, or refuse it."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{what} must be a whole number, not {value!r}")
    number: int = value.__index__()
    if number < least:
        raise InputError(f"{what} must be at least {least:,}, not {number:,}")
    if most is not None and number > most:
        raise InputError(f"{what} is {number:,}, past the limit of {most:,}")
    return number


def listed(names: Iterable[str], joint: str = "or") -> str:
    """Such as "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} {joint} {last}" if others else last
