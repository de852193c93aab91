"""Recognise another library's objects without importing it."""

from collections.abc import Collection


def class_among(value: object, package: str, names: Collection[str]) -> str | None:
    """The nearest of the package's classes of these names that the value is an instance of."""
    for base in type(value).__mro__:  # a class that sympy makes at run time has no module
        if base.__name__ in names and str(base.__module__).startswith(package):
            return base.__name__
    return None
