"""Numerals with a letter in them that could also be a variable: C's 1.5f and Sollya's 3b-2."""

import re
from collections.abc import Collection

from rnnir.frontend.text.functions import function_named
from rnnir.frontend.text.numerals import LETTERED
from rnnir.frontend.text.spelling import plain, shortened
from rnnir.frontend.text.tokens import Token

_WHOLE_FACTOR = re.compile(rf"{LETTERED} (?= \s* (?: [-+/)\]}},;] | \*(?!\*) | $ ) )", re.VERBOSE)
_USUAL = re.compile("f$|[13579]b")  # Sollya prints odd mantissas


def join_suffixes(
    tokens: list[Token], text: str, known: Collection[str]
) -> tuple[list[Token], list[str]]:
    """The tokens and notes. The letter is a variable if it is known as one, or if no other is."""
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
    for match in numerals:
        letter = match["suffix"] or "b"
        if letter in names or not names:
            return tokens, [f"{letter} was read as a variable in {shortened(match[0])}"]
    unusual = [match[0] for match in numerals if names != {"x"} or not _USUAL.search(match[0])]
    if known or not unusual:
        return joined, []
    return joined, [f"{shortened(unusual[0])} was read as one number, with no variable in it"]
