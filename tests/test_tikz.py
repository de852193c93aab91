"""TikZ pictures, as pdflatex prints them; and whether pictures can be read on a page."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from export_cases import one_neuron
from pictures import arrows_behind_nodes, dot_marks, needs_dot, smallest_text, tikz_marks
from support import random_chebyshev
from typeset import article, needs_latex, pdflatex, printed

import rnnir
from rnnir import narrow, paper
from rnnir.backends.diagram.dot import dot_text
from rnnir.backends.diagram.placement import tidied
from rnnir.backends.diagram.scene import diagram_of
from rnnir.constructions.strategies import STRATEGIES
from rnnir.ir import parse

pytestmark = [needs_dot, needs_latex, pytest.mark.filterwarnings("ignore:.*too dense to follow")]

AWKWARD = ["a_b", "50%", "#1", r"\end{x}", "θΩ", "$&~^"]


def source_of(net, folder, **options):
    net.draw(folder / "picture.tex", **options)
    return (folder / "picture.tex").read_text("ascii")


def picture_in(source):
    return re.search(r"\\begin{tikzpicture}.*\\end{tikzpicture}", source, re.DOTALL)[0]


def renamed(net, names):
    """The network with these names for its inputs, and a `_` in its blocks' names and kinds."""
    graph = parse(str(net.graph).replace("clock", "my_clock"))
    inputs = (type(x)(name, x.domain) for x, name in zip(graph.inputs, names, strict=False))
    return type(net)(type(graph)(tuple(inputs), graph.blocks, graph.outputs, graph.contract))


def pictures():
    several = rnnir.compile(["a*b", "c + d + f + g"], dict.fromkeys("abcdfg", (0, 1)))
    before = renamed(paper.compose(paper.square(), paper.multiply()), AWKWARD[3:])
    stack = narrow.from_mlps([narrow.MLP([[1] * n], [0], [[1]], [0]) for n in (1, 2)])
    yield renamed(several, AWKWARD), {"direction": "LR"}
    yield before.optimize(), {"before": before, "hide": "timing", "depth": 3}
    yield before.optimize(), {"before": before, "detail": "neurons", "only": "minus"}
    yield stack, {"detail": "neurons", "only": stack.graph.blocks[1].name}
    yield stack, {"hide": "legend"}
    yield (
        rnnir.from_weights(np.ones((21, 21)), np.ones((21, 1)), [0] * 21, [[1] * 21], [0]),
        {"detail": "neurons"},
    )
    yield rnnir.compile("7"), {}


def test_every_kind_of_picture_compiles_alone_and_pasted(tmp_path):
    sources = [source_of(net, tmp_path, **options) for net, options in pictures()]
    text = "".join(printed(pdflatex(tmp_path / "alone.tex", source)) for source in sources)
    body = "\n\\newpage".join(
        rf"\resizebox{{!}}{{3cm}}{{{picture_in(source)}}}" for source in sources
    )
    pasted = printed(pdflatex(tmp_path / "pasted.tex", article(body, r"\usepackage{tikz}")))
    for name in ["50%", "#1", r"\end{x}", "θ", "$&", "previous step", "removed", "too dense"]:
        assert name in text and name in pasted


@pytest.mark.parametrize("name", AWKWARD[:4])
def test_a_name_stays_text_unless_it_is_a_label(name, tmp_path):
    source = picture_in(source_of(one_neuron(name), tmp_path, labels={"y": r"$\sqrt{\alpha}$"}))
    fonts = r"\usepackage{tikz}\renewcommand\familydefault\ttdefault\renewcommand\_{\symbol{95}}"
    text = printed(pdflatex(tmp_path / "name.tex", article(source, fonts)))
    assert name in text.split() and "α" in text and "sqrt" not in text


