"""Any text as LaTeX that pdflatex prints as that text, in any document and with no package.

The libraries for this write commands from many packages and font encodings, which a document that
the text is pasted into need not have.
"""

import re
import unicodedata
from itertools import groupby


def _commands(pairs: str, ending: str = "") -> dict[str, str]:
    words = pairs.split()
    return {sign: f"\\{name}{ending}" for sign, name in zip(words[::2], words[1::2], strict=True)}


_TEXT = {
    **{letter: "\\" + letter for letter in "#%&_{}"},
    "$": r"\ensuremath{\$}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "`": "{}`",
    **dict(zip("‘’“”–—", ["{`}", "{'}", "{``}", "{''}", "{--}", "{---}"], strict=True)),
    **_commands("… dots  ß ss  æ ae  Æ AE  œ oe  Œ OE  ø o  Ø O  ł l  Ł L  ı i", "{}"),
}

_SYMBOLS = """
    α alpha  β beta  γ gamma  δ delta  ε varepsilon  ϵ epsilon  ζ zeta  η eta  θ theta  ϑ vartheta
    ι iota  κ kappa  λ lambda  μ mu  ν nu  ξ xi  π pi  ϖ varpi  ρ rho  ϱ varrho  σ sigma  ς varsigma
    τ tau  υ upsilon  φ varphi  ϕ phi  χ chi  ψ psi  ω omega  Γ Gamma  Δ Delta  Θ Theta  Λ Lambda
    Ξ Xi  Π Pi  Σ Sigma  Υ Upsilon  Φ Phi  Ψ Psi  Ω Omega  ℓ ell  · cdot  ⋅ cdot  × times  ÷ div
    ± pm  ∘ circ  ≤ leq  ≥ geq  ≠ neq  ≈ approx  ∈ in  ∞ infty  √ surd  ∂ partial  ‖ Vert
    → rightarrow  ← leftarrow  ↦ mapsto  ⌊ lfloor  ⌋ rfloor  ⌈ lceil  ⌉ rceil
"""
_MATH = {**_commands(_SYMBOLS), "−": "-", "°": r"^\circ", "′": "'"}
_LIKE_LATIN = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")


def escape(text: str) -> str:
    """For text mode, on one line. A character that LaTeX's own fonts lack reads as [U+4E2D]."""
    parts = []
    for script, letters in groupby(unicodedata.normalize("NFC", text), _script):
        run = "".join(letters)
        if script:
            parts.append(f"{script}{{{escape(unicodedata.normalize('NFKC', run))}}}")
        else:
            parts.append("{}".join("".join(map(_letter, piece)) for piece in _LIGATURE.split(run)))
    escaped = "".join(parts)
    return "{}" + escaped if escaped.lstrip().startswith(("[", "*")) else escaped  # after a \\


def _script(letter: str) -> str | None:
    return _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0])


def _letter(letter: str) -> str:
    letter = letter.translate(_LIKE_LATIN)
    if letter in _TEXT:
        return _TEXT[letter]
    if letter in _MATH:
        return rf"\ensuremath{{{_MATH[letter]}}}"
    if letter.isspace():
        return " "
    if letter.isascii() and letter.isprintable():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks and (base.isascii() or base in _MATH) and set(marks) <= _ACCENTS.keys():
        accented = r"\i" if base == "i" and "\u0323" not in marks else _letter(base)
        for mark in marks:
            accented = f"\\{_ACCENTS[mark]}{{{accented}}}"
        return accented
    if (plainer := unicodedata.normalize("NFKC", letter)) != letter:
        return escape(plainer)
    return f"[U+{ord(letter):04X}]"
