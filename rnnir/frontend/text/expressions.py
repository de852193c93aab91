"""From text to a syntax tree: tokens, then names, then the grammar."""

import re
from collections.abc import Collection

from rnnir.frontend import limits
from rnnir.frontend.text.grammar import Grammar
from rnnir.frontend.text.names import resolve_names, split_definition
from rnnir.frontend.text.numerals import is_number_text
from rnnir.frontend.text.spelling import plain, refusal, shortened
from rnnir.frontend.text.suffixes import join_suffixes
from rnnir.frontend.text.syntax import Expression
from rnnir.frontend.text.tokens import Token, tokenize
from rnnir.ir import InputError

_TREND_NUMBER = r"[0-9]+(?:[.,][0-9]+)?(?:E[-+][0-9]+)?"
_TREND_TERM = rf"(?:(?:{_TREND_NUMBER} ?)?x(?:\^?[2-9]|[²³⁴⁵⁶⁷⁸⁹])?|{_TREND_NUMBER})"
_TREND_LINE = re.compile(
    rf"(?:y|f\(x\)) ?= ?(?P<sum>(?:- ?)?{_TREND_TERM}(?: ?[-+] ?{_TREND_TERM}){{0,9}})"
    rf"(?:\s*R[²2] ?= ?{_TREND_NUMBER})?"
)
_POWER_TREND = re.compile(rf"(?:- ?)?(?:{_TREND_NUMBER} ?)?x ?-{_TREND_NUMBER}")
_LINE_OF_EXPONENTS = re.compile(r"[0-9][ 0-9]*+(?=\r?\n\s*+[^+*/])")
_FLATTENED_POWER = re.compile(
    r"(?<=[0-9])\s*(?P<times>[×·⋅∙⨯])\s*10(?P<exponent> ?[-−–] ?[0-9]+|\+[0-9]+|[1-9][0-9]?)"
    r"(?![0-9.^])"
)


def parse(text: str, declared: Collection[str] = (), is_function: bool = False) -> Expression:
    """`declared` are the names that the domain gives. In a function, e is Euler's number."""
    if not text.strip():
        raise InputError("the expression is empty: write one such as 1 - 2x + 3x^4")
    limits.require_within(limits.MAX_SOURCE_BYTES, len(text), "the text has {} characters")
    text, notes = _respell_trend_line(text, declared)
    most = limits.MAX_FUNCTION_TOKENS if is_function else limits.MAX_TOKENS
    body, parameters = split_definition(tokenize(text, declared, most), text)
    _check_pasted(text, body, is_function)
    known = {*declared, *parameters}
    body, suffix_notes = join_suffixes(body, text, known)
    tokens = resolve_names(body, text, known, e_is_constant=is_function)
    grammar = Grammar(text, is_function)
    root = grammar.parse(tokens)

    used = [token for token in tokens if token.kind == "variable"]
    for token in used:
        if parameters and token.text not in parameters and token.text not in declared:
            message = f"this variable is not among the parameters ({', '.join(parameters[:9])})"
            raise refusal(message, text, token.start, token.end)
    variables = tuple(dict.fromkeys([*parameters, *(token.text for token in used)]))
    for name in variables:
        if name == "e" and name not in known:
            notes.append("e was read as a variable, not as Euler's number")
        elif re.fullmatch("[a-z][txyz]", name) and name not in known:
            notes.append(f"{name} was read as one variable, not as {name[0]}*{name[1]}")
    return Expression(root, variables, text, (*notes, *suffix_notes, *grammar.notes))


def _check_pasted(text: str, body: list[Token], is_function: bool) -> None:
    """Refuse what parses, but only because pasting it lost its layout."""
    start, end = (body[0].start, body[-1].end) if body else (0, 0)
    words = re.sub(r"(?m)^ *\[\d+\] ", "", plain(text[start:end])).strip("()").split()  # R's [1]
    if not is_function and words and re.match(r"[-+]?\d*[.E]", words[0]):  # 2.5-0.1: two fields
        words = re.split(r" |(?<=[\d.])(?=[-+])", " ".join(words))
    if len(words) > 1 and all(map(is_number_text, words)):
        listed = ", ".join(words[:4]) + (", ..." if len(words) > 4 else "")
        message = (
            f"these are several numbers: write [{shortened(listed)}] for a list of coefficients, "
            "or a space on each side of + and - for a sum"
        )
        raise refusal(message, text, start, end)
    if exponents := _LINE_OF_EXPONENTS.match(text, start):
        message = (
            "this line may hold the exponents of the next, as numpy's poly1d and sympy's pprint "
            "set them: pass the object itself, or write the polynomial on one line"
        )
        raise refusal(message, text, *exponents.span())
    if power := _FLATTENED_POWER.search(text):
        exponent = shortened(plain(power["exponent"]).replace(" ", ""))
        message = (
            f"this may have lost a superscript: write 10^{exponent} for a power of ten, "
            f"or * in place of {power['times']} if it is meant as it stands"
        )
        raise refusal(message, text, power.start("times"), power.end())


def _respell_trend_line(text: str, declared: Collection[str]) -> tuple[str, list[str]]:
    """A chart's label loses its superscripts when copied: y = 8E-05x2 - 0,001x + 1,5."""
    match = _TREND_LINE.fullmatch(plain(text).strip()) if len(text) < 1000 else None
    if match is None or set(declared) - {"x"}:
        return text, []
    written = match["sum"]
    if _POWER_TREND.fullmatch(written) and re.search("[,ER]", text):  # marks of a spreadsheet
        advice = "write x^(-n) for a power, or a space on each side of - for a difference"
        raise InputError(f"the trend line {written} may have lost a superscript: {advice}")
    decimals = re.findall("[0-9]+,[0-9]+", written)
    could_be_thousands = all(re.fullmatch("[1-9][0-9]{0,2},[0-9]{3}", d) for d in decimals)
    if decimals and (could_be_thousands or "." in written):
        return text, []
    respelled = re.sub("x(?=[2-9])", "x^", written).replace(",", ".")
    if respelled == written:
        return match.string[: match.end("sum")], []
    return respelled, [f"read as a spreadsheet's trend line: {respelled}"]
