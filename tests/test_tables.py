"""Every row of every table is tested here, without being listed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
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


def stack(activation="relu"):
    mlp = narrow.MLP([[1.0, -0.5]], [0.25], [[2.0]], [1.0])
    return narrow.from_mlps(mlp, length=2, activation=activation)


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
    text = re.sub(r"-\s+", "-", capsys.readouterr().out)
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [("strategies", STRATEGIES), ("passes", PASSES), ("exports", FORMATS), ("narrow", ACTIVATIONS)],
)
def test_the_manual_names_every_row(page, names):
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    assert [name for name in names if name not in text] == []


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


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_holds_the_weights_and_only_them(suffix, tmp_path):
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
