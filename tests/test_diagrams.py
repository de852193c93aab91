"""Diagrams, as Graphviz itself reads and lays them out."""

import base64
import html
import itertools
import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from export_cases import CASES, HOSTILE, compiled, one_neuron, random_weights
from hypothesis import given, settings
from pictures import needs_dot

import rnnir
from rnnir import narrow
from rnnir.backends.diagram.folding import fold
from rnnir.backends.diagram.palette import NEGATIVE, POSITIVE, RESET, kind_colours
from rnnir.backends.diagram.scene import diagram_of
from rnnir.ir import Builder, Input, MissingDependencyError

pytestmark = pytest.mark.filterwarnings("ignore:.*too dense to follow")

A4_POINTS = np.array([595, 842])


def graphviz(source, output):
    result = subprocess.run(["dot", f"-T{output}"], input=source.encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def texts(source):
    drawing = ElementTree.fromstring(graphviz(source, "svg"))
    return [element.text for element in drawing.iterfind(".//{*}text")]


def page_size(source):
    return np.array(json.loads(graphviz(source, "json"))["bb"].split(",")[2:], float)


def arrows_of(graph, depth=None):
    diagram = diagram_of(graph, depth=depth)
    names = ["/".join(node.path) for node in diagram.nodes]
    return {(names[a.source], names[a.target]): a.flow for a in diagram.arrows}


def chain_of(names):
    """One neuron for each name, each reading the one before."""
    builder = Builder([Input("x")])
    (value,) = builder.inputs
    for name in names:
        (unit,) = builder.block(name, "cell", "h")
        unit.update(value)
        value = unit
    return builder.finish([value])


def paper(degree, passes="default"):
    return rnnir.compile([1] * (degree + 1), strategy="paper", passes=passes)


@needs_dot
@pytest.mark.parametrize("passes", ["none", "default"])
def test_the_papers_degree_16_fits_a_page_unscaled_and_names_every_power(passes):
    source = paper(16, passes).to_dot()
    assert (page_size(source) < A4_POINTS).all()
    powers = {f"{'mul' if n % 2 else 'square'}{n}" for n in range(2, 17)}
    assert powers | {"gate", "clock", "identity", "reset"} <= set(texts(source))


@needs_dot
def test_six_thousand_neurons_fold_onto_a_page():
    net = paper(512, "none")
    assert net.hidden_size > 6000
    assert (page_size(net.to_dot()) < A4_POINTS).all()


@needs_dot
@pytest.mark.parametrize("name", CASES)
def test_graphviz_lays_out_every_view_without_a_warning(name):
    net = compiled(name)
    for detail, depth, direction in [
        ("blocks", None, "TB"),
        ("blocks", 1, "LR"),
        ("blocks", 9, "BT"),
        ("neurons", 1, "LR"),
        ("neurons", None, "TB"),
    ]:
        assert net.variables[0] in texts(
            net.to_dot(detail=detail, depth=depth, direction=direction)
        )


@needs_dot
@settings(max_examples=15)
@given(random_weights())
def test_the_neuron_view_has_an_arrow_of_the_right_sign_for_each_weight(arrays):
    layout = json.loads(graphviz(rnnir.from_weights(**arrays).to_dot(detail="neurons"), "json"))
    index = {n["_gvid"]: int(n["name"][1:]) for n in layout["objects"] if n["name"][0] == "n"}
    drawn = np.zeros((len(index), len(index)))
    for edge in layout.get("edges", []):
        drawn[index[edge["head"]], index[edge["tail"]]] += 1 if edge["color"] == POSITIVE else -1
    (m, d), weights = arrays["A_x"].shape, np.zeros_like(drawn)
    weights[d : d + m, : d + m] = np.hstack([arrays["A_x"], arrays["A_h"]])
    weights[d + m :, d : d + m] = arrays["A_o"]
    np.testing.assert_array_equal(drawn, np.sign(weights))


@needs_dot
def test_a_crowded_neuron_view_keeps_every_neuron_in_its_box():
    net = paper(16)
    objects = json.loads(graphviz(net.to_dot(detail="neurons"), "json"))["objects"]
    (box,) = (entry for entry in objects if entry.get("label") == "level4")
    inside = {objects[index]["tooltip"].partition(":")[0] for index in box["nodes"]}
    assert inside == {n.name for n in net.graph.neurons if n.name.startswith("level4/")}


def test_arrows_tell_signals_from_shortcuts_and_timing():
    arrows = arrows_of(paper(4, "none").graph, depth=2)
    assert arrows["level1/square2", "link1/gate"] == "signal"
    assert arrows["level1/square2", "hold/output"] == "shortcut"
    assert arrows["link1/clock", "level2/mul3"] == "reset"
    assert arrows["link1/clock", "link1/gate"] == "timing"
    assert ("x", "level2/mul3") not in arrows


def test_shortcuts_in_words_say_what_the_arrows_would():
    graph = compiled("staged").graph
    sources = [a for (a, b), flow in arrows_of(graph, 1).items() if b == "output/y0"]
    assert sources == ["clock", "input/x0", "stage1/square1", "stage2", "stage3", "stage4"]
    (output,) = (node for node in diagram_of(graph).nodes if node.path[0] == "output")
    assert [line.text for line in output.footer] == ["also reads input, stage1…3"]
    assert arrows_of(graph)["stage4", "output/y0"] == "signal"


@pytest.mark.parametrize("depth", [None, 1, 2, 3])
def test_folding_loses_and_repeats_no_block(depth):
    graph = paper(40, "none").graph
    tiles = [tile for part in fold(graph, depth) for tile in part.contents(10) or [part]]
    folded = [block.name for tile in tiles for block in tile.blocks]
    assert sorted(folded) == sorted(block.name for block in graph.blocks)


def test_repeats_fold_only_when_they_are_many():
    def words(count):
        names = ["first", *(f"layer{number}" for number in range(1, count + 1)), "last"]
        return ["/".join(part.words) for part in fold(chain_of(names))]

    assert words(2) == ["first", "layer1", "layer2", "last"]
    assert words(5000) == ["first", "layer1…5000", "last"]


@needs_dot
def test_odd_hierarchies_draw():
    deep = "/".join(["a"] * 2000)
    net = rnnir.Network(chain_of(["a", "a/h1", f"{deep}/b", f"{deep}/c", "a1", "a2/b"]))
    for options in ({}, {"depth": 1}, {"depth": 5000}, {"detail": "neurons"}):
        assert "y" in texts(net.to_dot(**options))


@needs_dot
def test_a_deep_stack_folds_its_layers():
    def mlp(time):
        return narrow.MLP(np.full((20, time), 0.1), np.zeros(20), np.ones((1, 20)), np.zeros(1))

    net = narrow.from_mlps([mlp(time) for time in range(1, 13)])
    assert net.depth > 1000
    assert (page_size(net.to_dot()) < A4_POINTS / [1, 2]).all()
    assert {"time1…12", "neuron1…20"} <= {text.strip() for text in texts(net.to_dot())}


def test_many_inputs_are_one_node_and_outputs_avoid_the_inputs_names():
    wide = rnnir.from_weights([[0]], np.ones((1, 784)), [0], [[1]], [0])
    assert set(arrows_of(wide.graph)) == {("x1 … x784", "imported"), ("imported", "y")}
    assert set(arrows_of(one_neuron("y").graph)) == {("y", "imported"), ("imported", "out_y")}


@needs_dot
@pytest.mark.parametrize("detail", ["blocks", "neurons"])
@pytest.mark.parametrize("label", [HOSTILE, "<b>x</b>", r"\N\l&amp;", '\\"', "θ{a|b}"])
def test_a_variables_name_stays_text(label, detail):
    assert label in texts(one_neuron(label).to_dot(detail=detail))


@needs_dot
@pytest.mark.parametrize(
    ("suffix", "start"),
    [("dot", b"digraph"), ("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")],
)
def test_the_suffix_chooses_the_format(suffix, start, tmp_path):
    compiled("line").draw(tmp_path / f"{HOSTILE}.{suffix}")
    assert (tmp_path / f"{HOSTILE}.{suffix}").read_bytes().startswith(start)


def test_without_dot_text_still_works_and_pictures_say_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    net, picture = compiled("paper"), tmp_path / "p.svg"
    net.draw(tmp_path / "p.dot")
    assert (tmp_path / "p.dot").read_text("utf-8") == net.to_dot()
    picture.write_text("old")
    with pytest.raises(MissingDependencyError, match="install graphviz"):
        net.draw(picture)
    assert picture.read_text() == "old"
    assert "y = 1 - 2*x + 3*x^4" in net._repr_html_()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("p.jpg", {}, "choose from .dot, .svg"),
        ("p.dot", {"detail": "all"}, "choose from blocks, neurons"),
        ("p.dot", {"direction": "up"}, "choose from LR, TB"),
        ("p.dot", {"depth": 0}, "at least 1"),
    ],
)
def test_bad_options_are_refused(name, options, message, tmp_path):
    with pytest.raises(rnnir.InputError, match=message):
        compiled("line").draw(tmp_path / name, **options)


