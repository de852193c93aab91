"""Every export that rnnir reads comes back as its network, and a damaged copy is refused."""

import contextlib
import io
import json
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from export_cases import CASES, HOSTILE, compiled, one_neuron
from narrow_cases import KINDS, random_mlps, sequences
from support import assert_bound_holds

import rnnir
from rnnir import InputError, narrow
from rnnir.backends.export.formats import FORMATS
from rnnir.cli import main


def written(net, folder, suffix, dtype=None):
    pytest.importorskip(FORMATS[suffix].package)
    net.export(path := folder / f"p{suffix}", dtype)
    return path


def stack(cell="rnn", activation="tanh", **options):
    mlps = random_mlps(2, 2, 2, cell, neurons=2, **options)
    return narrow.from_mlps(mlps, length=2, cell=cell, activation=activation, domain=(-1, 2))


def same_arrays(net, other):
    ours, theirs = (n._deployment(None).arrays() for n in (net, other))
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", CASES)
def test_safetensors_gives_back_the_rounded_weights_and_the_inputs(name, dtype, tmp_path):
    net = compiled(name, dtype)
    loaded = rnnir.load(written(net, tmp_path, ".safetensors", dtype))
    assert (loaded.graph.inputs, loaded.dtype) == (net.graph.inputs, dtype)
    assert loaded.graph.contract is None
    for key, array in net.to_dense(dtype).to_dict().items():
        assert np.array_equal(getattr(loaded.to_dense(), key), array)


def test_a_safetensors_file_from_elsewhere(tmp_path):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    save_file(one_neuron().to_dense().to_dict(), tmp_path / "p.safetensors")
    assert rnnir.load(tmp_path / "p.safetensors", (-3, 3)).graph == one_neuron().graph


@pytest.mark.parametrize("suffix", [".npz", ".safetensors", ".json"])
def test_an_assumption_comes_back_with_its_domain(suffix, tmp_path):
    net = rnnir.Network(one_neuron().graph.with_attributes(assume="domain"))
    path = written(net, tmp_path, suffix)
    assert rnnir.load(path).graph == net.graph
    with pytest.raises(InputError, match="holds its own domain"):
        rnnir.load(path, (-9, 9))


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_every_stack_comes_back(cell, activation, suffix, tmp_path):
    net, x = stack(cell, activation), sequences(2, 2, (-1, 2), count=3)
    loaded = rnnir.load(written(net, tmp_path, suffix))
    assert (repr(loaded), loaded.graph.inputs) == (repr(net), net.graph.inputs)
    assert np.array_equal(loaded.run(x, "dense"), net.run(x, "dense"))
    assert rnnir.audit(loaded).bounds == rnnir.audit(net).bounds


def test_a_vector_output_in_float32_comes_back(tmp_path):
    net, x = stack(vector=True), sequences(2, 2, count=3)
    loaded = rnnir.load(written(net, tmp_path, ".npz", "float32"))
    np.testing.assert_allclose(loaded.run(x), net.run(x), atol=1e-4)


def test_a_lookup_still_rounds_after_loading_and_passes(tmp_path):
    net = narrow.approximate(np.sin, length=2, norm=2, bits=2, tol=None, activation="relu")
    loaded, x = rnnir.load(written(net, tmp_path, ".npz")), sequences(2, 1)
    assert loaded.graph.blocks[0].kind == net.graph.blocks[0].kind == "round"
    assert np.array_equal(loaded.optimize().run(x), net.run(x))


def test_a_stack_without_its_domain_takes_one(tmp_path):
    with np.load(written(stack(), tmp_path, ".npz")) as archive:
        kept = set(archive) - {"domain", "variables", "norm", "method"}
        np.savez(tmp_path / "bare.npz", **{name: archive[name] for name in kept})
    assert rnnir.load(tmp_path / "bare.npz").graph.domain == (None, None)
    loaded = rnnir.load(tmp_path / "bare.npz", {"a": (-1, 2), "b": (-1, 2)})
    assert loaded.graph.domain == stack().graph.domain
    assert same_arrays(loaded, stack())


