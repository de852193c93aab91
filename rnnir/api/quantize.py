"""From a polynomial to a network in integers: read, restate on the codes, construct, prove."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rnnir.api.compile import read_problem
from rnnir.backends.integers import codes, search
from rnnir.backends.integers.deployment import IntegerDeployment
from rnnir.backends.integers.limits import MAX_BITS, MAX_WIDTH, MIN_BITS, MIN_WIDTH
from rnnir.backends.integers.reference import Reference
from rnnir.constructions.problem import Problem
from rnnir.constructions.strategies import integer_tunings
from rnnir.ir import Graph, InputError, input_name
from rnnir.ir.errors import require_integer
from rnnir.ir.number_types import FLOAT64
from rnnir.ir.rational import UNIT
from rnnir.network import Network
from rnnir.network.quantized import QuantizedNetwork
from rnnir.support import progress


def quantize(
    source: Any,
    domain: Any = None,
    *,
    bits: int = 16,
    width: int | None = None,
    strategy: str | None = None,
    order: str | None = None,
) -> QuantizedNetwork:
    """One ReLU RNN in integers, whose error is proved by running every input.

    source, domain, order: as for `compile`, with one variable and one output.
    bits: of the signed input code and of the signed output code, from 8 to 24.
    width: the most bits of a neuron. The default is the least at which every input errs by less
        than one last place of the output.
    strategy: the default is the one with the fewest bits of state.
    """
    if isinstance(source, Network):
        raise InputError("quantize builds its own network: give it net.polynomial and net.domain")
    bits = require_integer("bits", bits, MIN_BITS, MAX_BITS)
    if width is not None:
        width = require_integer("the width", width, MIN_WIDTH, MAX_WIDTH)
    problem = read_problem(source, domain, order, FLOAT64)
    if len(problem.box) > 1:
        raise InputError(
            f"quantize runs every input, so it takes one variable, not {len(problem.box)}"
        )
    if len(problem.functions) > 1:
        raise InputError("quantize takes one output: call it once for each")
    (target,), (label,), (side,) = problem.functions, problem.labels, problem.box

    with progress.task("quantizing"):
        pieces = codes.pieces_of(target, side, bits)
        in_u = Problem((codes.joined(pieces),), (label,), (UNIT,), FLOAT64)
        offers = {name: _shrunk(tuned) for name, tuned in integer_tunings(in_u, strategy).items()}
        reference = Reference(pieces, bits)
        if width is None:
            name, proved = search.narrowest(offers, reference)
        else:
            name, proved = search.at_width(offers, reference, width)

    equation = f"y = {target.rename({input_name(0): label})}"
    facts = name, proved.width, proved.steps, proved.error, equation, label, side
    return QuantizedNetwork(IntegerDeployment(proved.program, *facts))


def _shrunk(graph_at: Callable[[int], Graph]) -> Callable[[int], Graph]:
    """The default passes run once for each distinct graph."""
    after_passes = lru_cache(1)(lambda graph: Network(graph).optimize().graph)
    return lambda width: after_passes(graph_at(width))
