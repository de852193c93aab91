"""The graph IR. It imports nothing else of rnnir, and none of the heavy libraries."""

from rnnir.ir.affine import Affine, Ref, input_name
from rnnir.ir.builder import Builder, Unit
from rnnir.ir.contract import Contract, Promise
from rnnir.ir.errors import FileError, InputError, MissingDependencyError, RnnirError
from rnnir.ir.evaluator import evaluate
from rnnir.ir.graph import Edge, Graph
from rnnir.ir.parser import parse
from rnnir.ir.parts import Activation, Block, Input, Neuron
from rnnir.ir.polynomial import Polynomial
from rnnir.ir.rational import Interval, Q
from rnnir.ir.record import PassRecord
from rnnir.ir.verifier import verify

__all__ = [
    "Activation",
    "Affine",
    "Block",
    "Builder",
    "Contract",
    "Edge",
    "FileError",
    "Graph",
    "Input",
    "InputError",
    "Interval",
    "MissingDependencyError",
    "Neuron",
    "PassRecord",
    "Polynomial",
    "Promise",
    "Q",
    "Ref",
    "RnnirError",
    "Unit",
    "evaluate",
    "input_name",
    "parse",
    "verify",
]
