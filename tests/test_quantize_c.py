"""The integer C export, built by a strict compiler and run on every input."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from integer_cases import CASES, codes_of, quantized

import rnnir

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion"]
SANITIZED = ["-O1", "-fsanitize=undefined", "-fno-sanitize-recover=all"]
EVERY_INPUT = """
#include <stdio.h>
#include "p.h"
int main(void)
{
    for (int32_t x = P_MIN_CODE - 1; x <= P_MAX_CODE + 1; x++) {
        p_state state;
        int32_t late = p_start(&state, x);
        for (int t = 0; t != P_STEPS + 3; t++) late = p_step(&state);
        printf("%ld %ld\\n", (long)p_eval(x), (long)late);
    }
    return p_eval(INT32_MAX) != P_INVALID || p_eval(INT32_MIN) != P_INVALID;
}
"""


def succeed(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_same_bits(small, folder):
    small.export(folder / "p.c")
    (folder / "main.c").write_text(EVERY_INPUT)
    succeed("cc", *STRICT, *SANITIZED, "p.c", "main.c", "-o", "main", cwd=folder)
    printed = np.array(succeed("./main", cwd=folder).split(), int).reshape(-1, 2)
    wanted = [-(2**31), *small.run(codes_of(small)).tolist(), -(2**31)]
    assert printed.T.tolist() == [wanted, wanted]


@pytest.mark.parametrize("name", [n for n in CASES if n not in ("tiny", "constant", "kink")])
def test_every_input_gives_the_same_bits_under_ubsan(name, tmp_path):
    assert_same_bits(quantized(name, 16 if name == "thermocouple" else 10), tmp_path)


@pytest.mark.parametrize("width", [6, 32, 40])
def test_the_widest_and_narrowest_neurons(width, tmp_path):
    assert_same_bits(rnnir.quantize("1/3 - 2x + 3x^4", bits=8, width=width), tmp_path)


@pytest.mark.skipif(not shutil.which("avr-gcc"), reason="needs avr-gcc and avr-libc")
def test_it_fits_an_avr_with_no_floating_point_and_no_heap(tmp_path):
    quantized("thermocouple", 16).export(tmp_path / "p.c")
    (tmp_path / "main.c").write_text('#include "p.h"\nint main(void) { return !p_eval(1); }\n')
    succeed("avr-gcc", "-mmcu=atmega328p", "-Os", *STRICT, "p.c", "main.c", cwd=tmp_path)
    symbols = succeed("avr-nm", "a.out", cwd=tmp_path)
    assert "p_eval" in symbols and not re.search(r"[sd]f[23]|__fp_|alloc", symbols)


def test_names_stay_text(tmp_path):
    name = "a*/ #error /*??/\\é"
    small = rnnir.quantize([0, 1, 0, 1], {name: (0, 1)}, bits=8)
    small.export(tmp_path / "2 */ é.c".replace("/", "-"))
    succeed("cc", *STRICT, "-trigraphs", "-c", "2 *- é.c", cwd=tmp_path)
    assert "net_2_eval" in (tmp_path / "2 *- é.h").read_text()


def test_a_header_of_the_users_is_kept(tmp_path):
    for _ in range(2):
        quantized("line", 8).export(tmp_path / "p.c")
    (tmp_path / "q.h").write_text("int mine;\n")
    with pytest.raises(rnnir.InputError, match="did not write"):
        quantized("line", 8).export(tmp_path / "q.c")
    assert (tmp_path / "q.h").read_text() == "int mine;\n" and not (tmp_path / "q.c").exists()
