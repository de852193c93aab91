"""Prove or refute a network's error from its weights, rounding included."""

import math
import sys
import time
import warnings
from collections.abc import Mapping
from typing import Any

from numpy.typing import DTypeLike

from rnnir.analysis.lowered import Lowered
from rnnir.analysis.proving import by_identities, sampled_refutation
from rnnir.analysis.sampling import measure
from rnnir.backends.run.simulator import BACKENDS
from rnnir.certifier.certificate import EXACT, Certificate
from rnnir.certifier.claim import Claim
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Finding, Question, Refutation
from rnnir.frontend import read_interval, read_positive, read_source
from rnnir.frontend.domains import read_named_intervals
from rnnir.ir import InputError, Interval, RnnirError, Target
from rnnir.ir.errors import listed, require_choice, require_integer
from rnnir.ir.number_types import FLOAT32
from rnnir.ir.rational import to_float
from rnnir.ir.targets.quotient import Quotient
from rnnir.network import BaseNetwork, Network
from rnnir.network.single_layer import MAX_STEPS
from rnnir.support import progress
from rnnir.support.threads import MAX_POOL_THREADS, Check, threads_for

DEFAULT_SECONDS = 60


def certify(
    net: Network,
    tol: Any = None,
    *,
    steps: int | str | None = None,
    target: Any = None,
    domain: Any = None,
    dtype: DTypeLike | None = None,
    seconds: Any = None,
    exhaustive: bool = False,
    backend: str | None = None,
    order: str | None = None,
) -> Certificate:
    """Bound |net(x, steps) - target(x)| for every number x of the domain, from the weights alone.

    The result's `verdict` is "proved", "refuted" at its `x`, or "undecided" with a looser `bound`.
    It holds in any order of summation.

    tol: the largest error to allow. Without it, the result has the least `bound` that was found,
        which may leave out a sliver next to a jump of the target.
    steps, target, domain, dtype: by default the network's own. Imported weights need the first two.
        `target` is any source that `compile` takes, with coefficients in the given `order`.
        dtype="exact" takes the exact weights and no rounding. With it, steps="all" asks for a
        bound of the form bound·ratio^(t - steps) for all later steps.
    seconds: the time limit: by default 60, and none for an exhaustive run.
    exhaustive: run every float32 instead, on `backend`: "native" (default), "csr" or "dense". The
        verdict then holds for that backend alone.
    """
    start = time.perf_counter()
    _require_certifiable(net)
    is_exact = isinstance(dtype, str) and dtype == EXACT
    floats, sides = net.lowered(None if is_exact else dtype), _domain(net, domain)
    limit = math.inf if exhaustive else DEFAULT_SECONDS
    if seconds is not None:
        limit = to_float(read_positive("seconds", seconds))
    if backend is not None and not exhaustive:
        raise InputError("a backend applies only to an exhaustive run: other proofs cover all")
    question = Question(
        labels=net.variables,
        domain=sides,
        targets=_targets(net, target, sides, order),
        number=None if is_exact else floats.number,
        steps=_steps(floats, steps, is_exact),
        tol=None if tol is None else read_positive("the tolerance", tol),
    )
    if exhaustive:
        found = _exhaustively(floats, question, "native" if backend is None else backend, limit)
    else:
        found = _in_any_order(floats, question, limit, start)
        if question.tol is None and found.bound < math.inf:
            found = found._replace(ending=None)
    return Certificate.of(question, found, time.perf_counter() - start)


def _in_any_order(floats: Lowered, question: Question, seconds: float, start: float) -> Finding:
    """The identities come first. What they leave open goes to the boxes, or else to sampling."""
    has_boxes = question.number is not None and len(question.box) == 1
    share = seconds / 2 if has_boxes else seconds
    with progress.task("proving") as advance:

        def check() -> None:
            advance(0)
            if time.perf_counter() - start > share:
                raise NoProof(f"the {seconds:g} s ran out")

        found = by_identities(floats, question, work := Work(share, check))
        if found.ending is None or question.steps is None:
            return found
        if not has_boxes:
            witness = sampled_refutation(floats, question, work) if question.tol else None
            return found._replace(ending=witness) if witness else found

    from rnnir.certifier import search  # it loads LLVM, which most proofs do without

    claim = _claim(floats, question)
    if found.bound < math.inf and not search.is_small_enough(claim):
        return found
    searched = search.search(claim, found.bound, seconds, start, _cores(), progress.task)
    if searched.bound < found.bound or searched.ending is None:
        return searched._replace(remark=found.remark if searched.ending else "")
    if found.bound == math.inf or isinstance(searched.ending, Refutation):
        return searched._replace(remark=found.remark)
    return found._replace(ending=searched.ending, checked=searched.checked)


