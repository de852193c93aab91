from . import ir as ir, narrow as narrow, paper as paper
from .api.approximate import approximate as approximate
from .api.audit import audit as audit, sweep as sweep
from .api.certify import certify as certify
from .api.compare import compare as compare
from .api.compile import compile as compile
from .api.importing import from_torch as from_torch, from_weights as from_weights
from .api.load import load as load
from .api.quantize import quantize as quantize
from .frontend import Piecewise as Piecewise
from .ir import (
    InputError as InputError,
    MissingDependencyError as MissingDependencyError,
    RnnirError as RnnirError,
)
from .network import Network as Network

__version__: str
