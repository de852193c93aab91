"""Stacks as graphs: their exported layers, their simulators, their files and their audits."""

import json
import pickle
from functools import cache

import numpy as np
import pytest
from narrow_cases import KINDS, SIGMA, mlp_outputs, random_mlps, rerun, sequences
from scipy.sparse import csr_array

import rnnir
from rnnir import narrow
from rnnir.backends import layers
from rnnir.ir import Q, evaluate, parse
from rnnir.ir.activations import ACTIVATIONS

X = sequences(4, 2, count=8)


@cache
def built(cell="rnn", activation="tanh", method=None):
    mlps = random_mlps(2, 2, 4, cell, neurons=2)
    net = narrow.from_mlps(mlps, cell=cell, activation=activation, method=method)
    return net, mlp_outputs(mlps, activation, X)


def by_hand(body, cell="rnn"):
    facts = {"family": "narrow", "cell": cell, "length": "2", "output": "sequence", "norm": "sup"}
    header = "".join(f'attribute {key} "{value}"\n' for key, value in facts.items())
    return parse(f'{header}input $0 "x" in [-1, 1]\n{body}\nend')


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_every_way_to_run_gives_the_mlps(cell, activation):
    net, wanted = built(cell, activation)
    results = [rerun(net.to_dense(), X), rerun(net.to_csr(), X)]
    results += [net.run(X, "dense"), net.run(X, "native"), net.run(X, "native", threads=2), net(X)]
    for y in results:
        np.testing.assert_allclose(
            y, wanted, rtol=0, atol=1e-7 if activation == "sigmoid" else 1e-11
        )
    reference = evaluate(net.graph, [[Q(value) for value in token] for token in X[0]])
    np.testing.assert_allclose(np.array(reference, float), wanted[0], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("cell", "activation"), [("rnn", "relu"), ("rnn", "tanh"), ("lstm", "tanh"), ("gru", "tanh")]
)
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-11), ("float32", 1e-3)])
def test_torch_cells_give_the_mlps(cell, activation, dtype, error):
    torch = pytest.importorskip("torch")
    net, wanted = built(cell, activation)
    stack = net.to_dense(dtype)
    options = {"nonlinearity": activation} if cell == "rnn" else {}
    module = getattr(torch.nn, cell.upper())(
        net.width, net.width, net.depth, batch_first=True, dtype=getattr(torch, dtype), **options
    )
    state = {}
    for index, layer in enumerate(stack.layers):
        arrays = vars(layer)
        if cell == "rnn":
            arrays = {"weight_ih": layer.B, "weight_hh": layer.A, "bias_ih": layer.bias}
            arrays["bias_hh"] = 0 * layer.bias
        state |= {f"{name}_l{index}": torch.from_numpy(array) for name, array in arrays.items()}
    module.load_state_dict(state)
    with torch.no_grad():
        states, _ = module(torch.from_numpy(X.astype(dtype) @ stack.lift.T))
    y = states.numpy() @ stack.projection.T + stack.output_bias
    assert y.dtype == dtype
    np.testing.assert_allclose(y, wanted, rtol=0, atol=error)


@pytest.mark.parametrize("method", ["to_dense", "to_csr", "to_torch", "export"])
def test_float32_is_refused_where_it_would_give_wrong_answers(method, tmp_path):
    if method == "to_torch":
        pytest.importorskip("torch")
    path = [tmp_path / "a.npz"] if method == "export" else []
    options = {"length": 2, "norm": 2, "bits": 2, "tol": None, "activation": "relu"}
    lookups = [narrow.approximate(np.sin, zero_outside=on, **options) for on in (False, True)]
    for net in [built("rnn", "sigmoid")[0], *lookups]:
        with pytest.raises(rnnir.InputError, match="use float64"):
            getattr(net, method)(*path, "float32")


def test_the_shapes_of_the_layers():
    net, _ = built()
    dense, sparse = net.to_dense(), net.to_csr()
    assert (dense.lift.shape, dense.projection.shape) == ((6, 2), (2, 6))
    assert len(dense.layers) == len(sparse.layers) == net.depth
    for full, thin in zip(dense.layers, sparse.layers, strict=True):
        assert full.A.shape == full.B.shape == (6, 6)
        assert isinstance(thin.B, csr_array)
        assert thin.B.nnz == np.count_nonzero(full.B)
        np.testing.assert_array_equal(thin.bias, full.bias)


def test_exported_layers_are_copies():
    net, wanted = built()
    net.to_dense().layers[1].B[:] = 0
    np.testing.assert_allclose(net.run(X), wanted, atol=1e-11)


@pytest.mark.parametrize(("cell", "activation"), KINDS)
def test_files_and_pickles_keep_the_network(cell, activation, tmp_path):
    net, _ = built(cell, activation)
    assert activation in net.to_dot()
    net.save(tmp_path / "net.rnnir")
    for copy in rnnir.load(tmp_path / "net.rnnir"), pickle.loads(pickle.dumps(net)):
        assert isinstance(copy, narrow.NarrowNetwork)
        assert (copy.graph, copy.sampled_error) == (net.graph, net.sampled_error)
        np.testing.assert_array_equal(copy.run(X, "dense"), net.run(X, "dense"))


