"""The command line: what it prints, where, and with which exit status."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import rnnir
from rnnir import ir, paper
from rnnir.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


def numbers(printed):
    return [float(word) for word in printed.out.split()]


def test_compile_and_compare_for_a_tolerance(run):
    out = run(
        "compile", "1 - 2x + 3x^4", "--strategy", "fold", "--tol", "1e-3", "-o", "p.rnnir"
    ).out
    assert "largest weight 1.05e+06 steps 16 " in " ".join(out.split())
    assert json.loads(run("audit", "p.rnnir", "--json").out)["largest_weight"] == 2**20
    assert 1e-9 < abs(numbers(run("eval", "p.rnnir", "0.3"))[0] - 0.4243) <= 1e-3
    assert "saved network" in run("export", "p.rnnir", "--tol", "0.1", "-o", "p.c", status=2).err
    entries = json.loads(run("compare", "1 - 2x + 3x^4", "--tol", "1e-3", "--json").out)
    assert [entry["steps"] for entry in entries["strategies"]][:2] == [17, 16]


def test_compile_then_eval(run):
    out = run("compile", "-x^2+3x^5", "--domain", "-2", "1", "-o", "p.rnnir").out
    net = rnnir.load("p.rnnir")
    facts = " ".join(out.split())
    assert facts.startswith("y = -x^2 + 3*x^5 x in [-2, 1] strategy staged")
    assert f"neurons {net.hidden_size} " in facts
    assert f"steps {net.default_steps()} " in facts
    assert f"rounding floor {net.rounding_floor():.2g} (sampled" in facts
    assert float(facts.split("error bound ")[1].split()[0]) >= net.error_bound(net.default_steps())
    printed = run("eval", "p.rnnir", "-2", "-1e-1", "1/2")
    assert numbers(printed) == pytest.approx([-100, -0.01003, -0.15625], abs=1e-11)
    assert "y = -x^2 + 3*x^5" in printed.err


def test_eval_options(run):
    Path("x.csv").write_text("x\r\n0.5\r\n-0.25\r\n")
    assert numbers(run("eval", "x^3", "--input", "x.csv")) == pytest.approx([1 / 8, -1 / 64])
    assert numbers(run("eval", "x^2", "1/8", "--strategy", "paper", "--steps", "3")) == [1 / 32]
    exact = run("eval", "x^3", "1/3", "--backend", "exact", "--tol", "1e-40").out
    assert 0 < abs(Fraction(exact) - Fraction(1, 27)) <= 1e-40
    assert numbers(run("eval", "2x", "3", "--no-domain-check")) == [6]
    several = "x*y", "--also", "x^3", "--var", "x=0:1", "--var", "y=-2:2", "0.5,-1", "1,2"
    assert numbers(run("eval", *several)) == pytest.approx([-0.5, 0.125, 2, 1])


def test_a_source_is_a_file_if_one_has_that_name(run):
    Path("x").write_text("2\n0\n-5\n")
    assert numbers(run("eval", "x", "1")) == pytest.approx([-3])
    assert numbers(run("eval", "x", "0", "--order", "highest-first")) == pytest.approx([-5])
    assert numbers(run("eval", " + ".join(["x"] * 2000), "1")) == [2000]


def test_a_doubtful_reading_is_noted(run):
    assert "note: " in run("compile", "y = 8E-05x2 - 0,001x + 1,5").err


def test_audit(run):
    record = json.loads(run("audit", "x^4 + x^3 + x^2 + x", "--strategy", "paper", "--json").out)
    assert (record["degree"], record["hidden_size"]) == (4, 42)
    sweep = json.loads(run("audit", "--sweep", "2:5", "--passes", "none", "--json").out)
    assert [entry["hidden_size"] for entry in sweep] == [20, 52, 52, 123]
    assert "do not apply" in run("audit", "--sweep", "1:2", "--strategy", "staged").out


def test_a_broken_bound_exits_with_1(run):
    wide = paper.map_input(paper.parallel(*[paper.square(1)] * 30), np.ones((30, 1)))
    paper.map_output(wide, np.ones((1, 30))).save("wide.rnnir")
    assert "BROKEN" in run("audit", "wide.rnnir", status=1).out
    assert "BROKEN" not in run("audit", "wide.rnnir", "--passes", "default").out


def test_opt_on_exported_arrays(run):
    run("export", "x^4+x^3+x^2+x", "--strategy", "paper", "--passes", "none", "-o", "p.npz")
    assert "merge-equal 45 40 5 0" in " ".join(run("opt", "p.npz", "-o", "q.rnnir").out.split())
    assert numbers(run("eval", "q.rnnir", "1", "--steps", "127")) == pytest.approx([4])
    assert "imported weights" in run("audit", "q.rnnir").out


def test_the_ir_printed_after_each_pass_parses(run):
    passes = "--passes", "merge-equal,repair-clocks"
    out = run("opt", "x^2", "--strategy", "paper", *passes, "--print-after-each").out
    graphs = [ir.parse("#" + text) for text in out.split("# after")[1:]]
    assert [len(graph.neurons) for graph in graphs] == [19, 21]


def test_export_in_another_number_type(run):
    run("compile", "x^3", "-o", "p.rnnir")
    run("export", "p.rnnir", "--dtype", "float32", "-o", "p.npz")
    assert np.load("p.npz")["A_h"].dtype == np.float32


def test_approximate(run):
    out = run("approximate", "-cos(x)", "--domain", "0", "2", "--tol", "1e-9", "-o", "c.rnnir").out
    assert "fit error" in out
    assert numbers(run("eval", "c.rnnir", "1")) == pytest.approx([-np.cos(1)], abs=1e-9)


def test_without_the_dot_program(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run("draw", "x^3", "-o", "p.dot", "--detail", "neurons")
    assert Path("p.dot").read_text().startswith("digraph")
    assert "install" in run("draw", "x^3", "-o", "p.svg", status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval x^2 3", "x = 3.0 is outside the domain [-1, 1]"),
        ("eval x^2 nan", "nan"),
        ("eval x^2 1,5", "1,5"),
        ("eval x^2", "--input"),
        ("eval x^3 0 --tol 1e-30", "rounding floor"),
        ("eval x^3 0 --steps -1", "at least 0"),
        ("eval x*y 1 --var x=0:1 --var y=0:1", "one value for each of x, y"),
        ("eval missing.rnnir 0", "cannot read missing.rnnir"),
        ("eval cut.rnnir 0", "truncated"),
        ("eval bad.npz 0 --steps 1", "mismatched shapes"),
        ("eval p.rnnir 0 --strategy paper", "--strategy does not apply"),
        ("eval p.rnnir 0 --domain 0 1", "its own domain"),
        ("compile x^2 --domain 1 -1", "reversed"),
        ("compile x*y", "--var"),
        ("compile x --var x=0", "NAME=LO:HI"),
        ("compile missing.csv", "cannot read missing.csv"),
        ("compile x^2 -o nowhere/p.rnnir", "cannot write"),
        ("compile x^2 -o p.txt", ".rnnir"),
        ("compile x^2 --stratgy paper", "--stratgy"),
        ("compile sin(x)", "approximate"),
        ("audit", "either a network"),
        ("audit --sweep 5:2", "rising order"),
        ("audit --sweep 2:99999", "limit"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(run, arguments, cause):
    rnnir.compile("x^2").save("p.rnnir")
    Path("cut.rnnir").write_bytes(Path("p.rnnir").read_bytes()[:200])
    np.savez("bad.npz", A_h=np.eye(2), A_x=np.eye(3), b_h=[0, 0], A_o=np.eye(2), b_o=[0, 0])
    printed = run(*arguments.split(), status=2)
    assert cause in printed.err
    assert not printed.out


def test_file_names_next_to_their_option(run):
    run("compile", "x", "--output", "-a.rnnir")
    run("compile", "x", "-ob.rnnir")
    assert sorted(os.listdir()) == ["-a.rnnir", "b.rnnir"]


def test_a_closed_pipe_is_not_a_broken_bound():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "rnnir", "audit", "x^2"], stdout=writer)
    os.close(writer)
    assert result.returncode not in (0, 1)


def test_a_terminal_that_lacks_a_character():
    command = [sys.executable, "-m", "rnnir", "compile", "θ^2"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output(command, env=environment).startswith(rb"y = \u03b8^2")


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rnnir", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "numpy",
        "scipy",
        "networkx",
        "llvmlite",
        "matplotlib",
        "flint",
        "torch",
        "hashlib",
        "rnnir.ir.graph",
    }


def test_progress_goes_to_a_terminal_and_not_into_a_pipe():
    pty = pytest.importorskip("pty")
    command = [sys.executable, "-m", "rnnir", "audit", "--sweep", "2:12", "--json"]
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as job:
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:  # how Linux ends a terminal
            pass
        assert len(json.load(job.stdout)) == 11
    os.close(screen)
    assert b"sweeping" in shown
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
