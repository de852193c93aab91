"""Carry a bound or a refutation over from stand-ins to functions, by the triangle inequality."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from rnnir.certifier.functions import Gap, Pieces
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.question import Finding, Question, Refutation
from rnnir.ir import Q, Target
from rnnir.ir.rational import float_above, to_float
from rnnir.ir.targets.function import Function

_CLOSE, _CLOSEST = 1 + 2**-7, 1 + 2**-30
"""A gap is bounded to within the first factor, or down to the second to decide a tolerance."""
_FINEST = 2.0**-70
"""No gap is looked into below this part of the function's size."""
_PIECES_ACCURACY = 2.0**-40
_MOST_NEEDLESS_HALVINGS = 2000


class StandIns:
    """`targets` are the question's, with a proposed polynomial in place of each function."""

    def __init__(self, question: Question, proposed: Mapping[int, Target], work: Work) -> None:
        functions, self._tol = question.functions, question.tol
        self.targets = [
            proposed[i] if i in functions else p for i, p in enumerate(question.targets)
        ]
        self._gaps = {
            i: Gap(f, proposed[i], question.box[0], question.number, work)
            for i, f in functions.items()
        }

    def gap(self, error: Q) -> Q:
        """A bound on each function's distance from its stand-in, which errs by `error` at most."""
        for gap in self._gaps.values():
            self._narrow(gap, float_above(error))
        if (most := max((gap.most for gap in self._gaps.values()), default=0.0)) == math.inf:
            raise NoProof("the function has no finite bound")
        return Q(most)

    def refutation(self, error: Q) -> Refutation | None:
        """Where a gap exceeds the tolerance by more than `error`, if one was seen to."""
        for output, gap in self._gaps.items():
            x, distance = gap.witness()
            if self._tol and (least := -float_above(error - Q(distance))) > self._tol:
                return Refutation(x, output, least)
        return None

    def _narrow(self, gap: Gap, error: float) -> None:
        """Only the effort is chosen here: `gap.most` is a bound at any time."""
        tol = to_float(self._tol) if self._tol else None
        while True:
            floor, is_open = max(error / 64, _FINEST * gap.height), False
            if tol is not None:
                is_decided = gap.most + error < tol or gap.seen - error > tol
                if is_decided and gap.halvings > _MOST_NEEDLESS_HALVINGS:
                    return
                is_open = not is_decided and (gap.seen + error < tol or gap.most - error > tol)
            goal = gap.seen * _CLOSEST + floor / 64 if is_open else gap.seen * _CLOSE + floor
            if gap.most <= goal or not gap.halve():
                return


def in_pieces(question: Question, method: Callable[[Question], Finding], work: Work) -> Finding:
    """Ask a method that takes pieces, with each function's own Taylor polynomials standing in."""
    if not question.functions:
        return method(question)
    assert question.number
    targets, slack, tol = list(question.targets), Q(0), question.tol
    for output, f in question.functions.items():
        pieces = Pieces(f, question.box[0], question.number, work)
        room = to_float(tol) / 256 if tol else math.inf
        while pieces.most > min(_PIECES_ACCURACY * pieces.height, room) and pieces.halve():
            pass
        if pieces.most == math.inf or (tol and pieces.most >= tol):
            raise NoProof("the function's values are not known well enough")
        targets[output], slack = pieces.target(), max(slack, Q(pieces.most))
    found = method(replace(question, targets=tuple(targets), tol=tol and tol - slack))
    ending = found.ending
    bound = float_above(Q(found.bound) + slack) if found.bound < math.inf else math.inf
    if isinstance(ending, Refutation) and ending.error < math.inf:
        ending = replace(ending, error=-float_above(slack - Q(ending.error)))
        if _has_no_value(question.functions.get(ending.output), ending.x):
            ending = f"the function has no finite value at x = {ending.x!r}"
        elif tol and ending.error <= tol:
            ending = f"at x = {ending.x!r} the error is too close to it to tell"
    elif ending is None and tol and bound > tol:
        ending = "the error is too close to it to tell"
    return found._replace(ending=ending, bound=bound)


def _has_no_value(f: Function | None, x: float | tuple[float, ...]) -> bool:
    """A piece also covers the points that the function's enclosure passed over."""
    assert not isinstance(x, tuple)
    return f is not None and not f.has_value_or_limit(Q(x))
