"""rnnir: a compiler from polynomials to minimal ReLU recurrent networks.

>>> import rnnir
>>> net = rnnir.compile("1 - 2x + 3x^4")
>>> round(float(net(0.5)), 12)
0.1875
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rnnir import ir, narrow, paper
    from rnnir.approximation import approximate
    from rnnir.auditing import audit, sweep
    from rnnir.compiler import compile
    from rnnir.importing import from_weights, load
    from rnnir.ir import InputError, RnnirError
    from rnnir.network import Network

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "Network",
    "RnnirError",
    "approximate",
    "audit",
    "compile",
    "from_weights",
    "ir",
    "load",
    "narrow",
    "paper",
    "sweep",
]

_HOMES = {
    "InputError": "ir",
    "Network": "network",
    "RnnirError": "ir",
    "approximate": "approximation",
    "audit": "auditing",
    "compile": "compiler",
    "from_weights": "importing",
    "load": "importing",
    "sweep": "auditing",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `rnnir --help` loads no numerical library."""
        if name in _HOMES:
            return getattr(import_module(f"rnnir.{_HOMES[name]}"), name)
        if name in __all__:
            return import_module(f"rnnir.{name}")
        raise AttributeError(f"module 'rnnir' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