@pytest.mark.parametrize(
    ("cell", "name", "change", "cause"),
    [
        ("lstm", "weight_hh", lambda array: array + 1, "its weight_hh is not as rnnir writes it"),
        ("gru", "bias_hh", lambda array: array + 1, "its bias_hh is not as rnnir writes it"),
        ("brnn", "mix_forward", lambda array: array / 2, "its mix_forward is not as"),
        ("rnn", "lift", lambda array: 2 * array, "its lift is not as"),
        ("rnn", "A", lambda array: array[1:], "shapes"),
        ("rnn", "B", lambda array: array * np.nan, "finite floats"),
        ("rnn", "cell", lambda array: "lstm", "lacks weight_hh"),
        ("rnn", "activation", lambda array: "cube", "unknown activation"),
        ("rnn", "length", lambda array: 0, "positive whole number"),
        ("rnn", "domain", lambda array: array[1:], "do not fit its 2 inputs"),
    ],
)
def test_a_stack_that_the_graph_cannot_hold_is_refused(cell, name, change, cause, tmp_path):
    with np.load(written(stack(cell), tmp_path, ".npz")) as archive:
        np.savez(tmp_path / "edited.npz", **dict(archive) | {name: change(archive[name])})
    with pytest.raises(InputError, match=cause):
        rnnir.load(tmp_path / "edited.npz")


def test_a_header_that_makes_numpy_stop_short_is_refused(tmp_path):
    """Of a member that is too large for one read, the checksum is tested only at its end."""
    arrays = compiled("staged").to_dense().to_dict()
    np.savez(stream := io.BytesIO(), **arrays)
    assert zipfile.ZipFile(stream).getinfo("A_h.npy").file_size > 3 * 4096
    (tmp_path / "p.npz").write_bytes(stream.getvalue().replace(b"<f8", b"<f4", 1))
    with pytest.raises(InputError, match="damaged"):
        rnnir.load(tmp_path / "p.npz")


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [("layer", s) for s in (".npz", ".safetensors", ".json")]
    + [("stack", s) for s in (".npz", ".safetensors")],
)
def test_a_flipped_bit_or_a_cut_is_refused_or_harmless(kind, suffix, tmp_path):
    net = compiled("staged") if kind == "layer" else stack("gru")
    path, generator = written(net, tmp_path, suffix), np.random.default_rng(0)
    data = path.read_bytes()
    for place in [*generator.integers(0, len(data), 40), *range(0, 160, 4)]:
        flipped = data[place] ^ 1 << generator.integers(8)
        path.write_bytes(data[:place] + bytes([flipped]) + data[place + 1 :])
        with contextlib.suppress(InputError):
            assert same_arrays(rnnir.load(path), net)
    for size in (0, 7, len(data) // 2, len(data) - 2):
        path.write_bytes(data[:size])
        with pytest.raises(InputError):
            rnnir.load(path)


@pytest.mark.parametrize("name", CASES)
def test_json_gives_back_the_very_graph(name, tmp_path):
    assert rnnir.load(written(compiled(name), tmp_path, ".json")).graph == compiled(name).graph


def test_the_fractions_in_json_alone_meet_the_bound(tmp_path):
    net, x = compiled("subdivision"), Fraction(-5, 7)
    document = json.loads(written(net, tmp_path, ".json").read_text())
    w = {key: np.vectorize(Fraction, "O")(rows) for key, rows in document.items() if key != "rnnir"}
    assert any(weight.denominator % 3 == 0 for array in w.values() for weight in array.flat)
    h = np.maximum(w["A_x"] @ [x] + w["b_h"], 0)
    for _ in range(50):
        h = np.maximum(w["A_h"] @ h + w["b_h"], 0)
    assert abs((w["A_o"] @ h + w["b_o"])[0] - (x**3 - x / 3)) <= net.error_bound(50) < 1e-25
    assert_bound_holds(rnnir.load(tmp_path / "p.json"), lambda x: x**3 - x / 3, [x], 50)


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document["b_o"].__setitem__(0, "5"),
        lambda document: document["rnnir"]["graph"].__setitem__(0, 'attribute dtype "float32"'),
        lambda document: document["rnnir"].update(domain=[["-9", "9"]]),
        lambda document: document["rnnir"].pop("sha256"),
        lambda document: document.update(rnnir=None),
    ],
)
def test_edited_json_claims_nothing(edit, tmp_path):
    path = written(compiled("line"), tmp_path, ".json")
    edit(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match='delete the key "rnnir"'):
        rnnir.load(path)
    del document["rnnir"]
    path.write_text(json.dumps(document))
    loaded = rnnir.load(path)
    assert loaded.graph.outputs[0].bias == Fraction(document["b_o"][0])
    with pytest.raises(InputError, match="no error bound"):
        loaded.error_bound(9)


