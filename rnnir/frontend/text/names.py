"""Decide what each name in an expression stands for: a variable, a function, or nothing."""

import re
from collections.abc import Collection

from rnnir.frontend.text.functions import ARITIES, function_named
from rnnir.frontend.text.numerals import NOT_FINITE
from rnnir.frontend.text.spelling import refusal, shortened
from rnnir.frontend.text.tokens import Token

_GREEK_COMMAND = re.compile(
    r"\\(?:var)?(?:alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho"
    r"|sigma|tau|upsilon|phi|chi|psi|omega)(?:_\w+)?",
    re.IGNORECASE,
)
_DEFINITION = re.compile(  # on the tokens' kinds, with n for a name
    r"(?P<result>n(?:[(\[]n(?:,n)*[)\]])?=)?(?:@\(n(?:,n)*\)|(?P<keyword>n)n(?:,n)*:)?"
)
_FUNCTIONS_ONLY_IF_CALLED = ("gamma", "pow", "hypot")  # these are also likely variables
_MOST_JOINED_LETTERS = 8


def split_definition(tokens: list[Token], text: str) -> tuple[list[Token], list[str]]:
    """The body and parameters of `y = …`, `p(t) = …`, `p[t_] := …`, `@(t) …` or `lambda t: …`."""
    kinds = "".join({"name": "n", "number": "0"}.get(token.kind, token.kind[0]) for token in tokens)
    match = _DEFINITION.match(kinds)
    assert match is not None  # every part is optional
    body = tokens[match.end() : len(kinds.rstrip(";"))]
    parameters = [
        token.text.rstrip("_").lstrip("\\")
        for index, token in enumerate(tokens[: match.end()])
        if token.kind == "name" and index not in (match.start("result"), match.start("keyword"))
    ]
    for token in body:
        is_result = match["result"] and token.text == tokens[0].text and not parameters
        if token.kind == "=" or is_result:
            message = "this is an equation: write the expression alone, or as p(x) = ..."
            raise refusal(message, text, token.start, token.end)
    return body, parameters


def resolve_names(
    tokens: list[Token], text: str, declared: Collection[str], e_is_constant: bool
) -> list[Token]:
    """The tokens, with each name as a "variable" or a "call"."""
    resolved: list[Token] = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.kind != "name":
            resolved.append(token)
            continue
        word = token.text if token.text in declared else token.text.lstrip("\\")
        is_called = following is not None and following.kind in ("(", "[")
        function = _function(word, is_called, e_is_constant)
        if NOT_FINITE.fullmatch(word):
            message = f"{word} is not a finite number, and cannot be a variable"
            raise refusal(message, text, token.start, token.end)
        if word in declared:
            resolved.append(token._replace(kind="variable", text=word))
        elif function:
            resolved.append(token._replace(kind="call", text=function))
        elif _is_product_of_letters(token.text, declared):
            letters = enumerate(word, token.start)
            resolved.extend(Token("variable", letter, at, at + 1) for at, letter in letters)
        elif objection := _objection(token, text, declared, is_called):
            raise refusal(objection, text, token.start, token.end)
        else:
            resolved.append(token._replace(kind="variable", text=word))
    _check_exponent_letters(resolved, text, declared)
    return resolved


def _function(word: str, is_called: bool, e_is_constant: bool) -> str | None:
    name = function_named(word)
    if name == "e":
        return name if e_is_constant else None
    return None if name in _FUNCTIONS_ONLY_IF_CALLED and not is_called else name


def _is_product_of_letters(word: str, declared: Collection[str]) -> bool:
    letters = declared or "xyz"
    return len(word) <= _MOST_JOINED_LETTERS and all(letter in letters for letter in word)


def _objection(token: Token, text: str, declared: Collection[str], is_called: bool) -> str | None:
    """Why a word that the user has not declared should not be taken for a variable."""
    word = shortened(token.text)
    stem = word.rstrip("0123456789")
    prefix = function_named(word[:-1])
    if word.startswith("\\"):
        return None if _GREEK_COMMAND.fullmatch(word) else f"unknown LaTeX command {word}"
    if word in ("i", "j") and text[token.start - 1 : token.start].isdigit():
        return f"complex numbers are not supported; if {word} is the variable, write * before it"
    if prefix and prefix != "e" and word[-1] in (declared or "x"):
        meant = f"{prefix}({word[-1]})" if ARITIES[prefix] else f"{prefix}*{word[-1]}"
        return f"{word} is ambiguous: write {meant}, or name the variable {word} in the domain"
    if is_called and word == "O":
        return "O(...) is the remainder of a series: delete it, or use sympy's removeO()"
    if is_called and len(word) > 1 and text.startswith("([", token.end):
        return (
            f"text is not run as code: pass the {word} object itself from Python, or write the "
            "coefficients of the powers as a list such as [2, 0, -5] and state their order"
        )
    if is_called and len(word) > 1:
        return f"unknown function {word}; if it is a variable, write {word}*(...)"
    if stem != word and not stem.endswith("_"):
        digits = word.removeprefix(stem)
        return (
            f"{word} is ambiguous: write {stem}^{digits} for a power, {digits}*{stem} for a "
            f"product, or {stem}_{digits} for a name"
        )
    if re.match(r"[^_]*[0-9]", word):
        return f"{word} is ambiguous: write ^ before a power and * between factors"
    return None


def _check_exponent_letters(tokens: list[Token], text: str, declared: Collection[str]) -> None:
    """Refuse d^2+2d+1, whose end is also Fortran's 20, unless the style shows otherwise."""
    variables = {token.text for token in tokens if token.kind == "variable"}.union(declared)
    doubtful = [
        (token, match)
        for token in tokens
        if token.kind == "number"
        and (match := re.fullmatch(r"([0-9.]+)([eEdD])([-+][0-9]+)", token.text))
        and match[2] in variables
    ]
    is_machine_written = any(  # 2E-05 E or 2e-15*e
        re.match(".0[0-9]", match[3]) or (len(match[3]) > 2 and f"*{match[2]}" in text)
        for _, match in doubtful
    )
    if doubtful and not is_machine_written:
        token, match = doubtful[0]
        mantissa, letter, exponent = map(shortened, match.groups())
        message = (
            f"{shortened(token.text)} is ambiguous, as {letter} is a variable: write "
            f"{mantissa}*{letter}{exponent} for a sum, or {mantissa}*10^{exponent} for a number"
        )
        raise refusal(message, text, token.start, token.end)
