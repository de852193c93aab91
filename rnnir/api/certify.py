"""Prove or refute a network's error from its five arrays, rounding included."""

import math
import sys
import warnings
from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.sampling import measure
from rnnir.backends.run.simulator import BACKENDS
from rnnir.certifier.certificate import Certificate
from rnnir.certifier.claim import Claim
from rnnir.certifier.exhaustion import exhaust
from rnnir.certifier.search import search
from rnnir.frontend import read_interval, read_positive, read_source
from rnnir.ir import InputError, Interval, RnnirError, Target
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.number_types import FLOAT32
from rnnir.ir.rational import to_float
from rnnir.network import BaseNetwork, Network
from rnnir.network.single_layer import MAX_STEPS
from rnnir.support import progress
from rnnir.support.threads import MAX_POOL_THREADS, Check, threads_for

DEFAULT_SECONDS = 60


def certify(
    net: Network,
    tol: Any,
    *,
    steps: int | None = None,
    target: Any = None,
    domain: Any = None,
    dtype: DTypeLike | None = None,
    seconds: Any = None,
    exhaustive: bool = False,
    backend: str | None = None,
    order: str = "lowest-first",
) -> Certificate:
    """Whether |net(x, steps) - target(x)| ≤ tol for every number x of the domain.

    The result's `verdict` is "proved", "refuted" at its `x`, or "undecided" with a looser `bound`.
    It rests on the weights alone, and holds in any order of summation.

    steps, target, domain, dtype: by default the network's own. Imported weights need the first two.
        `target` is any source that `compile` takes, with coefficients in the given `order`.
    seconds: the time limit: by default 60, and none for an exhaustive run.
    exhaustive: run every float32 instead, on `backend`: "native" (default), "csr" or "dense". The
        verdict then holds for that backend alone.
    """
    _require_certifiable(net)
    tolerance, floats = read_positive("the tolerance", tol), net.lowered(dtype)
    limit = math.inf if exhaustive else DEFAULT_SECONDS
    if seconds is not None:
        limit = to_float(read_positive("seconds", seconds))
    if backend is not None and not exhaustive:
        raise InputError("a backend applies only to an exhaustive run: a proof by boxes covers all")
    engine = "native" if backend is None else backend
    require_choice("backend to run exhaustively", engine, [b for b in BACKENDS if b != "auto"])
    if exhaustive and floats.number != FLOAT32:
        raise InputError(
            f"only float32 can be run exhaustively: {floats.number} has too many values"
        )

    interval = net.graph.domain[0] if domain is None else read_interval(domain)
    if interval is None:
        raise InputError("this network has no domain to certify on: give one")
    targets = _targets(net, target, interval, order)
    last = floats.useful_steps if steps is None else require_integer("steps", steps, 0, MAX_STEPS)
    claim = Claim(floats.weights.to_dict(), floats.number, interval, last, targets, tolerance)

    cores = threads_for(DEFAULT_SECONDS, MAX_POOL_THREADS)
    if not exhaustive:
        return search(claim, limit, cores, progress.task)
    simulator = floats.simulator

    def run(x: Any, check: Check) -> Any:
        return simulator.final(x, last, engine, threads=1, check=check)

    return exhaust(claim, run, engine, limit, cores, progress.task)


def _require_certifiable(net: object) -> None:
    if not isinstance(net, BaseNetwork):
        raise InputError(f"certify needs a network, not {type(net).__name__}: compile or load it")
    if not isinstance(net, Network):
        raise InputError("only a single-layer network can be certified, not a deep narrow one")
    if len(net.variables) != 1:
        raise InputError(
            f"only a network of one variable can be certified, and this has {len(net.variables)}: "
            "with d variables the number of boxes grows as tol^(-d/2)"
        )
    if sys.float_info.min / 2 == 0:
        raise RnnirError("this thread flushes subnormal numbers to 0, which the checker must not")


def _targets(net: Network, source: Any, interval: Interval, order: str) -> tuple[Target, ...]:
    outputs = len(net.graph.outputs)
    if source is None:
        targets = measure.targets_of(net.graph)
        if targets is None or not all(target.is_expanded for target in targets):
            raise InputError("this network names no polynomial: give the target to certify against")
    else:
        is_list = outputs > 1 and isinstance(source, list | tuple)  # so ["0", "1"] is not 0 + 1·x
        # Reading on the domain would cut pieces, and move a breakpoint that lies at its end.
        read = [read_source(entry, None, order) for entry in (source if is_list else [source])]
        for note in (note for entry in read for note in entry.notes):
            warnings.warn(note, stacklevel=3)
        targets = [target for entry in read for target in entry.polynomials]
    if len(targets) != outputs:
        raise InputError(f"give one target for each output: {outputs}, not {len(targets)}")
    lo, hi = interval.floats  # the text 0.1 and the float 0.1 are one end
    for span in (Interval(ends[0], ends[-1]) for p in targets if (ends := p.breakpoints)):
        if lo < span.floats[0] or span.floats[1] < hi:
            raise InputError(f"the target's pieces span {span}, not all of {interval}")
    return tuple(targets)
