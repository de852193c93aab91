"""What a file's titles and comments say about its numbers: their basis, order and powers."""

import re
from collections.abc import Iterator

from rnnir.frontend.text.spelling import ON_THE_LINE, SUPERSCRIPTS

_OTHER_BASIS = re.compile(
    r"(?i)cheb[a-z]*|legendre|hermite|laguerre|bernstein|\([xt] ?[-+] ?[\w.]{1,20}\) ?(?:\^|\*\*)"
)
_COMES_FIRST = {
    "highest": r"(?<!to )highest|descending|decreasing|high to low|(?:lowest|constant).{0,12} last"
    r"|polyfit|polyval|poly1d|matlab|octave"
    r"|^\w+ =$|^\w+ ?= ?\[(?=[^\[\],]*\];)",  # how MATLAB shows a row, and how one is typed there
    "lowest": r"(?<!to )lowest|ascending|increasing|low to high|constant.{0,12} first",
}
_GAPS = re.compile(
    r"(?i)\b(?:odd|even)(?:[ _-](?:power|term|coef|poly|degree|order)\w*| only)|_(?:odd|even)\b"
)
_TERM = rf"(?<![a-z]{{2}})[xtuz](?:(?:\^|\*\*)\{{?\d{{1,9}}|[{SUPERSCRIPTS[:10]}]{{1,9}}|(?= ?\+))"
_NAMED_TERMS = {"const": 0, "intercept": 0, "linear": 1, "slope": 1, "quadratic": 2, "cubic": 3}
_WHOLE_COMMENT = re.compile(r"(?i)(?:[#%!]|/[/*]) *(1|[xtuz](?: ?\* ?[xtuz])*)(?: *\*/)? *$")
_IN_A_TITLE = re.compile(f"(?i){_TERM}")
_BESIDE_A_NUMBER = re.compile(
    rf"(?i){_TERM}|\b(?:[a-dkp][_\[(]?|(?:power|degree|order) ?)\d{{1,9}}\b"
    rf"|\b(?:{'|'.join(_NAMED_TERMS)})"
)


def doubts(text: str, powers: range | None) -> Iterator[str]:
    """`powers` are those given to the numbers in turn, if the file stated none."""
    if basis := _OTHER_BASIS.search(text):
        yield f"says {basis[0]!r}, but was read as coefficients of powers of x"
    if powers is None:
        return
    used, other = ("lowest", "highest")[:: powers.step]
    if words := re.search(f"(?im){_COMES_FIRST[other]}", text):
        yield (
            f"says {words[0]!r}, so the {other} power may come first, but it was read "
            f"{used}-first: if that is wrong, give the order {other}-first"
        )
    named = list(_named_powers(text))
    is_unlike = named and (max(named) not in powers or (named[-1] - named[0]) * powers.step < 0)
    if (gaps := _GAPS.search(text)) or is_unlike:
        listing = ", ".join(map(str, named[:8])) + (", ..." if len(named) > 8 else "")
        yield (
            (f"says {gaps[0]!r}" if gaps else f"mentions the powers {listing}")
            + f", but its numbers were read as those of the powers {powers[0]} to {powers[-1]}: "
            "if that is wrong, give the order, or write a table of power,coefficient"
        )


def _named_powers(text: str) -> Iterator[int]:
    for line in text.split("\n"):
        has_number = re.match(r"\W*\d.*?(?:[#%!]|/[/*])", line)
        if has_number and (product := _WHOLE_COMMENT.search(line)):
            yield sum(map(str.isalpha, product[1]))
        for word in (_BESIDE_A_NUMBER if has_number else _IN_A_TITLE).findall(line):
            digits = re.sub(r"\D", "", word.translate(ON_THE_LINE))
            yield int(digits) if digits else _NAMED_TERMS.get(word.lower(), 1)
