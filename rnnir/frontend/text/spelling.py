"""Typographic characters, and how a message quotes and points at the user's text."""

import reprlib
import unicodedata
from functools import cache

from rnnir.ir import InputError

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉"
FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
ON_THE_LINE = str.maketrans(SUPERSCRIPTS + SUBSCRIPTS, "0123456789+-0123456789")

_LOOKALIKES = {
    "-": "−‐‑‒–—",
    "*": "·⋅∙•×∗⨯",
    "/": "÷∕⁄",
    "^": "ˆ",
    " ": "\u200b\u200e\u200f\u2060\u2061\u2062\ufeff",  # invisible, and often pasted
}
_CONTEXT = 36


def plain(text: str) -> str:
    """The text with each typographic character in its plain form, so that positions stay."""
    if text.isascii():
        return text
    return text.translate({ord(character): _plain(character) for character in set(text)})


@cache
def _plain(character: str) -> str:
    if unicodedata.decomposition(character).startswith(
        ("<font>", "<wide>", "<small>", "<noBreak>", "<compat>")
    ):
        usual = unicodedata.normalize("NFKC", character)
        character = usual if len(usual) == 1 else character
    return next((usual for usual, others in _LOOKALIKES.items() if character in others), character)


def shortened(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}"


def quoted(value: object) -> str:
    """A repr that is short enough for a message."""
    if isinstance(value, str):
        return repr(shortened(str(value)))  # numpy's strings have a repr of their own
    try:
        return reprlib.repr(value)
    except ValueError:  # Python declines to print very long integers
        return f"this {type(value).__name__}"


def refusal(message: str, text: str, start: int, end: int) -> InputError:
    """An error that shows text[start:end] in its context, with a mark below it."""
    if not text:
        return InputError(message)
    end = min(end, start + _CONTEXT)
    before = text[:start] if start <= _CONTEXT else "..." + text[start - _CONTEXT : start]
    after = text[start : end + _CONTEXT] + ("..." if len(text) > end + _CONTEXT else "")
    line = "".join(c if c.isprintable() else " " for c in before + after)
    mark = " " * len(before) + "^" * max(end - start, 1)
    return InputError(f"{message} (at character {start + 1:,})\n    {line}\n    {mark}")
