"""Deep narrow networks in npz, safetensors and torch, against the MLPs that they copy."""

import json
from functools import cache

import numpy as np
import pytest
from narrow_cases import KINDS, SIGMA
from scipy.special import expit

import rnnir
from rnnir import narrow

X = np.random.default_rng(1).uniform(-1, 1, (5, 3, 2))


def tolerance(activation):
    return 1e-5 if activation == "sigmoid" else 1e-9


@cache
def copied(cell, activation, neurons=2):
    """A network for X, and what its MLPs give."""
    generator, mlps, values = np.random.default_rng(0), [], []
    for time in range(3):
        seen = (X if cell == "brnn" else X[:, : time + 1]).reshape(len(X), -1)
        shapes = (neurons, seen.shape[1]), neurons, (2, neurons), 2
        W, b, V, c = (generator.uniform(-1, 1, shape) for shape in shapes)
        mlps.append(narrow.MLP(W, b, V, c))
        values.append(SIGMA[activation](seen @ W.T + b) @ V.T + c)
    return narrow.from_mlps(mlps, cell=cell, activation=activation), np.stack(values, axis=1)


def plain(u, activation, A, B, bias):
    h, states = np.zeros_like(u[:, 0]), []
    for token in u.transpose(1, 0, 2):
        states.append(h := SIGMA[activation](h @ A.T + token @ B.T + bias))
    return np.stack(states, axis=1)


def gated(u, cell, weight_ih, weight_hh, bias_ih, bias_hh):
    h = c = np.zeros_like(u[:, 0])
    states = []
    for token in u.transpose(1, 0, 2):
        fed, own = token @ weight_ih.T + bias_ih, h @ weight_hh.T + bias_hh
        if cell == "lstm":
            i, f, g, o = np.hsplit(fed + own, 4)
            c = expit(f) * c + expit(i) * np.tanh(g)
            h = expit(o) * np.tanh(c)
        else:
            r, z, _ = np.hsplit(expit(fed + own), 3)
            h = (1 - z) * np.tanh(np.hsplit(fed, 3)[2] + r * np.hsplit(own, 3)[2]) + z * h
        states.append(h)
    return np.stack(states, axis=1)


def rerun(arrays, cell, activation):
    def layers(*names):
        return zip(*(arrays[name] for name in names), strict=True)

    u = X @ arrays["lift"].T
    if cell == "rnn":
        for layer in layers("A", "B", "bias"):
            u = plain(u, activation, *layer)
    elif cell == "brnn":
        names = [f"{way}.{name}" for way in ("forward", "backward") for name in ("A", "B", "bias")]
        for *cells, mix_forward, mix_backward in layers(*names, "mix_forward", "mix_backward"):
            backward = plain(u[:, ::-1], activation, *cells[3:])[:, ::-1]
            u = plain(u, activation, *cells[:3]) @ mix_forward.T + backward @ mix_backward.T
    else:
        for layer in layers("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            u = gated(u, cell, *layer)
    return u @ arrays["projection"].T + arrays["output_bias"]


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_an_npz_says_all_that_a_plain_loop_needs(cell, activation, tmp_path):
    net, values = copied(cell, activation)
    net.export(tmp_path / "n.npz")
    with np.load(tmp_path / "n.npz") as archive:
        y = rerun(archive, str(archive["cell"]), str(archive["activation"]))
        assert (archive["length"], archive["vector"]) == (3, False)
    np.testing.assert_allclose(y, values, rtol=0, atol=tolerance(activation))


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_safetensors_says_all_that_a_plain_loop_needs(cell, activation, tmp_path):
    safetensors = pytest.importorskip("safetensors")
    net, values = copied(cell, activation)
    net.export(tmp_path / "n.safetensors")
    with safetensors.safe_open(tmp_path / "n.safetensors", "np") as file:
        facts = json.loads(file.metadata()["rnnir"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    y = rerun(arrays, facts["cell"], facts["activation"])
    np.testing.assert_allclose(y, values, rtol=0, atol=tolerance(activation))


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_torch_uses_its_own_cell_where_it_has_one(cell, activation):
    torch = pytest.importorskip("torch")
    net, values = copied(cell, activation)
    module = net.to_torch()
    y = module(torch.tensor(X)).detach().numpy()
    np.testing.assert_allclose(y, values, rtol=0, atol=tolerance(activation))
    if cell != "brnn" and activation in ("relu", "tanh"):
        assert {type(part) for part in module.cells} == {getattr(torch.nn, cell.upper())}


def test_a_deep_stack_is_a_chain_of_torch_cells():
    torch = pytest.importorskip("torch")
    net, values = copied("rnn", "relu", neurons=40)
    module = net.to_torch()
    assert len(module.cells) > 1
    assert sum(part.num_layers for part in module.cells) == net.depth
    np.testing.assert_allclose(module(torch.tensor(X)).detach(), values, rtol=0, atol=1e-9)


def test_a_vector_output_is_read_at_the_last_token():
    torch = pytest.importorskip("torch")
    W, b, V, c = np.linspace(-1, 1, 6)[None], np.ones(1), np.ones((1, 1)), np.zeros(1)
    module = narrow.from_mlps(narrow.MLP(W, b, V, c), length=3).to_torch()
    y = module(torch.tensor(X)).detach()
    np.testing.assert_allclose(y, np.tanh(X.reshape(5, 6) @ W.T + 1), rtol=0, atol=1e-9)
    with pytest.raises(rnnir.InputError, match=r"\(batch, 3, 2\)"):
        module(torch.tensor(X[:, :2]))


def test_torch_is_nan_for_just_the_sequences_that_leave_the_domain():
    torch = pytest.importorskip("torch")
    (net, values), x = copied("rnn", "relu"), X.copy()
    x[0, 1, 0], x[3, 2, 1] = -1.01, np.inf
    wanted = np.where(np.isin(range(5), [0, 3])[:, None, None], np.nan, values)
    np.testing.assert_allclose(net.to_torch()(torch.tensor(x)).detach(), wanted, atol=1e-9)


def test_float32_is_refused_where_it_keeps_only_two_digits(tmp_path):
    generator = np.random.default_rng(0)
    mlp = narrow.MLP(*(generator.normal(size=shape) for shape in ((2, 12), 2, (1, 2), 1)))
    net = narrow.from_mlps(mlp, length=12, activation="tanh", method="linear-sum")
    with pytest.raises(rnnir.InputError, match="use float64"):  # it would err by 0.4%
        net.export(tmp_path / "n.npz", "float32")


def test_float32_serves_tanh_and_is_refused_for_sigmoid(tmp_path):
    net, values = copied("rnn", "tanh")
    net.export(tmp_path / "n.npz", "float32")
    with np.load(tmp_path / "n.npz") as archive:
        assert archive["A"].dtype == np.float32
        np.testing.assert_allclose(rerun(archive, "rnn", "tanh"), values, rtol=0, atol=1e-5)
    with pytest.raises(rnnir.InputError, match="use float64"):
        copied("rnn", "sigmoid")[0].export(tmp_path / "n.npz", "float32")


@pytest.mark.parametrize("name", ["n.onnx", "n.c"])
def test_formats_for_a_single_layer_are_refused(name, tmp_path):
    with pytest.raises(rnnir.InputError, match=r"exports to \.npz and \.safetensors"):
        copied("rnn", "tanh")[0].export(tmp_path / name)
    assert not list(tmp_path.iterdir())
