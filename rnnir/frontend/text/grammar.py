"""The grammar of expressions. What could be read in two ways is refused, with both spellings.

    sum      = product, {product that starts with a sign}
    product  = power, {("*" | "/"), power | power that starts with no number or sign}
    power    = {sign}, operand, ["^", power]
    operand  = simple | function, ["^", simple], simple | "\\frac", simple, simple
    simple   = number | variable | constant | group
    group    = a sum in ( ), [ ], { } or | |; after a function, sums with commas between them

Groups are parsed as they close, innermost first, so that deep nesting needs no recursion.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from rnnir.frontend import limits
from rnnir.frontend.text.functions import ARITIES
from rnnir.frontend.text.numerals import is_number_text, read_number
from rnnir.frontend.text.spelling import SUPERSCRIPTS, refusal, shortened
from rnnir.frontend.text.syntax import Kind, Node
from rnnir.frontend.text.tokens import Token
from rnnir.ir import InputError
from rnnir.ir.rational import ONE

_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_OPERANDS = ("number", "variable", "call", "group", "fraction")


class Grammar:
    """Parses the tokens of one text. `notes` says how doubtful parts were read."""

    def __init__(self, text: str, is_function: bool) -> None:
        self.notes: list[str] = []
        self._text = text
        self._is_function = is_function
        self._digits = limits.DigitCount()
        self._ahead: list[Token] = []  # the rest of the current sum, last token first

    def parse(self, tokens: Sequence[Token]) -> Node:
        levels: list[list[Token]] = [[]]  # each open bracket, with what has followed it
        for token in tokens:
            level = levels[-1]
            opener = level[0].kind if len(levels) > 1 else None
            ends_bars = token.kind == opener == "|" and level[-1].kind in _OPERANDS
            if token.kind in _CLOSERS and not ends_bars:
                if len(levels) > limits.MAX_NESTING:
                    limit = f"brackets are nested past the limit of {limits.MAX_NESTING:,}"
                    raise self._refusal(limit, token)
                levels.append([token])
            elif token.kind in _CLOSERS.values():
                if opener is None or token.kind != _CLOSERS[opener]:
                    raise self._refusal(f"this {token.kind} closes no bracket of its kind", token)
                levels.pop()
                is_call = bool(levels[-1]) and ARITIES.get(levels[-1][-1].text, 0) > 1
                levels[-1].append(self._group(level[0], level[1:], token, is_call))
            else:
                level.append(token)
        if len(levels) > 1:
            bracket = levels[-1][0]
            raise self._refusal(f"this bracket needs a closing {_CLOSERS[bracket.kind]}", bracket)
        (root,) = self._sums(levels[0], len(self._text), commas=False)
        return root

    def _group(self, opener: Token, inside: list[Token], closer: Token, is_call: bool) -> Token:
        nodes = self._sums(inside, closer.start, commas=is_call)
        if opener.kind == "|":
            nodes = (Node("call", nodes[:1], name="abs", start=opener.start, end=closer.end),)
        return Token("group", opener.kind, opener.start, closer.end, nodes)

    def _sums(self, tokens: list[Token], end: int, commas: bool) -> tuple[Node, ...]:
        self._ahead = [Token("end", "", end, end), *reversed(tokens)]
        sums = [self._sum()]
        while commas and self._take(","):
            sums.append(self._sum())
        if self._next.kind != "end":
            raise self._unexpected(self._next)
        return tuple(sums)

    def _sum(self) -> Node:
        terms = [self._product()]
        while self._next.kind in ("+", "-"):
            terms.append(self._product())
        return _joined("sum", terms)

    def _product(self) -> Node:
        factors = [self._power()]
        while self._next.kind in ("*", "/", *_OPERANDS):
            if self._take("/"):
                factors.append(_reciprocal(self._power()))
            elif self._take("*"):
                factors.append(self._power())
            else:
                first = self._next
                factors.append(self._power())
                self._check_juxtaposition(factors, first)
        return _joined("product", factors)

    def _power(self) -> Node:
        tower = [(self._next.start, self._is_negated(), self._operand())]
        while self._take("^"):
            start, is_negated, first = self._next.start, self._is_negated(), self._next
            tower.append((start, is_negated, self._operand()))
            is_bare = first.kind != "group" and self._text[start] not in SUPERSCRIPTS
            if is_bare and self._is_function:  # a polynomial's exponent can hold no variable
                self._check_exponent_ends(tower[0][2], tower[1][0], tower[-1][2])
        result: list[Node] = []
        for start, is_negated, operand in reversed(tower):
            node = _joined("power", [operand, *result])
            minus = Node("number", value=-ONE, start=start)
            result = [_joined("product", [minus, node]) if is_negated else node]
        return result[0]

    def _check_exponent_ends(self, base: Node, start: int, last: Node) -> None:
        """Refuse 2^2x. The exponent has no brackets, and runs from `start` to the node `last`."""
        following = self._next
        if following.kind not in _OPERANDS or base.has_variable:
            return
        is_apart = " " in self._text[last.end : following.start]
        if last.has_variable and (is_apart or _is_function(following)):  # e^x sin(x)
            return
        if is_apart and base.name != "e":  # 10^-3 x
            return
        a, b = self._source(base), self._source(following)
        exponent = shortened(self._text[start : last.end])
        message = f"this is ambiguous: write ({a}^{exponent})*{b}, or {a}^({exponent}*{b})"
        raise refusal(message, self._text, base.start, following.end)

    def _is_negated(self) -> bool:
        is_negated = False
        while self._next.kind in ("+", "-"):
            is_negated ^= self._ahead.pop().kind == "-"
        return is_negated

    def _operand(self) -> Node:
        token = self._next
        if self._take("fraction"):
            top, bottom = self._fraction_part(), self._fraction_part()
            return Node("product", (top, _reciprocal(bottom)), start=token.start, end=bottom.end)
        if _is_function(token):
            return self._call(self._ahead.pop())
        return self._simple()

    def _fraction_part(self) -> Node:
        if self._next.text != "{" and self._next.end - self._next.start != 1:
            raise self._refusal("write a fraction as \\frac{...}{...}", self._next)
        return self._simple()

    def _call(self, function: Token) -> Node:
        name = function.text
        exponents = [self._simple()] if self._take("^") else []  # sin^2(x)
        if exponents and not exponents[0].value > 0:
            raise self._refusal(f"write {name}(x)^n for a power, or name the inverse", function)
        argument = self._next
        operands = self._ahead.pop().nodes if argument.kind == "group" else (self._simple(),)
        if argument.kind != "group" and not self._ends_bare_argument(argument):
            message = f"it is unclear where the argument ends: write {name}(...)"
            raise self._refusal(message, function)
        if len(operands) != ARITIES[name]:
            raise self._refusal(f"{name} takes {ARITIES[name]} arguments", function)
        call = Node("power", operands) if name == "pow" else Node("call", operands, name=name)
        call = replace(call, start=function.start, end=argument.end)
        return replace(_joined("power", [call, *exponents]), end=call.end)

    def _ends_bare_argument(self, argument: Token) -> bool:
        """An argument without brackets must end its term, but for the likes of sin x cos x."""
        following = self._ahead[-2] if self._next.kind == "*" else self._next
        if argument.kind == "variable" and _is_function(following):
            return True
        return self._next.kind not in ("^", "*", "/", *_OPERANDS)

    def _simple(self) -> Node:
        token = self._ahead.pop()
        start, end = token.start, token.end
        if token.kind == "group":
            return replace(token.nodes[0], start=start, end=end)
        if token.kind == "variable":
            return Node("variable", name=token.text, start=start, end=end)
        if token.kind == "call" and not ARITIES[token.text]:
            return Node("call", name=token.text, start=start, end=end)
        if token.kind != "number":
            raise self._refusal("a number, a variable or a bracket must stand here", token)
        try:
            value = self._digits.add(read_number(token.text))
        except InputError as error:
            raise self._refusal(str(error), token) from None
        return Node("number", value=value, start=start, end=end)

    def _check_juxtaposition(self, factors: list[Node], first: Token) -> None:
        """Two factors stand side by side. `first` is the first token of the right one."""
        left, right = factors[-2:]
        a, b = self._source(left), self._source(right)
        gap = self._text[left.end : right.start]
        if first.kind == "number" and a[-1].isdigit() and is_number_text(a + b) and gap.isspace():
            readings = f"{a}*{b} for a product, {a}{b} for one number, or {a} + {b} for a sum"
        elif first.kind == "number":
            readings = f"{a}*{b} for a product, {a}^{b} for a power, or {a} + {b} for a sum"
        elif "\n" in gap or "\r" in gap:
            readings = f"{a}*{b} for a product, or {a} + {b} for a sum"
        elif a.lstrip("-").isdigit() and re.fullmatch(r"\\.?frac(\{\d+\}){2}", b):
            readings = f"{a}*{b} for a product, or one fraction for a mixed number"
        elif left.kind == "variable" and re.fullmatch(r"[(\[]\d+[)\]]", self._source(first)):
            readings = f"{a}*{b} for a product, or {a}_{self._source(first)[1:-1]} for a name"
        elif left.kind == "reciprocal":
            top = shortened(self._text[factors[0].start : factors[-3].end])
            if gap and re.fullmatch(r"[-+ ]*\d+", top) and a.isdigit():  # as Wolfram|Alpha prints
                self.notes.append(f"{top}/{a} {b} was read as ({top}/{a})*{b}")
                return
            readings = f"({top}/{a})*{b} or {top}/({a}*{b})"
        else:
            return
        message = f"this is ambiguous: write {readings}"
        raise refusal(message, self._text, left.start, right.end)

    def _unexpected(self, token: Token) -> InputError:
        before = re.search(r"[0-9]{1,20}$", self._text[max(token.start - 20, 0) : token.start])
        after = re.match(r"[0-9]{1,20}", self._text[token.end :])
        if token.kind == "," and before and after:
            a, b = before[0], after[0]
            message = (
                f"{a},{b} is ambiguous: write {a}.{b} for a decimal, {a}{b} for a whole number, "
                f"or [{a}, {b}] for a list of coefficients"
            )
            return self._refusal(message, token)
        message = f"unexpected {token.kind!r}: write one expression, or a list such as [1, 0, -2]"
        return self._refusal(message, token)

    @property
    def _next(self) -> Token:
        return self._ahead[-1]

    def _take(self, kind: str) -> bool:
        """Pass the next token if it is of this kind."""
        if is_next := self._next.kind == kind:
            self._ahead.pop()
        return is_next

    def _source(self, part: Node | Token) -> str:
        return shortened(self._text[part.start : part.end])

    def _refusal(self, message: str, token: Token) -> InputError:
        return refusal(message, self._text, token.start, token.end)


def _is_function(token: Token) -> bool:
    return token.kind == "call" and ARITIES[token.text] > 0


def _joined(kind: Kind, operands: list[Node]) -> Node:
    if len(operands) == 1:
        return operands[0]
    return Node(kind, tuple(operands), start=operands[0].start, end=operands[-1].end)


def _reciprocal(node: Node) -> Node:
    return Node("reciprocal", (node,), start=node.start, end=node.end)
