"""Diagrams that answer a question: only, hide, labels and before; meanings; resets."""

import re
import warnings

import pytest
from browser import CHROMIUM, launch
from export_cases import HOSTILE
from pictures import needs_dot

import rnnir
from rnnir import narrow, paper
from rnnir.backends.diagram.scene import diagram_of
from rnnir.cli import main

PRINTED = rnnir.compile([1] * 9, strategy="paper", passes="none")
OPTIMIZED = PRINTED.optimize()


def drawn(net, **options):
    """The nodes by name, and the arrows as (source, target, flow)."""
    diagram = diagram_of(net.graph, **options)
    names = ["/".join(node.path) for node in diagram.nodes]
    arrows = {(names[a.source], names[a.target], a.flow) for a in diagram.arrows}
    return dict(zip(names, diagram.nodes, strict=True)), arrows


def titles(net, role, **options):
    return [node.title.text for node in diagram_of(net.graph, **options).nodes if node.role == role]


def test_only_draws_one_block_with_every_weight_into_it():
    nodes, arrows = drawn(PRINTED, detail="neurons", only="square4", hide="reset")
    inside = {n.name for n in PRINTED.graph.neurons if n.name.startswith("level2/square4/")}
    assert {name for name, node in nodes.items() if node.role == "neuron"} == inside
    assert {arrow for arrow in arrows if arrow[1] in inside} == {
        (source, target, "positive" if weight > 0 else "negative")
        for source, target, weight, _ in PRINTED.graph.edges
        if target in inside and source != "link1/clock/tick"
    }
    ports = {"link1/gate/pos1", "link1/gate/neg1", "link2/gate", "hold/output"}
    assert nodes.keys() - inside == ports


def test_only_opens_a_box_and_gives_a_neighbour_a_port_on_each_side():
    assert titles(PRINTED, "block", only="level2") == ["mul3", "square4", "identity"]
    ports = titles(rnnir.compile("x^3", strategy="subdivision"), "port", only="colour0")
    assert ports.count("colour1/node") == 2


def test_only_prefers_a_whole_path_and_takes_several():
    staged = rnnir.compile("x^8")
    assert drawn(staged, only="stage1")[0].keys() >= {"stage1/square1"}
    assert titles(staged, "block", only="stage1") == ["stage1/square1"]
    assert titles(PRINTED, "block", only=["level1", "link1"]) == ["level1", "link1"]


@pytest.mark.parametrize("detail", ["blocks", "neurons"])
def test_hide_leaves_out_a_kind_of_block(detail):
    net = rnnir.compile("x^4")
    assert "clock" in net.to_dot(detail=detail)
    assert not re.search("clock|timing", net.to_dot(detail=detail, hide="clock"))
    nodes, _ = drawn(net, detail=detail, hide="clock")
    assert {node.kind for node in nodes.values()} == {"", "input", "square", "hold"}


def test_a_signal_passes_through_a_hidden_block():
    _, arrows = drawn(PRINTED, depth=1, hide="gate,clock")
    assert {("level1", "level2", "signal"), ("level2", "level3", "signal")} <= arrows
    assert not any("link" in source + target for source, target, _ in arrows)


def test_a_reset_has_an_arrow_of_its_own():
    net = paper.compose(paper.square(), paper.square(), clock="printed")
    _, arrows = drawn(net, depth=1)
    assert {("link", "outer/square", "reset"), ("link", "outer/square", "signal")} <= arrows
    assert sum(flow == "reset" for *_, flow in arrows) == 1
    (reset,) = (a for a in diagram_of(net.graph, "neurons").arrows if a.flow == "reset")
    assert (reset.label, reset.box is not None) == ("−2", True)
    assert "reset" not in paper.hold(paper.square()).to_dot(detail="neurons")


@pytest.mark.parametrize(
    ("net", "outputs"),
    [
        (paper.powers(2), ["x", "x²", "x³", "x⁴"]),
        (paper.multiply(), ["x1·x2"]),
        (paper.clock(), ["y"]),
        (rnnir.compile("1 - 2x + x^3/3"), ["y = 1 − 2x + (1/3)x³"]),
        (rnnir.compile([1] * 17), ["y = 1 + x + … + x¹⁶"]),
        (rnnir.compile([1 / 3, 1 / 7, 1 / 9]), ["y"]),
        (rnnir.compile(["0*x", "-x^2"]), ["0", "−x²"]),
    ],
)
def test_outputs_say_what_they_tend_to(net, outputs):
    assert titles(net, "terminal")[len(net.variables) :] == outputs


def test_blocks_show_the_variables_names_and_keep_their_own():
    net = rnnir.compile(["x*y", "y^4"], {"x": (0, 1), "y": (-1, 2)})
    source = net.to_dot()
    shown = {text.strip() for text in re.findall(">([^<>\n]+)<", source)}
    assert {"x", "y", "xy", "y⁴", "in [−1, 2]"} <= shown
    assert not any(re.search("[xy][01]", text) for text in shown)
    assert {"input/x0", "input/x1"} <= {block.name for block in net.graph.blocks}


