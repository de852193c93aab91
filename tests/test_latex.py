"""Text that is written into LaTeX stays text."""

import string
import unicodedata

import pytest
from typeset import article, needs_latex, pdflatex, printed

from rnnir.support.latex import escape


@needs_latex
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
def test_every_character_of_the_common_scripts_compiles(preamble, tmp_path):
    codes = [*range(0x500), *range(0x1E00, 0x2320), 0x4E2D, 0xD800, 0xFB01, 0x1D465, 0x1F600]
    body = "\n\n".join(escape(" ".join(map(chr, codes[n::100]))) for n in range(100))
    assert body.isascii()
    pdflatex(tmp_path / "all.tex", article(body, preamble))


@needs_latex
def test_names_print_as_they_were_typed(tmp_path):
    names = [r"\input{x}", "50%#1&$", "[a]", "*b", "a--b---c", '<"|>', "θ+αβ", "naïve", "!?"]
    rows = r"\\".join(map(escape, [*names, string.punctuation]))
    pdf = pdflatex(tmp_path / "names.tex", article(rf"\begin{{tabular}}{{l}}{rows}\end{{tabular}}"))
    lines = unicodedata.normalize("NFC", printed(pdf).replace("ı", "i")).replace(" ", "").split()
    assert lines[: len(names)] == names


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("rate_1", r"rate\_1"),
        ("x¹⁶ + y₀", r"x\textsuperscript{16} + y\textsubscript{0}"),
        ("two\n\nlines", "two  lines"),
        ("a中", "a[U+4E2D]"),
        ("µ", r"\ensuremath{\mu}"),
    ],
)
def test_escapes(text, latex):
    assert escape(text) == latex
