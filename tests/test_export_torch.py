"""The torch module of a single-layer network, and both kinds of module once captured."""

import copy
import io

import numpy as np
import pytest
from export_cases import (
    CASES,
    TOLERANCES,
    compiled,
    one_neuron,
    points_and_values,
    pulses,
    random_weights,
    recurrence,
)
from hypothesis import given, settings
from narrow_cases import mlp_outputs, random_mlps, sequences

import rnnir
from rnnir import narrow

torch = pytest.importorskip("torch")


def call(module, x, **options):
    return module(torch.tensor(x), **options).detach().numpy()


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_points_give_the_polynomial(name, dtype):
    x, values = points_and_values(name, dtype)
    y = call(compiled(name, dtype).to_torch(dtype), x)
    assert (y.dtype, y.shape) == (dtype, values.shape)
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES[dtype])


def test_the_cell_is_torchs_own_relu_rnn():
    rnn = one_neuron().to_torch().rnn
    assert type(rnn) is torch.nn.RNN
    states, _ = rnn(torch.tensor([[[2.0], [0.0], [-3.0]]], dtype=torch.float64))
    assert states.flatten().tolist() == [2.25, 1.375, 0]


@settings(max_examples=25)
@given(random_weights())
def test_any_weights_follow_the_recurrence(arrays):
    module = rnnir.from_weights(**arrays).to_torch()
    tokens = np.random.default_rng(0).normal(size=(3, 5, arrays["A_x"].shape[1]))
    np.testing.assert_allclose(call(module, tokens), recurrence(arrays, tokens), atol=1e-12)
    every_step = recurrence(arrays, pulses(tokens[:, 0], 33))
    for steps in (0, 1, 16, 17, 33):
        y = call(module, tokens[:, 0], steps=steps)
        np.testing.assert_allclose(y, every_step[:, steps], atol=1e-12)


def test_a_vector_of_points_is_nan_only_outside_the_domain():
    y = call(compiled("line").to_torch(), np.array([0.5, 1.5, np.nan]))
    np.testing.assert_array_equal(y, [0.5, np.nan, np.nan])


def test_wrong_shapes_and_missing_steps_are_refused():
    with pytest.raises(rnnir.InputError, match=r"\(4, 2\).*\(batch, 3\)"):
        call(compiled("several").to_torch(), np.zeros((4, 2)))
    with pytest.raises(rnnir.InputError, match="give steps"):
        call(one_neuron().to_torch(), np.zeros(4))


def test_the_module_trains_copies_and_saves_like_any_other():
    module, x = compiled("paper").to_torch(), torch.tensor([0.3], dtype=torch.float64)
    module(x).sum().backward()
    assert module.readout.bias.grad.item() == 1
    stream = io.BytesIO()
    torch.save(module.state_dict(), stream)
    stream.seek(0)
    other = copy.deepcopy(module)
    other.rnn.reset_parameters()
    other.load_state_dict(torch.load(stream))
    assert other(x) == module(x)


def test_building_a_module_leaves_the_random_generator_alone():
    before = torch.get_rng_state()
    compiled("line").to_torch()
    assert torch.equal(torch.get_rng_state(), before)


def traced(module, example):
    return torch.jit.trace(module, example)


def exported(module, example):
    return torch.export.export(
        module, (example,), dynamic_shapes=({0: torch.export.Dim("batch")},)
    ).module()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("capture", [traced, exported])
@pytest.mark.parametrize("shape", [(), (1,), (3, 1)])
def test_a_captured_module_takes_any_batch(capture, shape):
    module = rnnir.compile("1 - 2x + 3x^4").to_torch()
    captured = capture(module, torch.zeros(2, *shape, dtype=torch.float64))
    for batch in (1, 5):
        x = torch.full((batch, *shape), 0.5, dtype=torch.float64)
        if len(shape) == 2:
            assert torch.equal(captured(x), module(x))
        else:
            np.testing.assert_allclose(captured(x).detach(), np.full(x.shape, 0.1875), atol=1e-14)
            assert captured(x + 1).isnan().all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("capture", [traced, exported])
@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru", "brnn"])
def test_a_captured_stack_takes_any_batch(capture, cell):
    mlps, x = random_mlps(1, 1, 2, cell, neurons=1), sequences(2, 1, count=2)
    module = narrow.from_mlps(mlps, cell=cell).to_torch()
    y = capture(module, torch.tensor(x[:2]))(torch.tensor(x)).detach()
    np.testing.assert_allclose(y, mlp_outputs(mlps, "tanh", x), rtol=0, atol=1e-8)
