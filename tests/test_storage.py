"""`.rnnir` and `.npz` files."""

import contextlib
import errno
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rnnir
from rnnir import InputError

SAMPLES = Path(__file__).parent / "formats"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "p.rnnir"
    net = rnnir.compile("x^3 - x/3", ("0.1", 2), strategy="paper")
    net.save(path)
    net.export(path.with_suffix(".npz"))
    return net, path


def test_a_saved_network_comes_back_whole(saved, tmp_path):
    net, path = saved
    loaded = rnnir.load(path)
    assert (loaded.graph, loaded.pass_records) == (net.graph, net.pass_records)
    rnnir.compile("x^3 - x/3", ("0.1", 2), strategy="paper").save(tmp_path / "again.rnnir")
    assert (tmp_path / "again.rnnir").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "size", "steps", "x", "y"),
    [
        ("v1-paper", 37, 63, 1.5, 2.875),
        ("v1-staged", 29, 59, [0.5, 2], [2, 0.25]),
    ],
)
def test_files_of_every_format_version_still_open(name, size, steps, x, y):
    net = rnnir.load(SAMPLES / f"{name}.rnnir")
    assert (net.hidden_size, net.pass_records[-1].after) == (size, size)
    assert net.steps_for(1e-12) == steps
    assert net(x) == pytest.approx(y, abs=1e-13)


def test_a_narrow_network_of_format_1_still_opens():
    net = rnnir.load(SAMPLES / "v1-narrow.rnnir")
    assert (net.cell, net.length) == ("gru", 2)
    wanted = [2 * np.tanh(0.5) + 1, 3 * np.tanh(0.5 + 0.25 + 0.25)]
    assert net.run([[[0.5], [-0.25]]]).ravel() == pytest.approx(wanted, abs=1e-10)


def test_windows_line_ends_and_a_byte_order_mark(saved, tmp_path):
    net, path = saved
    (tmp_path / "p.rnnir").write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert rnnir.load(tmp_path / "p.rnnir").graph == net.graph


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-10], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data.replace(b"format 3", b"format 9"), "version 9, which is newer"),
        (lambda data: data.replace(b"1/2*", b"1/3*", 1), "damaged"),
        (lambda data: b"1, 2, 3\n", "not a .rnnir file"),
    ],
)
def test_bad_files(saved, tmp_path, change, cause):
    (tmp_path / "bad.rnnir").write_bytes(change(saved[1].read_bytes()))
    with pytest.raises(InputError, match=cause):
        rnnir.load(tmp_path / "bad.rnnir")


@settings(max_examples=300)
@given(
    st.sampled_from([".rnnir", ".npz"]), st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4)
)
def test_a_damaged_file_is_refused_or_read_right(saved, suffix, place, patch, cut):
    net, path = saved
    data = path.with_suffix(suffix).read_bytes()
    start = int(place * len(data))
    damaged = path.with_name("damaged" + suffix)
    damaged.write_bytes(data[:start] + patch + data[start + cut :])
    with contextlib.suppress(InputError):
        assert np.array_equal(rnnir.load(damaged).to_dense().A_h, net.to_dense().A_h)


def test_an_npz_with_a_broken_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.npz", "w") as archive:
        archive.writestr("A_h.npy", b"\x93NUMPY\x01\x00\x04\x00{'a\n")
    with pytest.raises(InputError, match="cannot read the arrays"):
        rnnir.load(tmp_path / "p.npz")


def test_npz(saved, tmp_path):
    net, path = saved
    loaded = rnnir.load(path.with_suffix(".npz"), domain=(0.1, 2))
    assert loaded(1.5, steps=63, backend="csr") == net(1.5, steps=63, backend="csr")
    np.savez(tmp_path / "part.npz", A_h=np.eye(2))
    with pytest.raises(InputError, match="lacks A_x"):
        rnnir.load(tmp_path / "part.npz")
    np.savez(tmp_path / "objects.npz", **net.to_dense().to_dict() | {"b_o": np.array([None])})
    with pytest.raises(InputError, match="pickle"):
        rnnir.load(tmp_path / "objects.npz")


def test_save_refuses_the_name_of_an_export(saved, tmp_path):
    with pytest.raises(InputError, match="use export"):
        saved[0].save(tmp_path / "p.npz")


def test_a_failed_write_leaves_the_old_file_whole(saved, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "p.rnnir").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rnnir.RnnirError, match="No space left"):
        saved[0].save(tmp_path / "p.rnnir")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("p.rnnir", "old")]
