"""Samples of what each format version adds. They were saved once, and must open for ever."""

import math
from pathlib import Path

import pytest

import rnnir
from rnnir import InputError, ir

SAMPLES = Path(__file__).parent / "formats"


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.rnnir")), ids=lambda path: path.stem)
def test_every_sample_opens_whole_and_is_saved_in_the_newest_format(path, tmp_path):
    net, text = rnnir.load(path), path.read_text(encoding="utf-8")
    net.save(tmp_path / "again.rnnir")
    again = (tmp_path / "again.rnnir").read_text(encoding="utf-8")
    assert text.startswith(f"rnnir format {path.name[1]}\n")
    assert again.startswith("rnnir format 3\n")
    assert rnnir.load(tmp_path / "again.rnnir").graph == net.graph

    def unchanged(text):
        migrated = (
            "  error ",
            "fit ",
            "attribute fit_",
            "attribute function",
            "attribute operands",
        )
        return [line for line in text.splitlines()[1:-1] if not line.startswith(migrated)]

    assert unchanged(again) == unchanged(text)


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        ("v1-paper", [3.193970770260234e-09, 1.184709602387856e-76]),
        ("v1-staged", [7.750000000000001, 7.989600003668924e-34]),
        ("v2-assumed", [2.168404344971009e-19, 2.983336292480083e-154]),
        ("v2-pieces", [3.274180926382542e-11, 4.542801152838634e-59]),
        ("v2-serial", [1.6666666666666667, 6.938893903907228e-17]),
    ],
)
def test_older_error_laws_give_the_bounds_that_their_release_gave(name, bounds):
    assert list(rnnir.load(SAMPLES / f"{name}.rnnir").error_bound([40, 400])) == bounds


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("pieces", [-0.5, 0, 1.5], [0.5, 1, 3.25]),
        ("serial", [-1, 0.5], [-2 / 3, -1 / 24]),
        ("assumed", [-1, 0.5], [1, 1.75]),
    ],
)
def test_the_samples_still_compute_and_keep_their_contracts(name, x, y):
    net = rnnir.load(SAMPLES / f"v2-{name}.rnnir")
    assert net(x) == pytest.approx(y, abs=1e-12)
    assert rnnir.audit(net).contradiction is None
    assert (net.graph.attribute("assume") == "pulse") is (name == "assumed")


@pytest.mark.parametrize(
    ("name", "x", "y", "tolerance"),
    [
        ("fit", [-1, 0.5], [1 / math.pi, 0.125 / math.pi], 1e-4),
        ("quotient", [-1, 0.5], [1 / 3, 4 / 9], 1e-3),
        ("composition", [-1, 0.5], [1 / 8, 1 / 64], None),
    ],
)
def test_format_3_keeps_tolerances_functions_and_every_kind_of_target(name, x, y, tolerance):
    net = rnnir.load(SAMPLES / f"v3-{name}.rnnir")
    assert net.tolerance == tolerance and (net.graph.tolerance is None) is (tolerance is None)
    assert (net.default_steps() < 20) is (tolerance is not None)
    assert net(x) == pytest.approx(y, abs=tolerance or 1e-12)
    assert bool(net.graph.fit and net.graph.fit.function) is (name == "fit")
    assert rnnir.audit(net).contradiction is None


def test_the_sample_with_a_new_activation():
    z = 0.5 + 0.375 + 0.25
    y = rnnir.load(SAMPLES / "v2-gelu.rnnir").run([[[0.5], [-0.75]]])
    assert y[0, 0] == pytest.approx(z * (1 + math.erf(z / math.sqrt(2))) + 1, abs=1e-8)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("piece [0, 2]", "piece [1, 2]", "must start where"),
        ("piece [0, 2]", "piece [0, 3]", "do not tile"),
        ("  gap ", "# ", "pieces end with"),
    ],
)
def test_faults_in_pieces_are_named(old, new, cause):
    text = str(rnnir.load(SAMPLES / "v2-pieces.rnnir").graph)
    with pytest.raises(InputError, match=cause):
        ir.parse(text.replace(old, new))
