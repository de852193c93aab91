"""The certified bound that comes with a network: from the commands, the report and the C header."""

import re

import numpy as np
import pytest

import rnnir
from rnnir.analysis import proving
from rnnir.certifier.certificate import rounded
from rnnir.cli import main

STEP = rnnir.Piecewise([-1, 0, 1], ["x", "1 + x"])


def certified_line(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    return re.search(r"(?m)^certified +(.*)", capsys.readouterr().out)[1]


def header(net, folder, **options):
    net.export(folder / "p.c", **options)
    return " ".join((folder / "p.h").read_text().replace("\n *", " ").split())


@pytest.fixture
def proofs(monkeypatch):
    """The questions that reach the identities."""
    asked, by_identities = [], proving.by_identities
    monkeypatch.setattr(proving, "by_identities", lambda *a: asked.append(a) or by_identities(*a))
    return asked


def test_compile_proves_the_network_that_it_writes(capsys, tmp_path):
    saved = str(tmp_path / "p.rnnir")
    line = certified_line(capsys, "compile", "x + x^3", "--strategy", "smallest", "-o", saved)
    result = rnnir.certify(rnnir.load(saved))
    terms = f"at step {result.steps} in float64, against x + x^3"
    assert line == f"{rounded(result.bound)} (proved from the weights, {terms})"


def test_approximate_proves_it_against_the_function_once(capsys, tmp_path, proofs):
    source = str(tmp_path / "p.c")
    line = certified_line(capsys, "approximate", "exp(x)", "--tol", "1e-3", "-o", source)
    assert 1e-4 < float(line.split()[0]) < 1e-3 and line.endswith("against exp(x))")
    assert line.split()[0] in (tmp_path / "p.h").read_text() and len(proofs) == 1


def test_python_pays_only_where_the_bound_is_shown(tmp_path, proofs):
    net = rnnir.compile("x^2")
    net(0.5), net.save(tmp_path / "p.rnnir"), net.export(tmp_path / "p.npz")
    assert not proofs
    bound = rounded(rnnir.certify(net, dtype="float32").bound)
    assert f"at most {bound} for every x" in header(net, tmp_path, dtype="float32")


def test_past_the_budget_they_say_so(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(proving, "QUICK_SECONDS", 0.001)
    cause = "as the proof needs more than about 0.001 s of work"
    assert certified_line(capsys, "compile", "x^3") == f"none, {cause}"
    assert f"No bound is certified from the weights, {cause}" in header(
        rnnir.compile("x^3"), tmp_path
    )
    for entry in rnnir.compare("x^3").to_dict()["strategies"]:
        assert entry["certified"] is None and cause in entry["note"]


def test_a_bound_that_is_too_loose_is_still_named():
    floats = rnnir.compile("x^2").lowered()
    result = proving.quick_certificate(floats, 1)
    assert not result and result.bound >= 1 / 16
    assert f"reach only {rounded(result.bound)}, too loose" in proving.in_brief(result)


def test_a_sliver_and_a_callables_fit_are_named(tmp_path):
    assert re.search(r"except in \[.*\], next to a jump", header(rnnir.compile(STEP), tmp_path))
    (fold,) = (entry for entry in rnnir.compare(STEP).strategies if entry.certified)
    assert "except in [" in fold.note
    blind = rnnir.approximate(np.exp, tol=1e-3)
    assert "The target is its fit, and not exp itself" in header(blind, tmp_path)


def test_the_report_proves_the_step_that_it_shows(tmp_path):
    pytest.importorskip("matplotlib")
    net = rnnir.compile("x^2")
    net.report(tmp_path / "p.html", steps=9)
    page, result = (tmp_path / "p.html").read_text(), rnnir.certify(net, steps=9)
    assert f"certified bound, float64</dt><dd>{rounded(result.bound)}<" in page
    assert result.reason in page
