"""The C export, built by a strict compiler and run."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest
from export_cases import (
    CASES,
    HOSTILE,
    TOLERANCES,
    compiled,
    one_neuron,
    points_and_values,
    random_weights,
    recurrence,
)
from hypothesis import given, settings
from numpy.polynomial import Polynomial

import rnnir
from rnnir.cli import main
from rnnir.ir import FileError

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
needs_avr = pytest.mark.skipif(not shutil.which("avr-gcc"), reason="needs avr-gcc and avr-libc")

STRICT = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-O2"]
REALS = {"float64": ctypes.c_double, "float32": ctypes.c_float}


def build(*arguments):
    result = subprocess.run([*STRICT, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def library(net, folder, dtype=None, name="p"):
    net.export(folder / f"{name}.c", dtype)
    build("-shared", "-fPIC", folder / f"{name}.c", "-o", folder / "p.so")
    return ctypes.CDLL(folder / "p.so")


def evaluate(function, x, dtype="float64"):
    function.argtypes, function.restype = [REALS[dtype]], REALS[dtype]
    return np.array([function(value) for value in x])


def state_for(net):
    """Room for a state, full of rubbish that the C code must not rely on."""
    return np.full(2 * net.hidden_size + len(net.variables) + 1, np.nan)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_run_gives_the_polynomial(name, dtype, tmp_path):
    net, (x, values) = compiled(name, dtype), points_and_values(name, dtype)
    run, steps = library(net, tmp_path, dtype).p_run, ctypes.c_ulong(net.default_steps(dtype))
    y, state = np.empty(values.shape, dtype), state_for(net)
    for point, result in zip(np.ascontiguousarray(x), y, strict=True):
        run(state.ctypes, point.ctypes, steps, result.ctypes)
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_eval_reaches_both_ends_of_the_domain_and_is_nan_beyond(dtype, tmp_path):
    p_eval = library(compiled("paper"), tmp_path, dtype).p_eval
    y = evaluate(p_eval, [0.1, 1.3, 0.0999, 1.3001, np.nan, np.inf], dtype)
    np.testing.assert_allclose(y, [0.8003, 6.9683, *[np.nan] * 4], atol=TOLERANCES[dtype])


@pytest.mark.parametrize("strategy", ["staged", "paper"])
def test_degree_256(strategy, tmp_path):
    polynomial = Polynomial(np.random.default_rng(1).uniform(-1, 1, 257))
    p_eval = library(rnnir.compile(polynomial, strategy=strategy), tmp_path).p_eval
    x = np.linspace(-1, 1, 21)
    np.testing.assert_allclose(evaluate(p_eval, x), polynomial(x), rtol=0, atol=2e-11)


@settings(max_examples=10)
@given(random_weights())
def test_steps_follow_the_recurrence_for_any_weights(tmp_path_factory, arrays):
    net = rnnir.from_weights(**arrays)
    code, state = library(net, tmp_path_factory.mktemp("c")), state_for(net)
    tokens = np.random.default_rng(0).normal(size=(6, len(net.variables)))
    y = np.empty((6, len(arrays["b_o"])))
    code.p_init(state.ctypes)
    for token, result in zip(tokens, y, strict=True):
        code.p_step(state.ctypes, token.ctypes, result.ctypes)
    np.testing.assert_allclose(y, recurrence(arrays, tokens[None])[0], atol=1e-12)
    assert not hasattr(code, "p_eval")


def test_more_weights_than_a_short_index_can_count(tmp_path):
    m, generator = 260, np.random.default_rng(0)
    shapes = {"A_h": (m, m), "A_x": (m, 1), "b_h": (m,), "A_o": (1, m), "b_o": (1,)}
    arrays = {name: generator.choice([-0.125, 0.125], shape) for name, shape in shapes.items()}
    net, x, y = rnnir.from_weights(**arrays), np.ones(1), np.empty(1)
    state = state_for(net)
    library(net, tmp_path).p_run(state.ctypes, x.ctypes, ctypes.c_ulong(1), y.ctypes)
    assert y.item() == recurrence(arrays, np.array([[[1], [0]]]))[0, 1].item()


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_constants_come_back_bit_for_bit(dtype, tmp_path):
    info = np.finfo(dtype)
    biases = np.array([0.1, -1 / 3, 1024, 0, info.max, info.smallest_normal, 1 + info.eps], dtype)
    net = rnnir.from_weights([[0]], [[0]], [0], np.zeros((len(biases), 1)), biases)
    state, x, y = state_for(net), np.zeros(1, dtype), np.empty_like(biases)
    library(net, tmp_path, dtype).p_run(state.ctypes, x.ctypes, ctypes.c_ulong(0), y.ctypes)
    assert y.tobytes() == biases.tobytes()


def test_two_networks_link_into_one_program_through_their_headers(tmp_path):
    compiled("line").export(tmp_path / "line.c")
    one_neuron().export(tmp_path / "2 cell.c")
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        #include "line.h"
        #include "2 cell.h"
        int main(void) {
            const double x[] = {2, 0, -3};
            double y[NET_2_CELL_OUTPUTS];
            net_2_cell_state state;
            net_2_cell_init(&state);
            for (int t = 0; t < 3; t++) {
                net_2_cell_step(&state, &x[t], y);
                printf("%g ", y[0]);
            }
            return printf("%g", line_eval(0.5)) < 0;
        }
    """)
    build(*tmp_path.glob("*.c"), "-o", tmp_path / "main")
    assert subprocess.check_output([tmp_path / "main"], text=True) == "2.25 1.375 0 0.5"


