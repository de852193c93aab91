"""Tensors, torch modules and large matrices of floats as networks."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from export_cases import random_weights
from hypothesis import given, settings

import rnnir
from rnnir.api import importing


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    with module.random.fork_rng(devices=[]):
        module.manual_seed(0)
        yield module


def relu_rnn(torch, **options):
    return torch.nn.RNN(2, 5, nonlinearity="relu", **options)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_module_and_its_network_agree(torch, dtype, bias):
    options = {"bias": bias, "dtype": getattr(torch, dtype)}
    rnn, readout = relu_rnn(torch, **options), torch.nn.Linear(5, 3, **options)
    net, x = rnnir.from_torch(rnn, readout, {"a": (-1, 1), "b": (0, 2)}), torch.rand(6, 4, 2)
    assert (net.dtype, net.variables) == (dtype, ("a", "b"))
    wanted = readout.double()(rnn.double()(x.double())[0]).detach().transpose(0, 1)
    np.testing.assert_allclose(net.run(x.transpose(0, 1), dtype="float64"), wanted, atol=1e-14)


def test_the_two_biases_are_summed_exactly(torch):
    rnn = relu_rnn(torch)
    rnn.bias_ih_l0.data[:], rnn.bias_hh_l0.data[:] = 1, 2.0**-80
    net = rnnir.from_torch(rnn, torch.nn.Linear(5, 1))
    assert net.graph.neurons[0].update.bias == 1 + Fraction(1, 2**80)


def test_other_modules_are_refused_with_the_cause(torch):
    class Doubled(torch.nn.Linear):
        def forward(self, h):
            return 2 * super().forward(h)

    nn, prune = torch.nn, pytest.importorskip("torch.nn.utils.prune")
    rnn, readout = relu_rnn(torch), nn.Linear(5, 1)
    renamed, hooked, patched, fed = nn.RNN(2, 5), nn.Linear(5, 1), nn.Linear(5, 1), relu_rnn(torch)
    renamed.nonlinearity = "relu"
    hooked.register_forward_hook(lambda module, h, y: y.clamp(-20, 20))
    patched.forward = lambda h: h.sum(-1, keepdim=True)
    fed.register_forward_pre_hook(lambda module, x: (x[0] / 2,))
    for modules, cause in [
        ((nn.RNN(2, 5), readout), "uses tanh"),
        ((renamed, readout), "uses tanh"),
        ((rnn, hooked), "calling readout .* hooks"),
        ((rnn, patched), "calling readout .* patches"),
        ((fed, readout), "calling rnn .* hooks"),
        ((nn.LSTM(2, 5), readout), "not LSTM"),
        ((nn.GRU(2, 5), readout), "not GRU"),
        ((readout, rnn), "rnn must be a torch.nn.RNN, not Linear"),
        ((relu_rnn(torch, num_layers=2), readout), "has 2 layers"),
        ((relu_rnn(torch, bidirectional=True), nn.Linear(10, 1)), "bidirectional"),
        ((rnn, nn.Linear(4, 1)), "takes 4 values, but the RNN has 5"),
        ((rnn, nn.Sequential(readout)), "not Sequential"),
        ((rnn, Doubled(5, 1)), "a forward of its own"),
        ((rnn, prune.l1_unstructured(nn.Linear(5, 1), "weight", 2)), "prune.remove"),
        ((relu_rnn(torch, device="meta"), readout), "weight_hh_l0 is not an array"),
    ]:
        with pytest.raises(rnnir.InputError, match=cause):
            rnnir.from_torch(*modules)


def test_what_does_not_change_a_module_is_no_obstacle(torch):
    rnn, readout = relu_rnn(torch), torch.nn.Linear(5, 1)
    plain = rnnir.from_torch(rnn, readout)
    rnn.nonlinearity = "tanh"
    readout.register_forward_hook(lambda module, h, y: None)
    assert rnnir.from_torch(rnn, readout).graph == plain.graph


def test_from_weights_takes_tensors_of_every_kind(torch):
    A_h = torch.tensor([[0.5]], requires_grad=True)
    A_x, b_h = torch.ones(1, 1).to_sparse(), torch.tensor([0.25], dtype=torch.bfloat16)
    net = rnnir.from_weights(A_h, A_x, b_h, torch.ones(1, 1).half(), torch.zeros(1))
    assert net.dtype == "float32"
    assert net.run([[[2], [0], [-3]]]).ravel().tolist() == [2.25, 1.375, 0]


def kept_as_floats(*arrays, **named):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing, "MOST_AS_RATIONALS", 0)
        return rnnir.from_weights(*arrays, **named)


@settings(max_examples=30)
@given(random_weights())
def test_weights_that_stay_floats_make_the_same_graph(arrays):
    net, plain = kept_as_floats(**arrays), rnnir.from_weights(**arrays)
    assert net.graph == plain.graph == pickle.loads(pickle.dumps(net)).graph
    assert (hash(net.graph), str(net.graph)) == (hash(plain.graph), str(plain.graph))
    assert net.optimize().graph == plain.optimize().graph
    for name, array in net.to_dense().to_dict().items():
        assert np.array_equal(array, arrays[name])
        assert np.array_equal(getattr(net.to_dense("float32"), name), array.astype("float32"))
    sources = {ref for neuron in plain.graph.neurons for ref in neuron.update.terms}
    for ours, theirs in zip(net.graph.neurons, plain.graph.neurons, strict=True):
        assert all(ours.update.terms.get(ref) == theirs.update.terms.get(ref) for ref in sources)


@pytest.mark.parametrize(
    ("A_h", "weight"),
    [
        (np.array([[2**60 + 1]]), 2**60 + 1),
        (np.array([[2**60 + 1]], np.longdouble), int(np.longdouble(2**60 + 1))),
        (scipy.sparse.coo_array(([1, 2.0**-80], ([0, 0], [0, 0]))), 1 + Fraction(1, 2**80)),
    ],
)
def test_what_float64_cannot_hold_stays_exact(A_h, weight):
    net = kept_as_floats(A_h, [[0.0]], [0.0], [[1.0]], [0.0])
    assert [edge.weight for edge in net.graph.edges] == [weight]


def test_a_large_matrix_with_a_nan_is_refused():
    with pytest.raises(rnnir.InputError, match="in A_h: nan is not a finite number"):
        kept_as_floats([[np.nan]], [[1.0]], [0.0], [[1.0]], [0.0])
