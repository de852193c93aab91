"""rnnir: a compiler from polynomials to minimal ReLU recurrent networks.

>>> import rnnir
>>> net = rnnir.compile("1 - 2x + 3x^4")
>>> round(float(net(0.5)), 12)
0.1875
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rnnir import ir as ir, narrow as narrow, paper as paper
    from rnnir.api.approximate import approximate as approximate
    from rnnir.api.audit import audit as audit, sweep as sweep
    from rnnir.api.certify import certify as certify
    from rnnir.api.compare import compare as compare
    from rnnir.api.compile import compile as compile
    from rnnir.api.importing import from_torch as from_torch, from_weights as from_weights
    from rnnir.api.load import load as load
    from rnnir.frontend import Piecewise as Piecewise
    from rnnir.ir import InputError as InputError, RnnirError as RnnirError
    from rnnir.network import Network as Network

__version__ = "0.1.0"

_HOMES = {
    "InputError": "ir",
    "Network": "network",
    "Piecewise": "frontend",
    "RnnirError": "ir",
    "approximate": "api.approximate",
    "audit": "api.audit",
    "certify": "api.certify",
    "compare": "api.compare",
    "compile": "api.compile",
    "from_torch": "api.importing",
    "from_weights": "api.importing",
    "load": "api.load",
    "sweep": "api.audit",
}

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, "ir", "narrow", "paper"])

    def __getattr__(name: str) -> object:
        """Import on first use, so that `rnnir --help` loads no numerical library."""
        if name in _HOMES:
            return getattr(import_module(f"rnnir.{_HOMES[name]}"), name)
        if name in __all__:
            return import_module(f"rnnir.{name}")
        raise AttributeError(f"module 'rnnir' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
