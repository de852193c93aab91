"""Every row of every table is tested here."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from support import grid, values, worst_error

import rnnir
from rnnir import narrow, paper
from rnnir.backends.export.formats import FORMATS
from rnnir.cli import main
from rnnir.constructions.strategies import STRATEGIES
from rnnir.ir import Q, evaluate
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.number_types import NUMBER_TYPES
from rnnir.passes import PASSES, driver

DOCS = Path(__file__).parent.parent / "docs"
P = [1, -2, 0, 3, 0.5]
WEIGHTS = {
    "A_h": [[0.5, -0.25], [0, 0.375]],
    "A_x": [[1.5], [-2.5]],
    "b_h": [0.125, 0.75],
    "A_o": [[3.5, -4.5]],
    "b_o": [6.25],
}


def stack(activation="relu"):
    mlp = narrow.MLP([[1.0, -0.5]], [0.25], [[2.0]], [1.0])
    return narrow.from_mlps(mlp, length=2, activation=activation)


def unnamed(names, text):
    """The names that are no whole word of the text. A suffix may end a file's name."""
    words = re.findall(r"\w[\w-]*", text) + re.findall(r"\.\w+", text)
    return [name for name in names if name not in words]


def test_a_part_of_a_word_names_nothing():
    names = ["elu", "relu", "sin", ".c", "leaky-relu", ".csv"]
    assert unnamed(names, "leaky-relu, using p.csv") == names[:4]


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("compile", STRATEGIES),
        ("compile", NUMBER_TYPES),
        ("export", FORMATS),
        ("narrow", ACTIVATIONS),
    ],
)
def test_the_help_names_every_row(command, names, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert unnamed(names, re.sub(r"-\n +", "-", capsys.readouterr().out)) == []


@pytest.mark.parametrize(
    ("page", "names"),
    [("strategies", STRATEGIES), ("passes", PASSES), ("exports", FORMATS), ("narrow", ACTIVATIONS)],
)
def test_the_manual_names_every_row(page, names):
    assert unnamed(names, (DOCS / f"{page}.md").read_text(encoding="utf-8")) == []


@pytest.mark.parametrize("dtype", NUMBER_TYPES)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_computes_its_polynomial(strategy, dtype, tmp_path):
    net, x = rnnir.compile(P, (-1, 2), strategy=strategy, dtype=dtype), grid(-1, 2)
    limit = 1e4 * np.finfo(dtype).eps * 29
    assert worst_error(net, x, values(P, x), net.default_steps(), 600) < limit
    net.save(tmp_path / "p.rnnir")
    assert rnnir.load(tmp_path / "p.rnnir").graph == net.graph


@pytest.mark.parametrize("name", NUMBER_TYPES)
def test_number_types_agree_with_numpy(name):
    number, info = NUMBER_TYPES[name], np.finfo(name)
    wanted = float(info.eps), float(info.smallest_normal), float(info.max)
    assert (number.epsilon, number.least_normal, number.largest) == wanted


def onnx_arrays(path):
    onnx = pytest.importorskip("onnx")
    return {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def json_arrays(path):
    document = json.loads(path.read_text())
    return {name: np.vectorize(Fraction)(document[name]) for name in WEIGHTS}


def tex_arrays(path):
    text = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"\1/\2", path.read_text()).replace("[2pt]", "")
    found = re.findall(r"(\w+) = \\left\[\\begin\{array\}\{r+\}(.*?)\\end", text, re.DOTALL)
    return {
        name: np.vectorize(Fraction)([row.split("&") for row in body.split("\\\\")])
        for name, body in found
    }


def c_arrays(path):
    """The tables hold [A_h A_x; A_o 0] in compressed sparse rows, and [b_h; b_o]."""

    def table(name, number):
        body = re.search(rf"p_{name}\[\] = \{{(.*?)\}}", path.read_text(), re.DOTALL)[1]
        return [number(entry.strip().removesuffix("L")) for entry in body.split(",")]

    rows = table("weight", float.fromhex), table("column", int), table("start", int)
    A, b = csr_array(rows).toarray(), table("bias", float.fromhex)
    return {"A_h": A[:2, :2], "A_x": A[:2, 2:], "b_h": b[:2], "A_o": A[2:, :2], "b_o": b[2:]}


READERS = {
    ".npz": lambda path: dict(np.load(path)),
    ".safetensors": lambda path: pytest.importorskip("safetensors.numpy").load_file(path),
    ".onnx": onnx_arrays,
    ".c": c_arrays,
    ".json": json_arrays,
    ".tex": tex_arrays,
}
"""A new format needs a reader here, which shares no code with rnnir."""


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_holds_each_weight_in_its_place(suffix, tmp_path):
    pytest.importorskip(FORMATS[suffix].package)
    rnnir.from_weights(**WEIGHTS, domain=(-1, 1)).export(path := tmp_path / f"p{suffix}")
    found = READERS[suffix](path)
    for name, wanted in WEIGHTS.items():
        assert np.ravel(found[name]).tolist() == np.ravel(wanted).tolist(), name


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_reproducible_and_takes_stacks_if_it_says_so(suffix, tmp_path):
    pytest.importorskip(FORMATS[suffix].package)

    def written(net):
        net.export(path := tmp_path / f"p{suffix}")
        return path.read_bytes()

    first = written(rnnir.compile(P))
    assert first == written(rnnir.compile(P)) != written(rnnir.compile(P[:-1]))
    if FORMATS[suffix].stacks:
        assert written(stack()) != first
    else:
        with pytest.raises(rnnir.InputError, match="a deep narrow network exports to"):
            written(stack())


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_activation_runs_as_the_ir_defines_it(name):
    net, tokens = stack(name), [[Q(1, 2)], [Q(-3, 4)]]
    wanted = 2 * float(ACTIVATIONS[name].at(Q(9, 8))) + 1
    assert float(evaluate(net.graph, tokens)[-1][0]) == pytest.approx(wanted, abs=1e-5)
    for backend in ("dense", "native"):
        assert net.run([[[0.5], [-0.75]]], backend)[0, 0] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("name", PASSES)
def test_every_pass_preserves_what_it_says(name):
    entry = PASSES[name]
    single = paper.map_output(paper.powers(3), [[0, 1, 1, 0, 0, 0, 0, 0]])
    net = single if entry.applies(single.graph) else stack()
    first, later = {"any": (3, -2), "domain": (1, -1), "pulse": (1, 0)}[entry.preserves.inputs]
    length = getattr(net, "length", 32)
    tokens = [[Q(3, 4) * (later if t else first)] for t in range(length)]
    assert evaluate(net.optimize([name]).graph, tokens) == evaluate(net.graph, tokens)


def test_a_pass_that_crashes_is_named(monkeypatch):
    monkeypatch.setitem(PASSES, "merge-equal", replace(PASSES["merge-equal"], rewrite=len))
    with pytest.raises(rnnir.RnnirError, match="the pass merge-equal crashed: TypeError"):
        rnnir.compile(P)


def test_passes_that_never_settle_are_stopped(monkeypatch):
    monkeypatch.setitem(PASSES, "merge-equal", replace(PASSES["merge-equal"], rewrite=replace))
    with pytest.raises(rnnir.RnnirError, match=f"{driver.MAX_ROUNDS} rounds, merge-equal still"):
        rnnir.compile("x^2")
