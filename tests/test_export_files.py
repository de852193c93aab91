"""npz and safetensors, and what holds for every format."""

import json
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from export_cases import CASES, TOLERANCES, compiled, points_and_values, pulses, recurrence

import rnnir
from rnnir.analysis.describing import caveats
from rnnir.backends.export.formats import FORMATS
from rnnir.cli import main
from rnnir.ir import FileError, MissingDependencyError

PACKAGES = {suffix: row.package for suffix, row in FORMATS.items()}


def read_arrays(path):
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    return pytest.importorskip("safetensors.numpy").load_file(path)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_the_five_arrays_alone_give_the_polynomial(name, dtype, suffix, tmp_path):
    pytest.importorskip(PACKAGES[suffix])
    net, (x, values) = compiled(name, dtype), points_and_values(name, dtype)
    net.export(tmp_path / f"p{suffix}", dtype)
    arrays = read_arrays(tmp_path / f"p{suffix}")
    assert set(arrays) == {"A_h", "A_x", "b_h", "A_o", "b_o"}
    assert {array.dtype.name for array in arrays.values()} == {dtype}
    y = recurrence(arrays, pulses(x, net.default_steps(dtype)))[:, -1]
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES[dtype])


def test_the_default_number_type_is_the_networks_own(tmp_path):
    rnnir.compile("x^3", dtype="float32").export(tmp_path / "p.NPZ")
    with np.load(tmp_path / "p.NPZ") as archive:
        assert archive["A_h"].dtype == np.float32


def test_safetensors_keeps_a_transposed_array(tmp_path):
    load = pytest.importorskip("safetensors.numpy").load
    from rnnir.backends.export.safetensors import write

    transposed = np.arange(6.0).reshape(2, 3).T
    write(SimpleNamespace(arrays=lambda: {"A": transposed}, facts=dict), tmp_path / "p")
    np.testing.assert_array_equal(load((tmp_path / "p").read_bytes())["A"], transposed)


def test_safetensors_says_how_to_run_the_arrays(tmp_path):
    safetensors = pytest.importorskip("safetensors")
    compiled("paper").export(tmp_path / "p.safetensors")
    with safetensors.safe_open(tmp_path / "p.safetensors", "np") as file:
        facts = json.loads(file.metadata()["rnnir"])
    assert facts["equations"] == ["y = 1 - 2*x + 3*x^4", "x in [0.1, 1.3]"]
    assert facts["steps"] == compiled("paper").default_steps()


@pytest.mark.parametrize("suffix", PACKAGES)
def test_the_same_network_gives_the_same_bytes_on_another_day(suffix, tmp_path, monkeypatch):
    pytest.importorskip(PACKAGES[suffix])
    path = tmp_path / f"p{suffix}"
    compiled("several").export(path)
    first = path.read_bytes()
    compiled("several").save(tmp_path / "p.rnnir")
    monkeypatch.setattr("time.time", lambda: 1.9e9)
    rnnir.load(tmp_path / "p.rnnir").export(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("suffix", PACKAGES)
def test_a_failed_write_leaves_the_old_files(suffix, tmp_path, monkeypatch):
    pytest.importorskip(PACKAGES[suffix])
    compiled("line").export(tmp_path / f"p{suffix}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(FileError, match="No space left"):
        compiled("paper").export(tmp_path / f"p{suffix}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("name", "form"), [("p.onnx", "scan"), ("p.npz", "step"), ("p.c", "")])
def test_a_form_that_the_format_lacks_is_refused(name, form, tmp_path):
    with pytest.raises(rnnir.InputError, match=r"The forms are loop or step for \.onnx"):
        compiled("line").export(tmp_path / name, form=form)


def test_the_command_passes_the_form_on(tmp_path):
    onnx = pytest.importorskip("onnx")
    compiled("line").save(tmp_path / "p.rnnir")
    for source in ("3x - 1", str(tmp_path / "p.rnnir")):
        with pytest.raises(SystemExit, match="0"):
            main(["export", source, "-o", str(tmp_path / "p.onnx"), "--form", "step"])
        assert onnx.load(tmp_path / "p.onnx").graph.input[1].name == "h"


@pytest.mark.parametrize("suffix", [".safetensors", ".onnx", ".c", ".json", ".tex"])
def test_an_assumption_is_on_record(suffix, tmp_path):
    pytest.importorskip(PACKAGES[suffix])
    net = rnnir.Network(compiled("line").graph.with_attributes(assume="pulse"))
    net.export(tmp_path / f"p{suffix}")
    (caveat,) = caveats(net.graph)
    words = re.findall(r"[A-Za-z]+", (tmp_path / f"p{suffix}").read_text("latin-1"))
    assert " ".join(re.findall(r"[A-Za-z]+", caveat)) in " ".join(words)


@pytest.mark.parametrize("name", ["p.h5", "p"])
def test_an_unknown_suffix_is_refused_with_the_choices(name, tmp_path):
    with pytest.raises(rnnir.InputError, match=re.escape(".npz, .safetensors, .onnx, .c")):
        compiled("line").export(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("package", "use"),
    [
        ("onnx", lambda net, folder: net.export(folder / "p.onnx")),
        ("safetensors", lambda net, folder: net.export(folder / "p.safetensors")),
        ("torch", lambda net, folder: net.to_torch()),
        ("matplotlib", lambda net, folder: net.report(folder / "p.html")),
    ],
)
def test_a_missing_package_gets_its_install_command(package, use, tmp_path, monkeypatch):
    for module in list(sys.modules):
        if re.match(rf"{package}\.|rnnir\..*\.{package}|rnnir\.reporting", module):
            monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingDependencyError, match=f"`pip install {package}`"):
        use(compiled("line"), tmp_path)