def test_labels_rename_inputs_outputs_boxes_and_neurons():
    labels = {"x": "u", "y": "v", "level2": "second", "square4/pos": "P", "neg": "N", "clock": "C"}
    assert titles(PRINTED, "terminal", labels=labels) == ["u", "v"]
    assert titles(PRINTED, "terminal", labels={"x": "u"})[1] == "y = 1 + u + … + u⁸"
    assert "second" in titles(PRINTED, "block", labels=labels)
    options = {"detail": "neurons", "only": "square4", "labels": labels}
    assert titles(PRINTED, "neuron", **options)[:3] == ["P", "N", "fold"]
    assert diagram_of(PRINTED.graph, labels=labels).legend.kinds["clock"].text == "C"


def test_before_greys_exactly_what_the_passes_removed():
    before = paper.hold(paper.multiply())
    net = before.optimize()
    nodes, arrows = drawn(net, detail="neurons", before=before.graph)
    old, new = ({n.name for n in each.graph.neurons} for each in (before, net))
    assert {name for name, node in nodes.items() if node.removed} == old - new != set()
    assert nodes.keys() >= new
    assert {a for a in arrows if a[2] != "removed"} == drawn(net, detail="neurons")[1]
    assert {(s, t) for s, t, *_ in before.graph.edges if s in old} <= {a[:2] for a in arrows}


def test_before_counts_the_neurons_of_each_block():
    nodes, _ = drawn(OPTIMIZED, depth=2, before=PRINTED.graph)
    assert (nodes["hold/clock"].note, nodes["hold/clock"].removed) == ("5 → 0 neurons", True)
    assert (nodes["level2/mul3"].note, nodes["level2/mul3"].removed) == ("14 → 12 neurons", False)
    assert "removed" in OPTIMIZED.to_dot(before=PRINTED)


def test_the_options_apply_to_a_deep_stack():
    net = narrow.from_mlps([narrow.MLP([[1] * n], [0], [[1]], [0]) for n in (1, 2)])
    name = net.graph.blocks[1].name
    nodes, _ = drawn(net, only=name, labels={name: "chosen"}, before=net.graph)
    assert [node.role for node in nodes.values()] == ["port", "block", "port"]
    assert nodes[name].title.text == "chosen"


def test_a_dense_neuron_view_says_so_and_names_the_options():
    with pytest.warns(UserWarning, match="too dense.*only=.*hide=") as caught:
        assert "too dense to follow" in PRINTED.to_dot(detail="neurons")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert "too dense" not in PRINTED.to_dot(detail="neurons", only="mul3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "levl2"}, "did you mean level2"),
        ({"only": 2}, "a name or a list of names"),
        ({"only": ""}, "which this network lacks"),
        ({"hide": "clocks"}, "did you mean clock"),
        ({"hide": "level1", "only": "level1"}, "no block to draw"),
        ({"labels": {"z": "Z"}}, "labels names 'z'"),
        ({"labels": {"x": 1}}, "a dict from names to texts"),
        ({"before": "p.rnnir"}, "before takes a network"),
        ({"before": paper.square()}, "this same network"),
        ({"before": rnnir.compile([1] * 9)}, "this same network"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(rnnir.InputError, match=message):
        OPTIMIZED.to_dot(**options)


def status_of(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    return stopped.value.code


@pytest.mark.filterwarnings("always:.*too dense to follow")
def test_the_command_takes_the_options(tmp_path, capsys):
    path, saved = tmp_path / "p.dot", tmp_path / "before.rnnir"
    PRINTED.save(saved)
    source = " + ".join(f"x^{n}" for n in range(9))
    command = ["draw", source, "--strategy", "paper", "-o", str(path)]
    flags = ["--only", "level2", "--only", "link1", "--hide", "reset", "--labels", "mul3=a=b"]
    options = {"only": ["level2", "link1"], "hide": "reset", "labels": {"mul3": "a=b"}}
    for before in (source, str(saved)):
        assert status_of([*command, *flags, "--before", before]) == 0
        assert path.read_text("utf-8") == OPTIMIZED.to_dot(before=PRINTED, **options)
    assert status_of([*command, "--detail", "neurons"]) == 0
    assert "--only and --hide" in capsys.readouterr().err
    assert status_of([*command, "--labels", "mul3"]) != 0
    assert "NAME=TEXT" in capsys.readouterr().err


_OVERFLOWING = """[...document.querySelectorAll('.node')].flatMap(node => {
    const frame = node.querySelector('path, polygon').getBBox();
    return [...node.querySelectorAll('text')].filter(text => {
        text.style.fontFamily = 'monospace';
        text.style.letterSpacing = '2px';
        const box = text.getBBox();
        return box.x < frame.x - 1 || box.x + box.width > frame.x + frame.width + 1;
    });
}).length"""


@needs_dot
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_labels_stay_in_their_boxes_in_a_wider_font(tmp_path):
    held, loose = tmp_path / "held.svg", tmp_path / "loose.svg"
    OPTIMIZED.draw(held, labels={"x": f"{HOSTILE}  θ--{HOSTILE}"})
    drawing = held.read_text("utf-8")
    assert drawing.count("<text") == drawing.count("textLength")
    loose.write_text(re.sub('textLength="[^"]*"', "", drawing), "utf-8")
    with launch(tmp_path / "profile") as browser:
        for path, overflows in ((held, False), (loose, True)):
            browser.open(path)
            assert bool(browser.evaluate(_OVERFLOWING)) == overflows