def _exhaustively(floats: Lowered, question: Question, backend: str, seconds: float) -> Finding:
    from rnnir.certifier.exhaustion import exhaust

    require_choice("backend to run exhaustively", backend, [b for b in BACKENDS if b != "auto"])
    if question.number != FLOAT32:
        name = question.number or "exact arithmetic"
        raise InputError(f"only float32 can be run exhaustively: {name} has too many values")
    if len(question.box) != 1:
        raise InputError("only a network of one variable can be run exhaustively")
    claim, simulator = _claim(floats, question), floats.simulator

    def run(x: Any, check: Check) -> Any:
        return simulator.final(x, claim.steps, backend, threads=1, check=check)

    return exhaust(claim, run, backend, seconds, _cores(), progress.task)


def _claim(floats: Lowered, question: Question) -> Claim:
    assert question.steps is not None
    arrays, (side,) = floats.weights.to_dict(), question.domain
    return Claim(arrays, floats.number, side, question.steps, question.targets, question.tol)


def _cores() -> int:
    return threads_for(DEFAULT_SECONDS, MAX_POOL_THREADS)


def _require_certifiable(net: object) -> None:
    if not isinstance(net, BaseNetwork):
        raise InputError(f"certify needs a network, not {type(net).__name__}: compile or load it")
    if not isinstance(net, Network):
        raise InputError("only a single-layer network can be certified, not a deep narrow one")
    if sys.float_info.min / 2 == 0:
        raise RnnirError("this thread flushes subnormal numbers to 0, which the checker must not")


def _steps(floats: Lowered, steps: object, is_exact: bool) -> int | None:
    if steps is None:
        return floats.useful_steps
    if not isinstance(steps, str) or steps != "all":
        return require_integer("steps", steps, 0, MAX_STEPS)
    if not is_exact:
        raise InputError("all later steps can be proved only with the dtype exact")
    return None


def _domain(net: Network, given: object) -> list[Interval]:
    """A variable that `given` does not name keeps the network's own interval."""
    named: dict[str, Interval] = {}
    if isinstance(given, Mapping):
        named = read_named_intervals(given)
    elif given is not None and len(net.variables) != 1:
        raise InputError(f"give the domain by name, for {listed(net.variables, 'and')}")
    elif given is not None:
        named = {net.variables[0]: read_interval(given)}
    for name in named:
        require_choice("variable", name, net.variables)
    sides = [named.get(entry.label, entry.domain) for entry in net.graph.inputs]
    if None in sides:
        raise InputError("this network has no domain to certify on: give one")
    return [side for side in sides if side]


def _targets(
    net: Network, source: Any, sides: list[Interval], order: str | None
) -> tuple[Target, ...]:
    """In the names of the graph's inputs."""
    outputs = len(net.graph.outputs)
    if source is None:
        targets = measure.targets_of(net.graph)
        if targets is None or not all(target.is_expanded for target in targets):
            raise InputError("this network names no polynomial: give the target to certify against")
    else:
        is_list = outputs > 1 and isinstance(source, list | tuple)  # so ["0", "1"] is not 0 + 1·x
        # Reading on one interval would cut pieces, and move a breakpoint that lies at its end.
        named = dict(zip(net.variables, sides, strict=True)) if len(sides) > 1 else None
        if named and len(named) < len(sides):
            raise InputError("two inputs have one name, so a target cannot tell them apart")
        targets = []
        for entry in source if is_list else [source]:
            read = read_source(entry, named, order)
            for note in read.notes:
                warnings.warn(note, stacklevel=3)
            names = dict(zip(read.variables, net.graph.input_names, strict=False))
            targets += (target.rename(names) for target in read.polynomials)
    if len(targets) != outputs:
        raise InputError(f"give one target for each output: {outputs}, not {len(targets)}")
    for span in (Interval(ends[0], ends[-1]) for p in targets if (ends := p.breakpoints)):
        lo, hi = sides[0].floats  # the text 0.1 and the float 0.1 are one end
        if lo < span.floats[0] or span.floats[1] < hi:
            raise InputError(f"the target's pieces span {span}, not all of {sides[0]}")
    inputs = net.graph.input_names
    labels = net.variables if len(set(net.variables)) == len(sides) else inputs
    for quotient in (target for target in targets if isinstance(target, Quotient)):
        labelled = quotient.rename(dict(zip(inputs, labels, strict=True)))
        labelled.denominator_on(dict(zip(labels, sides, strict=True)))  # refuses a zero
    return tuple(targets)
