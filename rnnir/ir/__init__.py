"""The graph IR. It imports nothing else of rnnir, and none of the heavy libraries."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rnnir.ir.affine import Affine as Affine, Ref as Ref, input_name as input_name
    from rnnir.ir.builder import Builder as Builder, Unit as Unit
    from rnnir.ir.contract import Contract as Contract, Promise as Promise
    from rnnir.ir.errors import (
        FileError as FileError,
        InputError as InputError,
        MissingDependencyError as MissingDependencyError,
        RnnirError as RnnirError,
    )
    from rnnir.ir.evaluator import evaluate as evaluate
    from rnnir.ir.graph import Edge as Edge, Graph as Graph
    from rnnir.ir.parser import parse as parse
    from rnnir.ir.parts import (
        Activation as Activation,
        Block as Block,
        Input as Input,
        Neuron as Neuron,
    )
    from rnnir.ir.polynomial import Polynomial as Polynomial
    from rnnir.ir.rational import Interval as Interval, Q as Q
    from rnnir.ir.record import PassRecord as PassRecord
    from rnnir.ir.verifier import verify as verify
else:
    _NAMES = {
        "affine": "Affine Ref input_name",
        "builder": "Builder Unit",
        "contract": "Contract Promise",
        "errors": "FileError InputError MissingDependencyError RnnirError",
        "evaluator": "evaluate",
        "graph": "Edge Graph",
        "parser": "parse",
        "parts": "Activation Block Input Neuron",
        "polynomial": "Polynomial",
        "rational": "Interval Q",
        "record": "PassRecord",
        "verifier": "verify",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        """Import on first use: the help text needs the tables here, and none of the graph."""
        if name not in _HOMES:
            raise AttributeError(f"module 'rnnir.ir' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"rnnir.ir.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
