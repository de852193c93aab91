"""`rnnir narrow`, run in a directory that holds the target."""

import json
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from narrow_cases import echo, mlp_outputs, random_mlps, sequences

import rnnir
from rnnir import narrow
from rnnir.cli import main
from rnnir.support import progress

TARGETS = """
import numpy as np

def total(x):
    return np.sin(np.cumsum(x, axis=1))

def backwards(x):
    return x[:, ::-1]
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_targets.py").write_text(TARGETS)
    (tmp_path / "unfinished.py").write_text("def f(:")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(line):
        with pytest.raises(SystemExit) as caught:
            main(["narrow", *line.split()])
        return caught.value.code, *capsys.readouterr()

    yield run
    sys.modules.pop("my_targets", None)


def numbered(mlps):
    return {f"{k}{t}": v for t, mlp in enumerate(mlps, 1) for k, v in vars(mlp).items()}


@pytest.mark.parametrize("target", ["my_targets:total", "./my_targets.py:total"])
def test_a_function(command, target):
    status, out, _ = command(f"{target} --length 2 --domain -0.5 1 --cell gru -o net.rnnir")
    assert status == 0
    assert "Corollary 17" in out
    x = sequences(2, 1, (-0.5, 1), count=500)
    assert np.abs(rnnir.load("net.rnnir").run(x) - np.sin(x.cumsum(1))).max() < 0.01


def test_given_bits_need_meet_no_tolerance(command):
    status, out, _ = command(
        "my_targets:total --length 2 --norm 2 --bits 2 --activation relu --json"
    )
    facts = json.loads(out)
    assert (status, facts["width"], facts["norm"]) == (0, 2, "2")
    assert 0.1 < facts["sampled_error"] < 0.3


@pytest.mark.parametrize("vector", [False, True])
def test_shallow_networks(command, vector):
    mlps = random_mlps(2, 1, 11, neurons=1, vector=vector)
    np.savez("mlps.npz", **(vars(mlps) if vector else numbered(mlps)))
    status, _, _ = command(f"mlps.npz --activation relu -o net.rnnir {'--length 11' * vector}")
    assert status == 0
    x = sequences(11, 2)
    assert np.abs(rnnir.load("net.rnnir").run(x) - mlp_outputs(mlps, "relu", x)).max() < 1e-10


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("my_targets:backwards --length 2", 'cell="brnn"'),
        ("my_targets:total", "needs --length"),
        ("my_targets:total --length 2 --norm 2 --bits 2 --tol 0.01", "best error reached"),
        ("my_targets:total --length 2 -o nowhere/net.rnnir", "no directory nowhere"),
        ("my_targets:total --length 2 -o good.npz", "must end in .rnnir"),
        ("my_targets:absent --length 2", "no attribute 'absent'"),
        ("absent:f --length 2", "No module named 'absent'"),
        ("unfinished:f --length 2", "SyntaxError"),
        ("my_targets --length 2", "module:function"),
        ("good.npz --tol 0.1", "--tol applies to a function"),
        ("absent.npz", "cannot read absent.npz"),
        ("text.npz", "not an .npz file"),
        ("gap.npz", "lacks b2"),
        ("extra.npz", "unknown array 'activation'"),
        ("bent.npz", "W2 to c2: an MLP needs"),
        ("pickled.npz", "cannot read the arrays in pickled.npz"),
    ],
)
def test_bad_input(command, tmp_path, line, message):
    good = numbered(random_mlps(1, 1, 2))
    np.savez("good.npz", **good)
    np.savez("gap.npz", **{name: array for name, array in good.items() if name != "b2"})
    np.savez("extra.npz", **good, activation="relu")
    np.savez("bent.npz", **good | {"V2": good["V2"].T})
    np.savez("pickled.npz", **good | {"c1": np.array([None])})
    (tmp_path / "text.npz").write_text("W1")
    status, out, err = command(line)
    assert (status, out) == (2, "")
    assert message in err


def test_fitting_reports_its_progress():
    done = {}

    @contextmanager
    def display(description, total):
        yield lambda units: done.update({description: done.get(description, 0) + units})

    with progress.shown_by(display):
        narrow.approximate(echo, length=2, neurons=2, tol=None)
    assert done["time 2, 2 neurons"] > 1
    assert done["fitting"] == 2
    assert done["building"] == 4


def test_a_path_means_that_very_file(command, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("signal", "my-targets"):
        (tmp_path / "sub" / f"{name}.py").write_text(TARGETS)
        assert command(f"sub/{name}.py:total --length 1")[0] == 0
    status, _, err = command("nowhere/my_targets.py:total --length 1")
    assert status == 2 and "No such file" in err


def test_a_report_of_a_stack_is_refused(tmp_path, capsys):
    narrow.from_mlps(random_mlps(1, 1, 2)).save(tmp_path / "n.rnnir")
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(tmp_path / "n.rnnir"), "-o", str(tmp_path / "r.html")])
    assert "single-layer" in capsys.readouterr().err