@pytest.mark.parametrize("label", [HOSTILE, "*/ int x; /*", "a??/\n#error", "*\\\n/ θ\0\r/"])
def test_names_stay_text(label, tmp_path):
    code = library(one_neuron(label), tmp_path, name=HOSTILE)
    assert hasattr(code, "b_a_b_step")
    build("-fsyntax-only", "-xc", tmp_path / f"{HOSTILE}.h")
    header = (tmp_path / f"{HOSTILE}.h").read_text("ascii")
    assert header.startswith("/*\n") and " in [-3, 3]\n */\n#ifndef" in header


@pytest.mark.parametrize("name", ["math", "stdint", "Float", "stdio", "features"])
def test_a_header_that_would_hide_the_systems_is_refused(name, tmp_path):
    with pytest.raises(rnnir.InputError, match=f"would hide the system's <{name.lower()}.h>"):
        compiled("line").export(tmp_path / f"{name}.c")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", ["staged", "constant"])
def test_the_header_counts_the_bytes(name, dtype, tmp_path):
    compiled(name, dtype).export(tmp_path / "p.c", dtype)
    tables = ("start", "column", "weight", "bias", "lower", "upper")
    total = " + ".join(f"sizeof p_{table}" for table in tables)
    (tmp_path / "sizes.c").write_text(f"""
        #include "p.c"
        typedef char tables[P_TABLE_BYTES == {total} ? 1 : -1];
        typedef char state[P_STATE_BYTES == sizeof(p_state) ? 1 : -1];
    """)
    build("-fsyntax-only", tmp_path / "sizes.c")


def for_avr(folder, *options):
    command = ["avr-gcc", "-mmcu=atmega328p", "-std=gnu99", "-Os", "-Wall", "-Werror", *options]
    return subprocess.run([*command, "-c", "p.c"], cwd=folder, capture_output=True, text=True)


@needs_avr
def test_a_short_double_is_a_compile_error(tmp_path):
    rnnir.compile("(x-1000000)^2", (1000000, 1000001)).export(tmp_path / "p.c")
    result = for_avr(tmp_path)
    assert result.returncode and "needs a double of 64 bits" in result.stderr


@needs_avr
def test_the_qualifier_takes_the_tables_out_of_an_avrs_ram(tmp_path):
    def bytes_in_ram(*options):
        assert for_avr(tmp_path, *options).returncode == 0
        sections = subprocess.check_output(["avr-size", "-A", tmp_path / "p.o"], text=True)
        return sum(map(int, re.findall(r"^\.(?:rodata|data|bss)\S* +([0-9]+)", sections, re.M)))

    compiled("staged").export(tmp_path / "p.c", "float32")
    assert bytes_in_ram() > 1000
    assert bytes_in_ram("-DP_TABLE_QUALIFIER=__flash") <= 4
    refused = for_avr(tmp_path, "-w", "-DP_TABLE_QUALIFIER=__attribute__((progmem))")
    assert refused.returncode and "use __flash, not PROGMEM" in refused.stderr


