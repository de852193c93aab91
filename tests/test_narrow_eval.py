"""`rnnir eval` on a deep narrow network."""

import io
import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from narrow_cases import mlp_outputs, random_mlps, sequences

from rnnir import narrow
from rnnir.cli import main

X = sequences(3, 2, count=2)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    narrow.from_mlps(random_mlps(2, 2, 3), activation="gelu").save("net.rnnir")

    def run(line):
        with pytest.raises(SystemExit) as caught:
            main(["eval", *line.split()])
        return caught.value.code, *capsys.readouterr()

    return run


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("source", ["x", "-"])
@pytest.mark.parametrize(
    "contents",
    [npy(X), npy(np.asfortranarray(X)), json.dumps(X.tolist()).encode()],
    ids=["npy", "fortran", "json"],
)
def test_a_line_for_each_sequence(command, monkeypatch, contents, source, vector):
    mlps = random_mlps(2, 2, 3, vector=vector)
    narrow.from_mlps(mlps, length=3, activation="gelu").save("net.rnnir")
    Path("x").write_bytes(contents)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(contents)))
    status, out, _ = command(f"net.rnnir --input {source}")
    wanted = mlp_outputs(mlps, "gelu", X).reshape(len(X), -1)
    assert status == 0
    np.testing.assert_allclose(np.loadtxt(io.StringIO(out)), wanted, rtol=0, atol=1e-12)


def test_exact_runs_read_decimals_and_fractions_as_written(command):
    mlp = narrow.MLP([[1, 2]], [0], [[3]], [0])
    narrow.from_mlps(mlp, length=2, activation="relu").save("relu.rnnir")
    Path("x").write_text('[[[0.1], ["1/3"]], [[-1], [0]]]')
    status, out, _ = command("relu.rnnir --input x --backend exact")
    assert (status, out) == (0, f"{3 * (Fraction(1, 10) + Fraction(2, 3))}\n0\n")


@pytest.mark.parametrize(
    ("contents", "flags", "message"),
    [
        (npy(X[0]), "", "its shape is (3, 2), and must be (batch, length, dx)"),
        (npy(X[:, :, :1]), "", "shape (batch, 3, 2), or fewer tokens"),
        (npy(X + 5), "", "outside the domain"),
        (npy(X * 1j), "", "real numbers, not complex128"),
        (npy(X.astype(object)), "", "cannot read the array"),
        (npy(X)[:-1], "", "cannot read the array"),
        (npy(X) + npy(X), "", "goes on past its array"),
        (b"[[[0, 0], [0]]]", "", "lists differ in length"),
        (b"[[[0, 0]], [[0, 0], [0, 0]]]", "", "lists differ in length"),
        (b"[[[0, true]]]", "", "truth value"),
        (b"[[[0, null]]]", "", "not a finite real number"),
        (b"[[[0, NaN]]]", "", "finite"),
        (b"[[[0, 0]", "", "not valid JSON"),
        (b"[" * 100 + b"]" * 100, "", "no array"),
        (b"0.5 0.5", "", "a .npy or JSON array"),
        (b"", "", "a .npy or JSON array"),
        (npy(X), "--steps 2", "drop --steps"),
        (npy(X), "--backend exact", "gelu has no rational values"),
        (npy(X), "--backend csr", "unknown backend"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(command, contents, flags, message):
    Path("x").write_bytes(contents)
    status, out, err = command(f"net.rnnir --input x {flags}")
    assert (status, out) == (2, "")
    assert message in " ".join(err.split())


def test_points_are_no_sequences(command):
    status, _, err = command("net.rnnir 0.5")
    assert status == 2
    assert "(batch, 3, 2)" in err
