"""Answer a question by the identities."""

import math
from collections.abc import Mapping, Sequence

from rnnir.certifier.certificate import rounded, slivers
from rnnir.certifier.identities.proofs import least_errors, prove, prove_rate
from rnnir.certifier.identities.spans import above
from rnnir.certifier.identities.system import System
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Decay, Finding, Question, Refutation
from rnnir.certifier.stand_ins import StandIns
from rnnir.ir import Interval, Q, Target, input_name
from rnnir.ir.proof_hint import Hint
from rnnir.ir.rational import ONE, float_above, show

USEFUL = Q(1, 32)
"""With no tolerance, a bound is useful if it is at most this part of the targets' size."""


def answer(
    system: System, question: Question, hint: Hint, proposed: Mapping[int, Target], work: Work
) -> Finding:
    """Raises NoProof if there is no bound at all. A tolerance is always about the whole domain.

    `proposed` has a polynomial to stand in for each of the question's functions.
    """
    stand_ins = StandIns(question, proposed, work)
    if question.steps is None:
        return _for_all_steps(system, question, stand_ins, work)
    proof = prove(system, question.box, stand_ins.targets, question.steps, hint, work)
    if question.functions:  # a stand-in's jumps are not the function's, so nothing is left out
        proof = proof._replace(bound=proof.everywhere, left_out=())
    gap = stand_ins.gap(proof.everywhere)
    bound, everywhere = float_above(proof.bound + gap), float_above(proof.everywhere + gap)
    if bound == math.inf:
        raise NoProof("the identities' bound is past every float")
    too_loose = "the identities give no better bound"
    if question.tol is None:
        ending = None if proof.bound <= USEFUL * proof.height else too_loose
        return Finding("identities", ending, bound, proof.left_out)
    if everywhere <= question.tol:
        return Finding("identities", None, everywhere)
    if refutation := stand_ins.refutation(proof.everywhere):
        return Finding("identities", refutation, everywhere)
    remark = ""
    if proof.left_out:
        remark = f"Except {slivers(proof.left_out)}, the error is at most {rounded(bound)}"
    return Finding("identities", too_loose, everywhere, remark=remark)


def _for_all_steps(system: System, question: Question, stand_ins: StandIns, work: Work) -> Finding:
    """With a tolerance, from the first step that meets it."""
    start, constant, ratio, residual = prove_rate(system, question.box, stand_ins.targets, work)
    residual += stand_ins.gap(residual)
    allowed = math.inf if question.tol is None else -float_above(-question.tol)
    ending = "the error may never fall so low" if residual >= allowed else None
    while not ending and constant + residual > allowed:
        work.spend(10)
        start, constant = start + 1, above(constant * ratio)
    decay = Decay(start, constant + residual, ONE if residual else ratio)
    if (bound := float_above(decay.bound)) == math.inf:
        raise NoProof("the identities' bound is past every float")
    limit = f"a limit within {rounded(float_above(residual))} of the target"
    remark = f"The output tends to {limit}, by the factor {show(ratio)} a step" if residual else ""
    return Finding("identities", ending, bound, decay=decay, remark=remark)


def refutation_at(
    x: Sequence[float], system: System, question: Question, work: Work
) -> Refutation | None:
    """If at this point of the question some output errs by more than the tolerance in every run."""
    assert question.steps is not None and question.tol is not None
    point = [*map(Q, x)]
    sides = {input_name(i): Interval.point(value) for i, value in enumerate(point)}
    values = [(v.lo, v.hi) for target in question.targets if (v := target.range_on(sides))]
    is_inside = all(lo <= v <= hi for v, (lo, hi) in zip(point, question.box, strict=True))
    if not is_inside or len(values) < len(question.targets):
        return None
    errors = least_errors(system, point, values, question.steps, work)
    if (error := -float_above(-max(errors))) <= question.tol:
        return None
    return Refutation(x[0] if len(x) == 1 else tuple(x), errors.index(max(errors)), error)
