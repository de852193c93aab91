"""Past a limit, the refusal comes before the work."""

import subprocess
import sys

import numpy as np
import pytest

from rnnir.frontend import limits, read_number, read_points, read_source
from rnnir.frontend.text import expansion
from rnnir.ir import InputError

BOX = dict.fromkeys("xyzw", (0, 1))
TOO_LARGE = {
    "degree": "x^99999999",
    "nested powers": "((x+1)^999)^999",
    "degree of a product": "(x+1)^4000 (x-1)^4000",
    "huge exponent": "x^(10^9999)",
    "tower": "9^9^9^9",
    "long tower": "2" + "^2" * 5000,
    "exponent of a number": "1e999999999",
    "tiny number": "1e-999999999x",
    "hexadecimal": "0x1p999999999",
    "digits": "1" * 300_000,
    "growing coefficients": "(x+1e99)^4000",
    "all coefficients": "(x+1e-22)^4000",
    "many long numbers": "+".join(["1e99999x"] * 2500),
    "long results that wait": "+".join(["1e40000(x+1)^2000"] * 9),
    "terms": "(x+y+z+w)^1000",
    "work": "+".join(["(x+y+1)^200"] * 9),
    "brackets": "(" * 10_000 + "x" + ")" * 10_000,
    "tokens": "x+" * 130_000 + "x",
    "list": "[" + "1," * 60_000 + "1]",
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_refused_before_any_expansion(name, monkeypatch):
    monkeypatch.delattr(expansion, "fmpq_mpoly_ctx")
    with pytest.raises(InputError, match="past the limit of") as caught:
        read_source(TOO_LARGE[name], BOX)
    assert len(str(caught.value)) < 400


def test_the_degree_limit_is_exact():
    assert read_source(f"x^{limits.MAX_DEGREE}").polynomials[0].degree == limits.MAX_DEGREE
    too_long = np.ones(limits.MAX_DEGREE + 2)
    for source in (f"x^{limits.MAX_DEGREE + 1}", too_long, np.polynomial.Legendre(too_long)):
        with pytest.raises(InputError, match="degree is 4,097"):
            read_source(source)


def test_other_sources_have_limits_too():
    for attempt in [
        lambda: read_source(range(10**12)),
        lambda: read_source(["x"] * 1000),
        lambda: read_source("1", {f"x{n}": (0, 1) for n in range(1000)}),
        lambda: read_source(np.polynomial.Polynomial(np.ones(2000), domain=[1e-300, 1])),
        lambda: read_number(1 << 10**6),
    ]:
        with pytest.raises(InputError, match="past the limit of"):
            attempt()


def test_a_huge_file_is_not_read(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as stream:
        stream.truncate(limits.MAX_POINTS_BYTES + 1)
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read_source(path)
    with pytest.raises(InputError, match="limit of 128 MiB"):
        read_points(path, ["x"], exact=False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_refusals_fit_in_a_gigabyte():
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from rnnir.frontend import read_source
for text in sys.stdin:
    try:
        read_source(text, dict.fromkeys("xyzw", (0, 1)))
    except ValueError as error:
        print("past the limit" in str(error))
"""
    texts = "\n".join(TOO_LARGE.values())
    run = subprocess.run(
        [sys.executable, "-c", script], input=texts, capture_output=True, text=True
    )
    assert run.stdout.split() == ["True"] * len(TOO_LARGE), run.stderr