def test_a_picture_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rnnir.backends.diagram.rendering.MAX_RENDERED_LINES", 100)
    with pytest.raises(rnnir.InputError, match="draw its blocks"):
        compiled("staged").draw(tmp_path / "p.svg", detail="neurons")


@needs_dot
def test_a_notebook_shows_the_summary_and_the_diagram():
    net = one_neuron(HOSTILE)
    page = net._repr_html_()
    assert html.escape(str(net)) in page and "<b>" not in page
    drawing = ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]*)', page)[1]))
    assert HOSTILE in [element.text for element in drawing.iterfind(".//{*}text")]


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protan": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.052]],
    "deutan": [[0.3673, 0.8606, -0.228], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    "tritan": [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
}


def least_difference(colours, vision):
    """The least CIE76 distance between two of the colours. About 2 is just noticeable."""
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    seen = np.clip(linear @ np.transpose(VISION[vision]), 0, 1)
    x, y, z = np.cbrt(seen @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    return min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2))


@pytest.mark.parametrize("vision", VISION)
def test_colour_blind_readers_can_tell_the_colours_apart(vision):
    for net in (paper(8, "none"), compiled("staged"), compiled("subdivision")):
        colours = kind_colours(block.kind for block in net.graph.blocks)
        assert least_difference(colours.values(), vision) > 10
    assert least_difference(kind_colours("abcdefg").values(), vision) > 10
    assert least_difference([POSITIVE, NEGATIVE, RESET], vision) > 10


def test_that_check_catches_red_beside_green():
    assert least_difference(["#D62728", "#2CA02C"], "deutan") < 10
