from .affine import Affine as Affine, Ref as Ref, input_name as input_name
from .builder import Builder as Builder, Unit as Unit
from .contract import Contract as Contract, Promise as Promise
from .errors import (
    FileError as FileError,
    InputError as InputError,
    MissingDependencyError as MissingDependencyError,
    RnnirError as RnnirError,
)
from .evaluator import evaluate as evaluate
from .graph import Edge as Edge, Graph as Graph
from .parser import parse as parse
from .parts import Activation as Activation, Block as Block, Input as Input, Neuron as Neuron
from .rational import Interval as Interval, Q as Q
from .record import PassRecord as PassRecord
from .targets.base import Target as Target
from .targets.polynomial import Polynomial as Polynomial
from .verifier import verify as verify
