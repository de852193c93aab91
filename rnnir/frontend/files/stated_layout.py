"""What the words around a list of numbers say about their order, their powers and their basis."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from rnnir.frontend.lists import GIVE_THE_ORDER, Reading
from rnnir.frontend.text.spelling import ON_THE_LINE, SUPERSCRIPTS, quoted
from rnnir.ir import InputError

_GAP = r"(?:[^\w+]|\d|e\+?){0,80}"  # only marks and numbers
_OTHER_FORM = re.compile(  # (x - 20)^k, 1/x, a factor such as (×10^-3), roots, or a series about 2
    r"(?im)(?:\([xt] ?[-+] ?[\w.]{1,20}\)|(?:ln|log) ?\([a-z]\)) ?(?:\^|\*\*|[²³ⁿᵏ])"
    r"|powers of (?:\([a-z] ?[-+]|[a-z]-\d|1/|ln|log)|\+ ?[a-z]\w? ?/ ?[xt]\b|scaled by [1-9]"
    r"|(?:[(\[]|values) ?[x×*] ?1(?:0(?! [a-z])\W|e)|(?-i:\bQ(?:1?\.)?(?:15|31)\b)"
    r"|^\W{0,9}(?:roots|zeros)(?: of .{1,20})?\W{0,9}$|(?:^\W{0,9}|ial )in [xt](?:\^2|²)"
    r"|(?:taylor.{0,30} at|(?:taylor|expan).{0,30} (?:about|around)) [-x0=. ]{0,9}(?:pi|[1-9])"
)
_OTHER_BASIS = re.compile(
    r"(?i)(?:cheb[a-z]*+|legendre|hermite|laguerre|gegenbauer|jacobi\b|zernike|bernstein|b[eé]zier"
    r"|(?:leg|herm|lag)(?:fit|val)\b|(?:b-spline|fourier).{1,8}coef|orthogonal poly"
    rf"|(?:newton|lagrange) (?:form|basis))(?!.(?:node|point|grid))"
    rf"|(?-i:\bT_?0{_GAP}T_?1\b|(?<=[\w*] )T_?1 ?\+|\*T_?1\b|\b[TP]_[nk]\(\w\)(?! ?=))"
)
_IN_POWERS = re.compile(r"(?i)\b(?:to|in|as) (?:the )?(?:monomial|power(?:s| basis| series))")
_NOUNS = "power|degree|order|exponent|coef[a-z]{0,8}?|term|polynomial"
_NOUN = rf"(?:est)?(?:[ _-]?(?:{_NOUNS})s?){{0,2}}[ _-]?"
_ENDS = rf"(?! (?!{_NOUNS}|(?:in|as|of)\b|list)[a-z])"  # and no word such as "load" follows
_STATES_ORDER = {  # by whether the highest power comes first. A key's value may deny it
    first == "high": re.compile(
        rf"(?i)(?<!not )(?:{first}{_NOUN}first|{last}{_NOUN}last|{first}est{_NOUN}to[ _-]?{last}"
        rf"|constant{_NOUN}{end}|(?:{way}|{first}[_-]?to[_-]?{last})"
        r'(?:[ _-]powers|(?=[":= ]+(?:true|false|yes|no|[01])\b)))'
        rf'\w*+{_ENDS}(?!": ?null)(?P<denied>"? *[:=][\s"]*(?:false|no|0)\b)?'
    )
    for first, last, end, way in [
        ("low", "high", "first", "ascending|increasing"),
        ("high", "low", "last", "descending|decreasing"),
    ]
}
_SQUARED = r"(?:(?:\^|\*\*)[2-9]|[²³])"
_HINTS_HIGHEST_FIRST = re.compile(
    rf"(?im)(?:(?:high|leading|large?|bigg|top|msb){_NOUN}(?:comes |is )?first|not low|big.endian"
    rf"|(?:lowest|constant){_NOUN}(?:comes |is )last|(?:(?:from|with).{{1,5}}highest|\w down to \d$"
    rf"|high{_NOUN}(?:to|->|→)?.?low\w*+|de(?:scend|creas)ing|reversed?|flip(?:ped)?){_ENDS}"
    r'|: ?"(?:desc"|numpy)|"asc": ?f|"desc": ?t|order ?[:=] ?(?:desc|high))(?!\w*": ?(?:fal|nul))'
    r"|(?<!polynomial\.)poly(?:fit|val)|poly1d|matlab|octave|linest\b|\ba, ?b, ?c\b"
    r"|(?:power|degree|exponent)s?:? [\d, ]{1,40}1,? 0$|\bn ?\.\.+ ?0|# ?1\n.*# ?0$"
    r"|horner order|direction\W+down|scipy\.signal"
    r"|\bh..?chste\w? (?:potenz|grad|ordnung)(?!:? \d)|absteigend"  # a code page may lose accents
    r"|\bd.cr(?:oiss|ecien|escen)|plus haut degr|mayor (?:a menor|grado)"
    rf"|\b(?P<variable>[a-z]){_SQUARED}[ ,;\t]+(?P=variable)(?:(?:\^|\*\*)1)?[ ,;\t]"  # v^2, v, 1
    rf"|(?:cubic|quadratic|slope|gain){_GAP}(?:linear|intercept|offset)|\ba\b{_GAP}\n{_GAP}\bb\b"
    rf"|= ?\(*[a-z]\w? ?[*·]? ?(?:x\d?|[a-z]{_SQUARED}) ?\+"  # y = a*V^2 + ...
    rf"|\b(?P<stem>[a-z]{{1,5}}[_\[(]?)[1n]\b{_GAP}(?P=stem)0\b(?! ?[-+*/^])"  # a1 before a0
    r"|^\w+ =$|^\w+ ?= ?\[(?=[^\[\],]*\];)"  # MATLAB's display, and its row
    r"|\A(?:[^\w\n]*+(?:[a-z].*)?\n)*+\W*+\d.*(?:[#%!]|/[/*]) *"  # beside the first number:
    rf"(?:(?:\w{{1,3}}/°?)?[^\Wmrs]{_SQUARED}|[2-9](?:nd|rd|th).(?:order|deg|pow))"  # but not m/s²
)
_GAPS = re.compile(
    r"(?i)\b(?:odd|even)(?:[ _-](?:power|term|coef|poly|degree|order)\w*| only)|_(?:odd|even)\b"
    r"|powers:? (?:1,? 3|0,? 2)\b"
)
_NO_CONSTANT = re.compile(
    r"(?i)\b(?:no|without) (?:constant term|intercept)|(?:fit_intercept|include_bias)\W{1,9}false"
)
_TERM = rf"(?<![a-z]{{2}})[xtuz](?:(?:\^|\*\*)\{{?\d{{1,9}}|[{SUPERSCRIPTS[:10]}]{{1,9}}|(?= ?\+))"
_NAMED_TERMS = {"const": 0, "intercept": 0, "linear": 1, "slope": 1, "quadratic": 2, "cubic": 3}
_WHOLE_COMMENT = re.compile(r"(?i)(?:[#%!]|/[/*]) *(1|[xtuz](?: ?\* ?[xtuz])*)(?: *\*/)? *$")
_BESIDE_A_NUMBER = re.compile(
    rf"(?i){_TERM}|\b(?:[a-dkp][_\[(]?|(?:power|degree|order) ?)\d{{1,9}}\b"
    rf"|\b(?:{'|'.join(_NAMED_TERMS)})"
)


def read_as_stated(text: str, order: str | None, read: Callable[[str | None], Reading]) -> Reading:
    """`read` reads the text in a given order. Words that only hint at another one are refused."""
    reading = read(order)
    if not (powers := reading.assumed_powers) and not reading.is_nameless:  # an expression
        return reading
    text = re.sub(r'"pieces"\s*:\s*\[(?:[^][]|\[[^][]*\])*+\]', "", text)
    in_powers = _IN_POWERS.search(text) or (not powers and re.search(r"(?i)power|x\^", text))
    if form := _OTHER_FORM.search(text) or (not in_powers and _OTHER_BASIS.search(text)):
        raise InputError(
            f"it says {quoted(form[0])}, but only coefficients of the powers of x are read: pass a "
            "numpy series or write the expression, or delete those words if they do not apply"
        )
    if not powers or len(powers) == 1:
        return reading
    named, listed = list(_named_powers(text)), getattr(reading.polynomial, "coefficients", ())
    gaps = _GAPS.search(text) if any(listed[::2]) and any(listed[1::2]) else None
    gaps = gaps or (_NO_CONSTANT.search(text) if any(listed[:1]) else None)
    if gaps or max(named, default=0) not in powers:
        raise InputError(
            f"it mentions {quoted(gaps[0]) if gaps else f'the power {max(named)}'}, but has "
            f"{len(powers):,} numbers: write a table of power,coefficient, or delete those words"
        )
    stated = {  # by whether the highest power comes first
        is_highest != bool(words["denied"]): words[0]
        for is_highest, pattern in _STATES_ORDER.items()
        for words in pattern.finditer(text)
    }
    hinted = {True: hint[0]} if (hint := _HINTS_HIGHEST_FIRST.search(text)) else {}
    if len(named) == len(powers) and sorted(named) not in (named, named[::-1]):
        raise InputError("it names the powers out of order: write a table of power,coefficient")
    if named and named[0] != named[-1]:
        hinted[named[0] > named[-1]] = f"x^{named[0]} before x^{named[-1]}"
    if not (objection := (stated or hinted).get(powers.step > 0)):
        return reading
    if order or powers.step < 0:  # the caller or a JSON file's "order" has settled it
        note = f"{quoted(objection)} was passed over, since the order is given"
    elif set(stated) == {True} and not re.search(r"(?i)\bnot\b|revers|flip|convert", text):
        reading, note = read("highest-first"), f"{quoted(objection)} was read as highest-first"
    else:
        raise InputError(f"it has {quoted(objection)}, so the order is unclear: {GIVE_THE_ORDER}")
    return replace(reading, notes=(note, *reading.notes))


def _named_powers(text: str) -> Iterator[int]:
    for line in text.split("\n"):
        if not (has_number := re.match(r"\W*\d.*?(?:[#%!]|/[/*])", line)):
            line = re.sub(r"(?:[a-z]{2}|/)\([^()]*\)", "", line)  # sqrt(1 - x^4) names no term
        elif product := _WHOLE_COMMENT.search(line):
            yield sum(map(str.isalpha, product[1]))
        for word in re.findall(_BESIDE_A_NUMBER if has_number else f"(?i){_TERM}", line):
            digits = re.sub(r"\D", "", word.translate(ON_THE_LINE))
            yield int(digits) if digits else _NAMED_TERMS.get(word.lower(), 1)