def test_diagrams_fold_repeated_layers():
    small, large = (narrow.from_mlps(random_mlps(1, 1, 3, neurons=count)) for count in (8, 80))
    assert large.depth > 8 * small.depth
    assert len(large.to_dot()) < 1.5 * len(small.to_dot())


@pytest.mark.parametrize("backend", ["dense", "native", "exact"])
def test_an_empty_batch(backend):
    assert built("rnn", "relu")[0].run(X[:0], backend).shape == (0, 4, 2)


@pytest.mark.parametrize(
    ("cell", "x", "message"),
    [
        ("rnn", X[0], r"shape \(batch, 4, 2\), or fewer tokens, not \(4, 2\)"),
        ("rnn", np.zeros((1, 5, 2)), "shape"),
        ("brnn", X[:, :3], r"shape \(batch, 4, 2\), not"),
        ("rnn", X + np.array([0, 1]), r"x2 = 2.0 is outside the domain \[-1, 1\]"),
        ("rnn", X * np.nan, "nan"),
    ],
)
def test_bad_inputs(cell, x, message):
    with pytest.raises(rnnir.InputError, match=message):
        built(cell)[0].run(x)


def test_exact_runs_refuse_what_has_no_exact_meaning():
    with pytest.raises(rnnir.InputError, match="relu or leaky-relu: tanh has no rational"):
        built()[0].run(X, "exact")
    lookup = narrow.approximate(np.sin, length=1, norm=2, bits=2, tol=None, activation="relu")
    for net in lookup, lookup.optimize():
        with pytest.raises(rnnir.InputError, match="only through float64's rounding"):
            net.run([[[0.5]]], "exact")


def test_the_domain_check_can_be_turned_off():
    assert built()[0].run(2 * X, check_domain=False).shape == X.shape


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("block a k tanh\nh = $0[t]\nblock b k tanh\nh = $0[t]\noutput b/h[t]", "no stack"),
        ("block a k tanh\nh = $0[t]\nblock b k relu\nh = a/h[t]\noutput b/h[t]", "activation"),
        ("block a k tanh\nh = $0[t] + h[t+1]\noutput a/h[t]", "only a brnn"),
    ],
)
def test_graphs_that_are_no_stacks_are_refused(body, message):
    with pytest.raises(rnnir.InputError, match=message):
        layers.to_dense(by_hand(body))


def test_a_single_layer_network_is_refused():
    with pytest.raises(rnnir.InputError, match="deep narrow stacks only"):
        narrow.NarrowNetwork(rnnir.compile("x^2").graph)


@pytest.mark.parametrize(
    ("cell", "activation", "name", "limit", "width"),
    [
        ("rnn", "relu", "Theorem 5: dx+dy+3", 7, 6),
        ("rnn", "sigmoid", "Theorem 5: dx+dy+4", 8, 7),
        ("rnn", "gelu", "Theorem 5: dx+dy+3", 7, 6),
        ("rnn", "softplus", "Theorem 5: dx+dy+4", 8, 7),
        ("rnn", "leaky-relu", "Theorem 5: dx+dy+4", 8, 7),
        ("lstm", "tanh", "Corollary 16: dx+dy+3", 7, 6),
        ("gru", "tanh", "Corollary 17: dx+dy+3", 7, 6),
        ("brnn", "tanh", "Theorem 22: dx+dy+3", 7, 6),
    ],
)
def test_the_audit_names_the_bound(cell, activation, name, limit, width):
    record = rnnir.audit(built(cell, activation)[0])
    facts = json.loads(json.dumps(record.to_dict()))
    assert facts["bounds"] == [{"name": name, "limit": limit, "size": width, "holds": True}]
    assert name in str(record)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_vectors_are_audited_against_theorem_nine(activation):
    smooth_at_a_zero = SIGMA[activation](0.0) == 0 and "relu" not in activation
    limit = 3 if smooth_at_a_zero else 4
    mlp = random_mlps(1, 1, 3, vector=True)
    (bound,) = rnnir.audit(narrow.from_mlps(mlp, length=3, activation=activation)).bounds
    assert (bound.name[:9], bound.limit, bound.holds) == ("Theorem 9", limit, True)
    wider = narrow.from_mlps(mlp, length=3, activation=activation, method="delay-line")
    assert "Theorem 9" in rnnir.audit(wider).note


def test_the_audit_catches_a_wide_stack():
    neurons = "".join(f"h{index} = $0[t]\n" for index in range(6))
    record = rnnir.audit(narrow.NarrowNetwork(by_hand(f"block a k tanh\n{neurons}output a/h0[t]")))
    assert not record.holds
    assert "BROKEN" in str(record)