def test_json_may_be_laid_out_afresh(tmp_path):
    path = written(net := one_neuron(HOSTILE + "θ\u2028"), tmp_path, ".json")
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    path.write_text(text, "utf-16")
    assert rnnir.load(path).graph == net.graph


def test_json_from_elsewhere_is_read_as_it_is_written(tmp_path):
    path = tmp_path / "p.json"
    path.write_text('{"A_h": [[0.1]], "A_x": [["1/3"]], "b_h": [0], "A_o": [[3]], "b_o": [1e-2]}')
    assert rnnir.load(path)(1, 1, backend="exact") == Fraction(11, 100)
    path.write_text('{"A_h": [], "A_x": [], "b_h": [], "A_o": [[]], "b_o": [7]}')
    assert rnnir.load(path)(1, 1) == 7
    for A_h in (
        "[[true]]",
        "[[NaN]]",
        "[[1], [2, 3]]",
        "[[[1]], [[1, 2]]]",
        "null",
        '[["1e999999"]]',
    ):
        path.write_text(f'{{"A_h": {A_h}, "A_x": [[1]], "b_h": [0], "A_o": [[3]], "b_o": [1]}}')
        with pytest.raises(InputError):
            rnnir.load(path)


@pytest.mark.parametrize("suffix", [".json", ".safetensors", None])
def test_the_command_line_tells_a_network_from_coefficients(suffix, tmp_path, capsys):
    path = tmp_path / "p.json"
    path.write_text('{"coefficients": [1, -2, 0, 0, 3]}')
    if suffix:
        path = written(rnnir.compile("1 - 2x + 3x^4"), tmp_path, suffix)
    with pytest.raises(SystemExit, match="0"):
        main(["eval", str(path), "0.5", "--steps", "99"])
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(0.1875)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_a_network_shrunk_for_a_pulse_says_so_after_any_number_of_trips(suffix, tmp_path):
    net = original = rnnir.compile("t^3 - t", (0, 2), strategy="paper").optimize("full")
    for _ in range(2):
        net = rnnir.load(written(net, tmp_path, suffix))
        assert (net.graph.assumption, net.graph.inputs) == ("pulse", original.graph.inputs)
    assert rnnir.load(tmp_path / f"p{suffix}", (0, 1)).graph.assumption == "pulse"
    assert sorted(np.load(written(net, tmp_path, ".npz"))) == ["A_h", "A_o", "A_x", "b_h", "b_o"]


def test_damage_never_takes_the_assumption_from_an_npz(tmp_path):
    net = rnnir.Network(one_neuron().graph.with_attributes(assume="domain"))
    data = (path := written(net, tmp_path, ".npz")).read_bytes()
    for place in range(data.index(b'{"rnnir"'), len(data)):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError):
                rnnir.load(path)
    path.write_bytes(data)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"my weights, after rnnir"
    assert rnnir.load(path, (-3, 3)).graph == one_neuron().graph


def test_an_assumption_with_no_room_in_an_npz_is_refused(tmp_path):
    net = one_neuron("x" * 70_000)
    assert same_arrays(rnnir.load(written(net, tmp_path, ".npz")), net)
    with pytest.raises(InputError, match=r"export to \.safetensors"):
        written(rnnir.Network(net.graph.with_attributes(assume="domain")), tmp_path, ".npz")
