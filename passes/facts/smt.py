"""Ask z3 which claims follow from premises, in exact linear arithmetic."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import z3

from rnnir.ir import Affine, Q
from rnnir.ir.rational import ENDLESS
from rnnir.passes.facts.claims import Inequality, Ranges

_EFFORT = 2000
"""For each variable of a query, in z3's own count of work. Seconds would vary from run to run."""


class Z3:
    """Most queries recur under other names, so answers are kept by the text without the names."""

    def __init__(self) -> None:
        self._context = z3.Context()  # of our own, so that no earlier use of z3 sways a search
        self._answers: dict[str, list[bool]] = {}

    def proved(
        self,
        claims: Sequence[Inequality],
        premises: Collection[Affine],
        ranges: Ranges,
        binary: Mapping[str, Q],
    ) -> list[bool]:
        """Which claims follow, if no premise is negative, and each `binary` is 0 or its value."""
        symbols = {name: f"v{index}" for index, name in enumerate(ranges)}
        known = [f"(>= {_sum(premise, symbols)} 0)" for premise in premises]
        for name, span in ranges.items():
            symbol = symbols[name]
            known += [f"(>= {symbol} {_number(span.lo)})"] if span.lo > -ENDLESS else []
            known += [f"(<= {symbol} {_number(span.hi)})"] if span.hi < ENDLESS else []
            if name in binary:
                known.append(f"(or (<= {symbol} 0) (>= {symbol} {_number(binary[name])}))")
        lines = [f"(declare-const {symbol} Real)" for symbol in symbols.values()]
        lines.append(f"(assert (and true {' '.join(known)}))")
        lines += (f"(assert {_denial(claim, symbols)})" for claim in claims)
        if (text := "".join(lines)) not in self._answers:
            self._answers[text] = self._impossible(text, _EFFORT * (len(symbols) + 2))
        return self._answers[text]

    def _impossible(self, text: str, effort: int) -> list[bool]:
        """For each assertion but the first, whether it contradicts the first.

        One counterexample tends to settle many. At the limit of effort, each is tried alone.
        """
        known, *denials = z3.parse_smt2_string(text, ctx=self._context)
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("rlimit", effort, "smt.arith.propagation_mode", 0)  # quicker on small queries
        solver.set("ctrl_c", False)  # or z3 would swallow it, and answer "unknown"
        solver.add(known)
        left = dict(enumerate(denials))
        while left and (verdict := solver.check(z3.Or(*left.values()))) != z3.unsat:
            if verdict == z3.unknown:
                left = {
                    n: d for n, d in left.items() if len(left) > 1 and solver.check(d) == z3.unsat
                }
                break
            model = solver.model()
            left = {n: d for n, d in left.items() if z3.is_false(model.eval(d, True))}
        return [n in left for n in range(len(denials))]


def _denial(claim: Inequality, symbols: Mapping[str, str]) -> str:
    relus = (
        f"(* {_number(weight)} (let ((a {_sum(form, symbols)})) (ite (> a 0) a 0)))"
        for weight, form in claim.relus
    )
    return f"(< (+ {_sum(claim.rest, symbols)} {' '.join(relus)}) 0)"


def _sum(form: Affine, symbols: Mapping[str, str]) -> str:
    terms = (f"(* {_number(weight)} {symbols[ref.name]})" for ref, weight in form.terms.items())
    return f"(+ {_number(form.bias)} {' '.join(terms)})"


@lru_cache(4096)
def _number(value: Q) -> str:
    size = f"{abs(value.numerator)}.0"
    size = size if value.denominator == 1 else f"(/ {size} {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size
