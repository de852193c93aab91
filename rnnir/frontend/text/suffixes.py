"""Numerals with a letter in them that could also be a variable: C's 1.5f and Sollya's 3b-2."""

import re
from collections.abc import Collection

from rnnir.frontend.text.functions import function_named
from rnnir.frontend.text.numerals import LETTERED
from rnnir.frontend.text.spelling import plain, refusal, shortened
from rnnir.frontend.text.tokens import Token

_WHOLE_FACTOR = re.compile(rf"{LETTERED} (?= \s* (?: [-+/)\]}},;] | \*(?!\*) | $ ) )", re.VERBOSE)
_USUAL = re.compile("f$|[13579]b")  # Sollya prints odd mantissas


def join_suffixes(
    tokens: list[Token], text: str, known: Collection[str]
) -> tuple[list[Token], list[str]]:
    """The tokens and notes. Where the rest of the text leaves the letter open, it is refused."""
    spelled = plain(text)
    joined: list[Token] = []
    numerals: list[re.Match[str]] = []
    for token in tokens:
        if numerals and token.start < numerals[-1].end():
            continue
        if token.kind == "number" and (match := _WHOLE_FACTOR.match(spelled, token.start)):
            numerals.append(match)
            joined.append(Token("number", match[0], *match.span()))
        else:
            joined.append(token)
    if not numerals:
        return tokens, []
    names = {t.text for t in joined if t.kind == "name" and not function_named(t.text)}
    names.update(known)
    is_one_float = numerals[0]["suffix"] and numerals[0][0] == spelled.strip("+- ")
    for match in numerals:
        if (letter := match["suffix"] or "b") in names or not (names or is_one_float):
            return tokens, [f"{letter} was read as a variable in {shortened(match[0])}"]
    unusual = [match for match in numerals if names != {"x"} or not _USUAL.search(match[0])]
    if known or not unusual:
        return joined, []
    kinds = "".join("0" if t.kind == "number" else t.kind[0] for t in joined)
    first, written = unusual[0], shortened(unusual[0][0])
    if names and re.search(r"0\*|\*0", kinds):  # code writes every *, so 0.5f*t has no variable f
        return joined, [f"{written} was read as one number, with no variable in it"]
    letter = first["suffix"] or "b"
    advice = f"write * before {letter} if it is a variable, or else the number in plain decimals"
    raise refusal(f"{written} is ambiguous: {advice}", text, *first.span())
