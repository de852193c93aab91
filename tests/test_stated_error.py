"""`rnnir eval` states its answers' absolute error, apart from the answers themselves."""

import re
from fractions import Fraction

import numpy as np
import pytest

import rnnir
from rnnir import narrow
from rnnir.cli import main


def evaluated(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["eval", *map(str, arguments)])
    printed = capsys.readouterr()
    assert not stop.value.code
    return printed.out.split(), printed.err.splitlines()[-1].removeprefix("absolute error: ")


@pytest.mark.parametrize(
    "options",
    [[], ["--steps", 40], ["--dtype", "float32"], ["--backend", "exact"], ["--tol", "1e9"]],
)
def test_the_stated_error_is_that_of_the_answers(options, capsys):
    points = ["0", "0.1", "1000/3"]
    answers, stated = evaluated(capsys, "x^6", "--domain", 0, 1000, *options, *points)
    number = np.float32 if "float32" in options else float
    values = [Fraction(y if "exact" in options else float(number(y))) for y in answers]
    error = max(abs(y - Fraction(x) ** 6) for x, y in zip(points, values, strict=True))
    assert (
        0 < error <= Fraction(re.match(r"at most (\S+) in these answers", stated)[1]) < 1.1 * error
    )


def test_among_many_points_the_error_is_called_sampled(capsys, tmp_path):
    (tmp_path / "x.txt").write_text("".join(f"{n / 3000}\n" for n in range(3000)))
    answers, stated = evaluated(capsys, "x^3", "--input", tmp_path / "x.txt")
    assert len(answers) == 3000 and "sampled at 1,000 of these points" in stated


def test_a_fit_adds_its_distance_from_the_function(capsys, tmp_path):
    net = rnnir.approximate("exp(x)", tol=1e-3)
    net.save(tmp_path / "exp.rnnir")
    stated = evaluated(capsys, tmp_path / "exp.rnnir", 0.3)[1]
    assert f"the fit is {net.fit_error:.2g} from the function" in stated


def test_imported_weights_have_no_known_error(capsys, tmp_path):
    rnnir.compile("x^2").export(tmp_path / "p.npz")
    assert evaluated(capsys, tmp_path / "p.npz", 0.5, "--steps", 30)[1].startswith("unknown")


def test_a_stack_states_its_sampled_error(capsys, tmp_path):
    net = narrow.approximate(lambda x: x / 2, length=1)
    net.save(tmp_path / "n.rnnir")
    (tmp_path / "x.json").write_text("[[[0.5]]]")
    stated = evaluated(capsys, tmp_path / "n.rnnir", "--input", tmp_path / "x.json")[1]
    assert stated.startswith(f"{net.sampled_error:.2g} ") and "sampled" in stated
