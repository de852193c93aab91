"""Turn the failed import of an optional package into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from rnnir.ir import MissingDependencyError


@contextmanager
def importing(package: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the package {package} ({error}): run `pip install {package}`"
        ) from None
