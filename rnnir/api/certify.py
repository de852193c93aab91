"""Prove or refute a network's error from its weights, rounding included."""

import inspect
import math
import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rnnir.analysis.lowered import Lowered
from rnnir.analysis.proving import by_identities, name_of, own_targets, sampled_refutation
from rnnir.backends.run.simulator import BACKENDS
from rnnir.certifier.certificate import EXACT, Certificate
from rnnir.certifier.claim import Claim
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Finding, Question, Refutation
from rnnir.certifier.stand_ins import in_pieces
from rnnir.frontend import read_interval, read_positive, read_source
from rnnir.frontend.domains import read_named_intervals
from rnnir.frontend.targets import read_function
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import Graph, InputError, Interval, RnnirError, Target
from rnnir.ir.errors import listed, require_choice, require_integer
from rnnir.ir.number_types import FLOAT32
from rnnir.ir.rational import to_float
from rnnir.ir.targets.polynomial import divides
from rnnir.ir.targets.quotient import denominator_on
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
        `target` is any source that `compile` takes, with coefficients in the given `order`, or a
        function such as "exp(x)". A fit's own target is its function, so a callable's needs one.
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
    targets, against = _targets(net, target, sides, order)
    question = Question(
        labels=net.variables,
        domain=sides,
        targets=targets,
        against=against,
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
    if not isinstance(found.ending, str) or question.steps is None:
        return found
    if has_boxes:
        with suppress(NoProof):  # a function may have no pieces, as at a pole
            return _with_boxes(floats, question, found, seconds, start)
    witness = sampled_refutation(floats, question, work) if question.tol else None
    return found._replace(ending=witness) if witness else found


def _with_boxes(
    floats: Lowered, question: Question, found: Finding, seconds: float, start: float
) -> Finding:
    """Improve on what the identities have found."""
    from rnnir.certifier import search  # it loads LLVM, which most proofs do without

    def method(asked: Question) -> Finding:
        claim = _claim(floats, asked)
        return search.search(claim, found.bound, seconds, start, _cores(), progress.task)

    if found.bound < math.inf and not search.is_small_enough(_claim(floats, question)):
        return found
    searched = in_pieces(question, method, Work(seconds / 4))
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
    simulator = floats.simulator

    def method(asked: Question) -> Finding:
        claim = _claim(floats, asked)

        def run(x: Any, check: Check) -> Any:
            return simulator.final(x, claim.steps, backend, threads=1, check=check)

        return exhaust(claim, run, backend, seconds, _cores(), progress.task)

    try:
        return in_pieces(question, method, Work(min(seconds, DEFAULT_SECONDS) / 4))
    except NoProof as reason:
        return Finding("exhaustive", str(reason), backend=backend)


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
) -> tuple[tuple[Target, ...], str]:
    """In the names of the graph's inputs, and what to call them."""
    outputs = len(net.graph.outputs)
    targets, name = _own(net.graph) if source is None else _given(net, source, sides, order)
    if len(targets) != outputs:
        raise InputError(f"give one target for each output: {outputs}, not {len(targets)}")
    for span in (Interval(ends[0], ends[-1]) for p in targets if (ends := p.breakpoints)):
        lo, hi = sides[0].floats  # the text 0.1 and the float 0.1 are one end
        if lo < span.floats[0] or span.floats[1] < hi:
            raise InputError(f"the target's pieces span {span}, not all of {sides[0]}")
    inputs = net.graph.input_names
    labels = net.variables if len(set(net.variables)) == len(sides) else inputs
    for quotient in (target for target in targets if divides(target)):
        labelled = quotient.rename(dict(zip(inputs, labels, strict=True)))
        denominator_on(labelled, dict(zip(labels, sides, strict=True)))  # refuses a zero
    return tuple(targets), name


def _own(graph: Graph) -> tuple[Sequence[Target], str]:
    own = own_targets(graph)
    if own and graph.fit and own[0] == [graph.fit.function]:
        return own
    if graph.fit:
        raise InputError(
            f"this network rests on a fit to {shortened(graph.fit.name)}, but lacks its formula: "
            "give the target as text, or in Python give net.polynomial to certify against the fit"
        )
    if not own or not all(target.is_expanded for target in own[0]):
        raise InputError("this network names no polynomial: give the target to certify against")
    return own


def _given(
    net: Network, source: Any, sides: list[Interval], order: str | None
) -> tuple[Sequence[Target], str]:
    is_list = len(net.graph.outputs) > 1 and isinstance(source, list | tuple)
    # Reading on one interval would cut pieces, and move a breakpoint that lies at its end.
    named = dict(zip(net.variables, sides, strict=True)) if len(sides) > 1 else None
    if named and len(named) < len(sides):
        raise InputError("two inputs have one name, so a target cannot tell them apart")
    targets: list[Target] = []
    names: list[str] = []
    notes: list[str] = []
    for entry in source if is_list else [source]:  # so ["0", "1"] is not 0 + 1·x
        if isinstance(entry, np.ufunc | partial) or inspect.isroutine(entry):
            raise InputError('nothing can be proved of a callable: give text such as "exp(x)"')
        if (sampled := read_function(entry, net.variables)) and sampled.function:
            targets.append(sampled.function)
            names.append(shortened(sampled.name))
            notes += sampled.notes
        else:
            read = read_source(entry, named, order)
            inputs = dict(zip(read.variables, net.graph.input_names, strict=False))
            targets += (target.rename(inputs) for target in read.polynomials)
            names.append(name_of(read.polynomials) or "the given formula")
            notes += read.notes
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return targets, ", ".join(dict.fromkeys(names)) + f" ({'; '.join(notes)})" * bool(notes)
