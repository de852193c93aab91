"""The LaTeX export, compiled by pdflatex, and its numbers read back."""

import re
from fractions import Fraction

import numpy as np
import pytest
from export_cases import CASES, compiled, one_neuron
from typeset import needs_latex, pdflatex, printed

import rnnir


def typeset(net, folder, form=None):
    net.export(folder / "p.tex", form=form)
    text = printed(pdflatex(folder / "p.tex"))
    assert "Overfull" not in (folder / "p.log").read_text("latin-1")
    return text


def as_python(formula):
    """A formula of the export as an expression in Fractions, h and x."""
    for pattern, replacement in [
        (r"\\allowbreak|\s", ""),
        (r"\\frac\{(.*?)\}\{(.*?)\}(?!\})", r"((\1)/(\2))"),
        (r"\\cdot|\\,", "*"),
        (r"\^", "**"),
        (r"([hx])(?:_\{([0-9]+)\})?\[t(?:-1)?\]", r"\1.get(0+0\2.0)"),
        (r"(?<![0-9.])([0-9]+)(?![0-9.])", r"Fraction(\1)"),
    ]:
        formula = re.sub(pattern, replacement, formula)
    return formula.replace("{", "(").replace("}", ")")


def value(formula, **names):
    return eval(as_python(formula), {"Fraction": Fraction, **names})


@needs_latex
@pytest.mark.parametrize("name", CASES)
def test_every_network_fits_the_page(name, tmp_path):
    net = compiled(name)
    assert f"read y at step {net.default_steps()}" in " ".join(typeset(net, tmp_path).split())


@needs_latex
@pytest.mark.parametrize("form", ["matrices", "equations"])
def test_names_stay_text(form, tmp_path):
    text = typeset(one_neuron(r"a_b 5% #1 \relax θ $&{"), tmp_path, form)
    assert re.search(r"is a.b 5% #1 \\relax θ \$&\{", text)


def test_small_matrices_hold_the_exact_weights(tmp_path):
    A_h = [[Fraction(-1, 3), 2**200], [Fraction(5, 2**60), 10**20]]
    rnnir.from_weights(A_h, [[1], [0]], [0, 0], [[1, 1]], [0]).export(tmp_path / "p.tex")
    body = re.search(r"A_h = .*?\{rr\}(.*?)\\end", (tmp_path / "p.tex").read_text(), re.S)[1]
    assert [[value(entry) for entry in row.split("&")] for row in body.split(r"\\[2pt]")] == A_h


@pytest.mark.parametrize("name", ["staged", "subdivision", "fold"])
def test_the_equations_alone_give_the_networks_exact_output(name, tmp_path):
    net, x = compiled(name), Fraction(2, 7)
    net.export(tmp_path / "p.tex", form="equations")
    text = (tmp_path / "p.tex").read_text()
    rules = re.findall(r"\\operatorname\{ReLU\}(\(.*?\))\$", text, re.S)
    h = dict.fromkeys(range(1, net.hidden_size + 1), 0)
    for t in range(25):
        h = {i: max(value(rule, h=h, x={0: x * (t == 0)}), 0) for i, rule in enumerate(rules, 1)}
    assert value(re.search(r"\$y\[t\] =(.*?)\$", text, re.S)[1], h=h) == net(x, 24, backend="exact")


@needs_latex
def test_long_numbers_and_long_rows_break_across_lines(tmp_path):
    A_o = np.random.default_rng(0).normal(size=(1, 200))
    net = rnnir.from_weights(
        np.eye(200), np.ones((200, 1)), np.zeros(200), A_o, [Fraction(3**400, 7)]
    )
    assert str(3**400) in "".join(typeset(net, tmp_path).split())


def test_the_target_is_written_as_mathematics(tmp_path):
    compiled("pieces").export(tmp_path / "p.tex")
    assert r"$y \approx 1 + x^{2}$ on $[\frac{1}{10}, 2]$" in (tmp_path / "p.tex").read_text()
    rnnir.compile([1e-7, 0.1]).export(tmp_path / "p.tex")
    assert r"$y \approx 1 \cdot 10^{-7} + 0.1\,x$" in (tmp_path / "p.tex").read_text()


def test_what_cannot_be_typeset_is_refused(tmp_path):
    with pytest.raises(rnnir.InputError, match="do not fit a page"):
        compiled("staged").export(tmp_path / "p.tex", form="matrices")
    dense = rnnir.from_weights(np.ones((224, 224)), np.ones((224, 1)), [0] * 224, [[1] * 224], [0])
    with pytest.raises(rnnir.InputError, match="past the limit of 50,000"):
        dense.export(tmp_path / "p.tex")