def test_a_document_gives_its_fonts_and_overrides_styles(tmp_path):
    source_of(rnnir.compile("x^4"), tmp_path, labels={"clock": r"\rule{40cm}{1pt}"})
    preamble = r"""\usepackage{standalone,tikz}\renewcommand\familydefault\sfdefault
        \tikzset{rnnir/signal/.style={color=green}, rnnir/kind square/.style={fill=red},
            rnnir/note/.style={font=\ttfamily}}"""
    pdf = pdflatex(tmp_path / "styled.tex", article(r"\input{picture}", preamble))
    assert "Overfull" not in pdf.with_suffix(".log").read_text("latin-1")
    fonts = subprocess.check_output(["pdffonts", pdf], text=True)
    assert "CMSS10" in fonts and "CMTT8" in fonts and "CMR10" not in fonts
    drawing = subprocess.check_output(["pdftocairo", "-svg", pdf, "-"], text=True).replace(" ", "")
    assert re.search(r'stroke[=:]"?rgb\(0%,100%,0%\)', drawing)
    assert re.search(r'fill[=:]"?rgb\(100%,0%,0%\)', drawing)


def test_a_picture_past_the_limit_is_refused(tmp_path):
    with pytest.raises(rnnir.InputError, match="past TikZ's limit"):
        source_of(rnnir.compile([1] * 129, strategy="paper"), tmp_path, detail="neurons")


def assert_readable(net, folder, **options):
    source = source_of(net, folder, **options)
    assert smallest_text(pdflatex(folder / "picture.tex"), inches=7) >= 6
    net.draw(folder / "graphviz.pdf", **options)
    assert smallest_text(folder / "graphviz.pdf", inches=7) >= 6
    rendered = dot_text(tidied(diagram_of(net.graph, **options)))
    for nodes, curves in (tikz_marks(source), *map(dot_marks, [rendered, net.to_dot(**options)])):
        assert len(nodes) > 2 and len(curves) == net.to_dot(**options).count(" -> ")
        assert arrows_behind_nodes(nodes, curves) == 0


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_blocks_of_degree_16_can_be_read_at_seven_inches(strategy, tmp_path):
    assert_readable(rnnir.compile(random_chebyshev(16), strategy=strategy), tmp_path)


@pytest.mark.parametrize(
    ("net", "only"),
    [(paper.square(), None), (paper.clock(), None), (paper.powers(4).optimize(), "square8")],
)
def test_a_squarer_and_the_clock_can_be_read_at_seven_inches(net, only, tmp_path):
    assert_readable(net, tmp_path, detail="neurons", only=only)


@pytest.mark.parametrize(
    ("strategy", "only"),
    [("fold", "series"), ("subdivision", "colour0/midpoint"), ("staged", "clock/epoch")],
)
def test_a_block_of_up_to_eight_neurons_can_be_read_at_seven_inches(strategy, only, tmp_path):
    thermocouple = Path(__file__).parents[1] / "examples" / "thermocouple_j.csv"
    net = rnnir.compile(thermocouple, (-210, 760), strategy=strategy)
    source = source_of(net, tmp_path, detail="neurons", only=only)
    net.draw(tmp_path / "graphviz.pdf", detail="neurons", only=only)
    for pdf in (pdflatex(tmp_path / "picture.tex"), tmp_path / "graphviz.pdf"):
        assert smallest_text(pdf, inches=7) >= 6
    (block,) = [block for block in net.graph.blocks if block.name.endswith(only)]
    assert all(f"{{{neuron.role}}}" in source for neuron in block.neurons)
    assert arrows_behind_nodes(*tikz_marks(source)) == 0


def test_those_checks_catch_small_text_and_a_hidden_arrow(tmp_path):
    pdf = pdflatex(tmp_path / "small.tex", article(r"large {\tiny small}"))
    assert 3.9 < smallest_text(pdf, inches=7) < 4.2  # 5 points, on a page of 8.3 or 8.5 inches
    line = np.array([[-30.0, 0], [-10, 0], [10, 0], [30, 0]])
    assert arrows_behind_nodes(np.array([[10, 10, 0, 4]]), [line, line + 20]) == 1