def test_the_old_source_stays_when_the_header_cannot_be_written(tmp_path):
    (tmp_path / "p.c").write_text("old")
    (tmp_path / "p.h").mkdir()
    with pytest.raises(FileError, match=r"p\.h"):
        compiled("line").export(tmp_path / "p.c")
    assert (tmp_path / "p.c").read_text() == "old"


@pytest.mark.parametrize(
    "header",
    [b"int read_sensor(void);\n", b"/* Wraps code written by rnnir. */\n", b"\xff\xfe/\0*\0"],
)
def test_a_header_of_the_users_is_never_replaced(header, tmp_path):
    (tmp_path / "sensor.h").write_bytes(header)
    with pytest.raises(rnnir.InputError, match=r"sensor\.c would also replace .*sensor\.h"):
        compiled("line").export(tmp_path / "sensor.c")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [header]


def test_quantize_refuses_a_users_header_before_it_reads_the_polynomial(tmp_path, capsys):
    (tmp_path / "sensor.h").write_text("int mine;")
    with pytest.raises(SystemExit):
        main(["quantize", "x^^2", "-o", str(tmp_path / "sensor.c")])
    assert "would also replace" in capsys.readouterr().err
    with pytest.raises(rnnir.InputError, match="would also replace"):
        rnnir.quantize("x", bits=8).export(tmp_path / "sensor.c")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["int mine;"]


def test_rnnirs_own_header_is_replaced_unless_it_was_edited(tmp_path, capsys):
    source, header = tmp_path / "p.c", tmp_path / "p.h"
    with pytest.raises(SystemExit, match="0"):
        main(["export", "x^2", "-o", str(source)])
    assert "p.c and " in (told := "".join(capsys.readouterr())) and "p.h" in told
    text = header.read_bytes()
    without_checksum = text[: text.rindex(b"/*")]
    for old in (without_checksum, text, b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")):
        header.write_bytes(old)
        one_neuron().export(source)
        assert "x in [-3, 3]" in header.read_text()
    text = header.read_bytes()
    for edited in (
        text + b"int mine;\n",
        text.replace(b"#endif", b"int mine;\n#endif"),
        text[: text.rindex(b"/*")] + b"int mine;\n",
    ):
        header.write_bytes(edited)
        with pytest.raises(rnnir.InputError, match="edited"):
            one_neuron().export(source)
        assert header.read_bytes() == edited


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [
        ("-fsingle-precision-constant", "right"),
        ("-O3 -march=native -ffp-contract=fast", "right"),
        ("-freciprocal-math -fno-signed-zeros -fno-trapping-math", "right"),
        ("-mfpmath=387 -fexcess-precision=fast", "right"),
        ("-mfpmath=387 -mpc32", "nan"),
        ("-ffast-math", "refused"),
        ("-Ofast -fno-finite-math-only", "refused"),
        ("-funsafe-math-optimizations", "refused"),
        ("-ffinite-math-only", "refused"),
    ],
)
def test_no_compiler_flag_gives_a_wrong_number(flags, outcome, tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    command = ["cc", "-O2", *flags.split(), "-o", "main"]
    if subprocess.run([*command, "empty.c"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this compiler lacks the flag")
    compiled("fold").export(tmp_path / "p.c")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "p.h"
        int main(void) { return printf("%a", p_eval(0.75)) < 0; }
    """)
    result = subprocess.run([*command, "main.c", "p.c"], cwd=tmp_path, capture_output=True)
    if outcome == "refused":
        assert result.returncode and b"checks for NaN" in result.stderr
    else:
        y = float.fromhex(subprocess.check_output([tmp_path / "main"], text=True))
        wanted = 0.75**5 - 0.25 if outcome == "right" else np.nan
        np.testing.assert_allclose(y, wanted, rtol=0, atol=1e-14)
