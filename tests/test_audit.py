"""What the audit says beyond the sizes."""

import json
import re

import numpy as np
import pytest
from typeset import article, needs_latex, pdflatex, printed

import rnnir
from rnnir import InputError, ir, paper
from rnnir.analysis.audit.rate import theorem_bound
from rnnir.api import audit as auditing
from rnnir.cli import main
from rnnir.constructions.strategies import STRATEGIES

ONES = [1] * 17


def edited(net, pattern, replacement):
    text, count = re.subn(pattern, replacement, str(net.graph), count=1)
    assert count
    return rnnir.Network(ir.parse(text))


def status(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, arguments)])
    return stop.value.code


def test_only_the_holding_neurons_that_are_left_are_taken_off():
    audit = rnnir.audit(rnnir.compile("(1+x)^16", strategy="paper"))
    assert [bound.size for bound in audit.bounds] == [154, 160]
    as_printed = rnnir.audit(rnnir.compile(ONES, strategy="paper", passes="none"))
    assert [bound.size for bound in as_printed.bounds] == [197, 208]


def test_the_lower_bound():
    assert [audit.lower_bound for audit in rnnir.sweep([0, 3, 4, 15, 16])] == [0, 1, 2, 3, 4]
    assert rnnir.audit(paper.multiply()).lower_bound is None


@pytest.mark.parametrize(
    ("strategy", "meets"),
    [("paper", True), ("subdivision", True), ("staged", False), ("serial", False), ("fold", False)],
)
def test_the_rate_against_theorem_33(strategy, meets):
    net = rnnir.compile(ONES, strategy=strategy)
    (audit,) = rnnir.sweep([16], strategy)
    assert (audit.to_dict()["rate"], audit.holds) == (meets, True)
    steps = range(64, 2000)
    slower = [t for t in steps if net.error_bound(t) > 17 * 16 * 16 * 4 ** (-t / 16)]
    assert audit.first_slower_step == min(slower, default=None)
    assert theorem_bound(net.graph, 120) == pytest.approx(0.1328125)
    assert theorem_bound(net.graph, 63) is None


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_true_contracts_are_not_contradicted(strategy, dtype):
    net = rnnir.compile("1 - 2x + x^5/3", ("0.1", 2), strategy=strategy, dtype=dtype, passes="none")
    audit = rnnir.audit(net)
    assert audit.contradiction is None
    assert audit.checked_to_step > net.default_steps()


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(?m)^(output .*)$", r"\1 + 5"),
        (r"(?m)^(output .*)$", r"\1 + 1/10000000000000000000000000"),
        (r"held = held\[", "held = 999/1000*held["),
        (r"target \$0\^3", "target $0^5"),
        (r"state unbounded", "state 4"),
    ],
)
def test_an_edit_contradicts_the_contract(pattern, replacement, tmp_path, capsys):
    net = edited(rnnir.compile("x^3"), pattern, replacement)
    assert not rnnir.audit(net).holds
    net.save(tmp_path / "p.rnnir")
    assert status("audit", tmp_path / "p.rnnir") == 1
    assert re.search(r"CONTRADICTED.*at x = ", capsys.readouterr().out)


def test_a_budget_that_ends_before_the_answer_is_admitted(monkeypatch):
    monkeypatch.setattr("rnnir.analysis.audit.exact_runs.WORK", 2000)
    assert "the budget ended before the answer" in rnnir.audit(rnnir.compile("x^3")).remarks()[-1]


def test_the_floor_covers_later_steps():
    net = edited(rnnir.compile("x^3"), r"held = held\[", "held = 999/1000*held[")
    assert abs(net(0.5) - 0.125) < 1e-14
    assert net.rounding_floor() > 0.01


def test_neurons_that_never_fire_and_the_rank():
    """The second neuron is twice the first, and the third never fires on [0, 1]."""
    A_x = [[1], [2], [1], [-1]]
    net = rnnir.from_weights(np.eye(4) / 2, A_x, [0, 0, -2, 0.5], [[1] * 4], [0], domain=(0, 1))
    audit = rnnir.audit(net)
    assert (audit.never_fired, audit.state_rank) == (1, 2)
    assert "Sampled: 1 of 4 neurons never fired, and the states have rank 2." in audit.remarks()
    assert rnnir.audit(rnnir.compile(ONES, strategy="paper")).never_fired == 14


def test_a_sweep_runs_nothing_and_is_the_same_on_several_cores(monkeypatch):
    alone = rnnir.sweep(range(2, 6))
    assert {(audit.checked_to_step, audit.never_fired) for audit in alone} == {(None, None)}
    monkeypatch.setattr(auditing, "_WORTH_PROCESSES", 0)
    assert rnnir.sweep(range(2, 6)) == alone


def test_records_show_as_tables_in_a_notebook():
    graph = rnnir.compile("x^3").graph.with_attributes(strategy="<b>")
    page = rnnir.audit(rnnir.Network(graph))._repr_html_()
    assert "<td>80N+11</td><td>251</td><td>22</td>" in page
    assert "&lt;b&gt; strategy" in page
    assert "<td>3</td><td>2</td><td>52</td><td>37</td>" in rnnir.sweep([3])._repr_html_()


@needs_latex
@pytest.mark.parametrize("arguments", [["x^3"], ["--sweep", "2:4"]])
def test_latex_tables_compile(arguments, tmp_path, capsys):
    assert status("audit", *arguments, "--json") == 0
    record = json.loads(capsys.readouterr().out)
    assert status("audit", *arguments, "--latex") == 0
    text = printed(pdflatex(tmp_path / "audit.tex", article(capsys.readouterr().out)))
    for bound in (record if isinstance(record, dict) else record[-1])["bounds"]:
        assert str(bound["limit"]) in text


def test_error_bound_takes_an_array():
    net = rnnir.compile("x^2")
    bounds = net.error_bound(np.arange(6).reshape(2, 3))
    assert bounds.tolist() == [[net.error_bound(3 * i + j) for j in range(3)] for i in range(2)]
    with pytest.raises(InputError, match="whole number"):
        net.error_bound([1.5])


def test_run_is_refused_outside_what_was_assumed():
    graph = rnnir.compile("x^2", (1, 2)).graph
    pulse, inside = (rnnir.Network(graph.with_attributes(assume=a)) for a in ("pulse", "domain"))
    pulse.run([[[1.5], [0]]]), inside.run([[[1.5], [0]]]), inside.run([[[1.5], [2]]])
    for net, tokens in ((pulse, [1.5, 2]), (pulse, [3, 0]), (inside, [1.5, 3])):
        with pytest.raises(InputError, match="optimised with assume="):
            net.run(np.reshape(tokens, (1, 2, 1)))
        assert net.run(np.reshape(tokens, (1, 2, 1)), check_domain=False).shape == (1, 2, 1)
