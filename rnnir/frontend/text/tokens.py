"""Cut text into tokens. Here Python, MATLAB, Fortran, LaTeX, Unicode and others become one."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rnnir.frontend import limits
from rnnir.frontend.text.numerals import NUMERAL
from rnnir.frontend.text.spelling import ON_THE_LINE, SUBSCRIPTS, SUPERSCRIPTS, plain, refusal
from rnnir.frontend.text.syntax import Node

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ΡΣ-ορ-ωϑϕА-я"  # without π
_PLAIN_WORD = rf"[{_LETTER}][{_LETTER}0-9_]*"
_SUBSCRIPT = rf"(?:_?(?<=_)\{{[{_LETTER}0-9]+\}}|[{SUBSCRIPTS}]+)?"
_TOKEN = re.compile(
    rf"""(?P<space> [\s$~]+ | (?:&|\.\.\.|\\)[ \t]*\r?\n (?:\s*&)? | \\[,;:!\ ()\[\]]
        | \\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![A-Za-z]) )
    | (?P<hexadecimal> 0[xX] (?![0-9a-fA-F.]+[pP][-+]?[0-9]) [0-9a-fA-F]+ )
    | (?P<number> {NUMERAL} )
    | (?P<superscript> [⁺⁻]?[{SUPERSCRIPTS[:10]}]+ )
    | (?P<short_fraction> \\[dt]?frac\s*[0-9][0-9] )
    | (?P<fraction> \\[dt]?frac(?![A-Za-z]) )
    | (?P<times> \\(?:cdot|times|ast)(?![A-Za-z]) )
    | (?P<over> \\div(?![A-Za-z]) )
    | \\(?:mathrm|mathit|operatorname|text)\{{ (?P<upright> {_PLAIN_WORD} ) \}}
    | (?P<command> \\(?!sqrt\s*\[)[A-Za-z]+ (?:_[0-9])? {_SUBSCRIPT} )
    | (?:(?:np|numpy|math|Math|mp|mpmath|sp|sympy)\.(?=[A-Za-z]))?
      (?P<word> {_PLAIN_WORD}{_SUBSCRIPT} | [√∛∞π] | _x_ )
    | (?P<symbol> \.?(?:\*\*|[*/^]) | := | \\[{{}}] | [-+()\[\]{{}}|,;=:@] )""",
    re.VERBOSE,
)
_SYMBOL_WORDS = {"√": "sqrt", "∛": "cbrt", "∞": "infinity", "π": "pi", "_x_": "x"}


class Token(NamedTuple):
    """`kind` is the symbol itself, or "number", "name" or "fraction".

    Later stages turn names into "variable" and "call", and brackets into a "group" of `nodes`.
    """

    kind: str
    text: str
    start: int
    end: int
    nodes: tuple[Node, ...] = ()


def tokenize(text: str, declared: Collection[str], most: int) -> list[Token]:
    """At most `most` tokens. A declared name is matched as it stands, whatever its characters."""
    unusual = [
        name
        for name in sorted(declared, key=len, reverse=True)
        if any(map(str.isalpha, name)) and not (name.isascii() and re.fullmatch(_PLAIN_WORD, name))
    ]
    spelled = plain(text)
    tokens: list[Token] = []
    position = 0
    while position < len(text):
        if name := next((name for name in unusual if text.startswith(name, position)), None):
            tokens.append(Token("name", name, position, position + len(name)))
            position += len(name)
        elif match := _TOKEN.match(spelled, position):
            tokens.extend(Token(*pair, *match.span()) for pair in _spellings(match, text))
            position = match.end()
        else:
            raise refusal(_unexpected(spelled, position), text, position, position + 1)
        limits.require_within(most, len(tokens), "the expression has at least {} tokens")
    return tokens


def _spellings(match: re.Match[str], text: str) -> Iterator[tuple[str, str]]:
    """The (kind, text) of the tokens that one match stands for."""
    group = str(match.lastgroup)
    found = match[group]
    match group:
        case "number" | "fraction":
            yield group, found
        case "short_fraction":
            yield "number", f"{found[-2]}/{found[-1]}"
        case "superscript":
            yield "^", "^"
            yield "number", found.translate(ON_THE_LINE)
        case "times":
            yield "*", "*"
        case "over":
            yield "/", "/"
        case "word" | "upright" | "command":
            yield "name", _name(found)
        case "symbol":
            symbol = found.lstrip(".\\").replace("**", "^").replace(":=", "=")
            yield symbol, symbol
        case "hexadecimal":
            digits = found[2:42]
            raise refusal(
                f"0x{digits} is ambiguous: write 0x{digits}p0 for a hexadecimal number, "
                f"or 0*x^{digits} for a term",
                text,
                *match.span(),
            )


def _name(word: str) -> str:
    """One spelling for x_1, x_{1} and x₁."""
    word = re.sub(f"[{SUBSCRIPTS}]+", lambda match: "_" + match[0].translate(ON_THE_LINE), word)
    word = word.replace("{", "").replace("}", "")
    return _SYMBOL_WORDS.get(word, word)


def _unexpected(text: str, position: int) -> str:
    character = text[position]
    if text.startswith("\\sqrt", position):
        return "write a root as a power, such as x^(1/3)"
    if text.startswith(("...", "…"), position):
        return "write every term in place of the dots"
    name = unicodedata.name(character, "unnamed").lower()
    return f"unexpected character {character!r} ({name}): use numbers, names, + - * / ^ and ( )"
