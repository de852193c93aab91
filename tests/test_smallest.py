"""Choosing among the strategies: `smallest`, and `compare`."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support import chebyshev_values, grid, random_chebyshev, worst_error

import rnnir
from rnnir import InputError
from rnnir.api import compile as compiling
from rnnir.cli import main
from rnnir.constructions.strategies import STRATEGIES, row
from rnnir.ir.number_types import FLOAT64

KINK = rnnir.Piecewise([-1, 0, 1], ["-x", "x"])


@pytest.fixture
def built(monkeypatch):
    """The names of the strategies that have been built."""
    names, construct = [], compiling.construct
    monkeypatch.setattr(compiling, "construct", lambda n, p: names.append(n) or construct(n, p))
    return names


@pytest.mark.parametrize(
    ("source", "options", "tried", "winner", "size"),
    [
        ("x^2 - x", {}, "staged", "staged", 5),
        (random_chebyshev(3), {}, "staged fold", "fold", 12),
        (random_chebyshev(16), {}, "staged serial", "serial", 29),
        (random_chebyshev(16), {"max_steps": 200}, "staged fold", "fold", 31),
        (random_chebyshev(64), {"max_steps": 300}, "staged", "staged", 94),
        (random_chebyshev(3), {"max_steps": 30}, "staged fold subdivision", "subdivision", 24),
        (random_chebyshev(64), {"dtype": "float32"}, "staged serial", "staged", 94),
        ([random_chebyshev(5), "x^3"], {}, "staged fold", "fold", 21),
        ("x*y^2", {"domain": {"x": (0, 1), "y": (0, 1)}}, "staged", "staged", 34),
        (KINK, {}, "fold", "fold", 13),
    ],
)
def test_the_choice(source, options, tried, winner, size, built):
    net = rnnir.compile(source, strategy="smallest", **options)
    assert (net.strategy, net.graph.attribute("chosen_by")) == (winner, "smallest")
    assert net.hidden_size <= size
    assert net.default_steps() <= options.get("max_steps", math.inf)
    assert built == tried.split()


@settings(max_examples=10)
@given(st.dictionaries(st.integers(3, 12), st.sampled_from([1, -2, 7]), min_size=1), st.booleans())
def test_no_strategy_beats_its_least_cost(terms, centred):
    c, domain = [terms.get(n, 0) for n in range(max(terms) + 1)], (-1 if centred else 0, 1)
    problem = compiling.read_problem(c, domain, "lowest-first", FLOAT64)
    for name in STRATEGIES:
        net = rnnir.compile(c, domain, strategy=name)
        neurons, steps = row(name).least_cost(problem)
        assert net.hidden_size >= neurons
        assert net.default_steps() >= steps


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "smallest", "max_steps": 5}, "within 5 steps: staged takes 57, fold takes"),
        ({"strategy": "smallest", "max_steps": -1}, "at least 0"),
        ({"strategy": "smallest", "max_steps": 2.5}, "whole number"),
        ({"strategy": "smallest", "rescale": False}, "cannot do without rescaling"),
        ({"max_steps": 100}, "only to the strategy smallest"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        rnnir.compile("x^3 - x^2", **options)


@pytest.mark.filterwarnings("error")
def test_compare_gives_what_compile_gives():
    p, x = random_chebyshev(9), grid()
    comparison = rnnir.compare(p)
    record = comparison.to_dict()
    assert (record["lower_bound"], comparison.upper_bound) == (3, 731)
    assert [entry["strategy"] for entry in record["strategies"]] == list(STRATEGIES)
    for entry in record["strategies"]:
        net = rnnir.compile(p, strategy=entry["strategy"])
        steps, note = net.default_steps(), entry.pop("note")
        figures = net.hidden_size, net.nonzeros, steps, net.error_bound(steps), net.rounding_floor()
        assert entry.pop("largest_weight") == net.largest_weight
        certified = entry.pop("certified")
        assert (certified is None) == (net.strategy in ("subdivision", "paper"))
        assert (certified is None) == ("Certified bound: none" in (note or ""))
        assert list(entry.values())[1:] == list(figures)
        assert ("residual" in (note or "")) == (net.strategy == "fold")
        error = worst_error(net, x, chebyshev_values(p, x), steps, last=2 * steps)
        assert error <= 4 * entry["rounding_floor"]
        assert certified is None or error <= certified < 1e-10
    assert "731" in str(comparison)


@pytest.mark.filterwarnings("error")
def test_compare_says_why_a_strategy_is_no_use():
    entries = {
        e["strategy"]: e for e in rnnir.compare(random_chebyshev(41)).to_dict()["strategies"]
    }
    assert "up to degree 40" in entries["subdivision"].pop("note")
    assert set(entries["subdivision"].values()) == {"subdivision", None}
    assert "fewer than 3 good digits" in entries["paper"]["note"]

    pieces = rnnir.compare(KINK)
    assert [entry.strategy for entry in pieces.strategies if entry.hidden_size] == ["fold"]
    assert pieces.upper_bound is None


def run(arguments, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["compare", *arguments])
    return stop.value.code, *capsys.readouterr()


def test_the_command(capsys, tmp_path):
    arguments = ["-x^3 + x", "--domain", "-1", "2", "--dtype", "float32"]
    wanted = rnnir.compare("-x^3 + x", (-1, 2), dtype=np.float32)
    assert json.loads(run([*arguments, "--json"], capsys)[1]) == wanted.to_dict()
    assert run([*arguments, "--latex"], capsys)[1] == wanted.to_latex()

    pytest.importorskip("matplotlib")
    status, out, _ = run([*arguments, "--plot", str(tmp_path / "sizes.svg")], capsys)
    assert status == 0
    assert all(name in out and name in (tmp_path / "sizes.svg").read_text() for name in STRATEGIES)


@pytest.mark.parametrize(
    "arguments",
    [
        ["x^3", "--json", "--latex"],
        ["x^3", "--strategy", "fold"],
        ["x^3", "--plot", "sizes.bmp"],
        ["p.rnnir"],
        ["x^20", "--domain", "0", "1e30"],
    ],
)
def test_the_command_refuses(arguments, capsys):
    status, out, err = run(arguments, capsys)
    assert (status, out) == (2, "")
    assert "Traceback" not in err
