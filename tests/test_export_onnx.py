"""The ONNX model, run by onnxruntime and by onnx's reference evaluator."""

import json

import numpy as np
import pytest
import scipy.sparse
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

import rnnir

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def reference(net, folder, dtype=None, form=None):
    net.export(folder / "p.onnx", dtype, form=form)
    return pytest.importorskip("onnx.reference").ReferenceEvaluator(str(folder / "p.onnx"))


def session(net, folder, dtype=None, form=None):
    net.export(folder / "p.onnx", dtype, form=form)
    onnx.checker.check_model(folder / "p.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "p.onnx", options, ["CPUExecutionProvider"])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_x_alone_gives_the_polynomial(name, dtype, tmp_path):
    x, values = points_and_values(name, dtype)
    model = session(compiled(name, dtype), tmp_path, dtype)
    assert [entry.name for entry in model.get_inputs()] == ["x"]
    (y,) = model.run(None, {"x": x})
    assert (y.dtype, y.shape) == (dtype, values.shape)
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES[dtype])


@pytest.mark.parametrize("name", CASES)
def test_the_reference_evaluator_gives_the_polynomial(name, tmp_path):
    x, values = points_and_values(name, "float64")
    (y,) = reference(compiled(name), tmp_path).run(None, {"x": x})
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES["float64"])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_the_step_model_gives_the_polynomial(name, dtype, tmp_path):
    net, (x, values) = compiled(name, dtype), points_and_values(name, dtype)
    model = session(net, tmp_path, dtype, "step")
    h = np.zeros((len(x), model.get_inputs()[1].shape[1]), dtype)
    for t in range(json.loads(model.get_modelmeta().custom_metadata_map["rnnir"])["steps"] + 1):
        y, h = model.run(None, {"x": x * (t == 0), "h": h})
    np.testing.assert_allclose(y, values, rtol=0, atol=TOLERANCES[dtype])


@pytest.mark.parametrize("consumer", [session, reference])
@settings(max_examples=10)
@given(arrays=random_weights())
def test_the_step_model_streams_any_sequence(tmp_path_factory, consumer, arrays):
    model = consumer(rnnir.from_weights(**arrays), tmp_path_factory.mktemp("onnx"), form="step")
    tokens = np.random.default_rng(0).normal(size=(3, 4, arrays["A_x"].shape[1]))
    h, wanted = np.zeros((3, max(1, len(arrays["b_h"])))), recurrence(arrays, tokens)
    for t in range(4):
        y, h = model.run(None, {"x": tokens[:, t], "h": h})
        np.testing.assert_allclose(y, wanted[:, t], atol=1e-12)


def test_the_step_model_has_no_loop(tmp_path):
    compiled("paper").export(tmp_path / "p.onnx", form="step")
    graph = onnx.load(tmp_path / "p.onnx").graph
    assert [entry.name for entry in (*graph.input, *graph.output)] == ["x", "h", "y", "h_next"]
    assert not {node.op_type for node in graph.node} & {"Loop", "Scan", "If", "RNN"}


@pytest.mark.parametrize("consumer", [session, reference])
def test_steps_overrides_the_default_at_run_time(consumer, tmp_path):
    model = consumer(rnnir.paper.square(), tmp_path)
    x = np.array([[1 / 3]])
    for steps in range(1, 6):  # the squarer interpolates on a grid that halves at each step
        (y,) = model.run(None, {"x": x, "steps": np.array(steps)})
        assert y.item() == pytest.approx(rnnir.paper.square()(x, steps, backend="exact").item())
        assert 0 < y.item() - 1 / 9 <= 4.0**-steps


@pytest.mark.parametrize("consumer", [session, reference])
def test_the_bias_counts_once_and_the_activation_is_relu(consumer, tmp_path):
    model = consumer(one_neuron(), tmp_path)
    x = np.array([[2.0], [-3.0]])
    states = [
        model.run(None, {"x": x, "steps": np.array(t)})[0].ravel().tolist() for t in (-1, 0, 1)
    ]
    np.testing.assert_equal(states, [[np.nan, np.nan], [2.25, 0], [1.375, 0.25]])


@settings(max_examples=15)
@given(random_weights())
def test_any_weights_follow_the_recurrence(tmp_path_factory, arrays):
    model = session(rnnir.from_weights(**arrays), tmp_path_factory.mktemp("onnx"))
    assert [entry.name for entry in model.get_inputs()] == ["x", "steps"]
    x = np.random.default_rng(0).normal(size=(3, arrays["A_x"].shape[1]))
    (y,) = model.run(None, {"x": x, "steps": np.array(5)})
    np.testing.assert_allclose(y, recurrence(arrays, pulses(x, 5))[:, -1], atol=1e-12)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("consumer", [session, reference])
def test_only_the_rows_outside_the_domain_are_nan(consumer, tmp_path):
    x = np.array([[0.5, 0, 1], [0.5, 0, 2.01], [-0.01, 0, 1], [0.5, np.nan, 1], [np.inf, 0, 1]])
    (y,) = consumer(compiled("several"), tmp_path).run(None, {"x": x})
    np.testing.assert_allclose(y[0], [-1, 0.5], atol=1e-12)
    assert np.isnan(y[1:]).all()


def test_weights_past_the_formats_limit_are_refused_before_they_are_dense(tmp_path):
    m = 16_380
    net = rnnir.from_weights(
        scipy.sparse.eye_array(m), np.ones((m, 1)), np.zeros(m), np.ones((1, m)), [0]
    )
    with pytest.raises(rnnir.InputError, match=r"limit of 2 GiB: export to C"):
        net.export(tmp_path / "p.onnx")


def rounded(array, bits):
    mantissas, exponents = np.frexp(array)
    return np.ldexp(np.round(mantissas * 2**bits), exponents - bits).astype(array.dtype)


def short_runtime(path, bits, scope):
    """A runtime that keeps this many bits of the products' operands, or of every float there is."""
    reference = pytest.importorskip("onnx.reference")

    class Gemm(pytest.importorskip("onnx.reference.op_run").OpRun):
        def _run(self, a, b, c=0, **_):
            a = a if scope == "weights" else rounded(a, bits)
            sums = a @ rounded(b, bits).T + c
            return (rounded(sums, bits) if scope == "all" else sums,)

    model = onnx.load(path)
    for constant in model.graph.initializer if scope == "all" else ():
        if (array := onnx.numpy_helper.to_array(constant)).dtype.kind == "f":
            constant.CopyFrom(onnx.numpy_helper.from_array(rounded(array, bits), constant.name))
    return reference.ReferenceEvaluator(model, new_ops=[Gemm])


@pytest.mark.parametrize("form", ["loop", "step"])
@pytest.mark.parametrize(
    ("dtype", "bits", "scope"),
    [
        ("float32", 8, "all"),  # bfloat16
        ("float32", 11, "all"),  # float16
        ("float32", 11, "operands"),  # TF32
        ("float32", 11, "weights"),  # weights stored as float16
        ("float64", 24, "all"),
    ],
)
def test_a_runtime_that_rounds_to_a_shorter_type_gives_nan(dtype, bits, scope, form, tmp_path):
    nets = [compiled(name, dtype) for name in ("staged", "fold", "subdivision")]
    if scope != "weights":  # these have no weight that could be rounded
        nets += [compiled("line"), rnnir.compile("x^2")]
    for net in [*nets, *[rnnir.compile("0.1")] * (scope == "all")]:
        net.export(tmp_path / "p.onnx", dtype, form=form)
        x, h = np.full((1, 1), 0.3, dtype), np.zeros((1, max(1, net.hidden_size)), dtype)
        given = {"x": x, "h": h} if form == "step" else {"x": x, "steps": np.array(2)}
        for result in short_runtime(tmp_path / "p.onnx", bits, scope).run(None, given):
            assert np.isnan(result).all()
        y, *_ = short_runtime(tmp_path / "p.onnx", np.finfo(dtype).nmant + 1, scope).run(
            None, given
        )
        assert np.isfinite(y).all()


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_true_runtime_never_gives_nan_whatever_the_scales(dtype, tmp_path):
    info, generator = np.finfo(dtype), np.random.default_rng(0)
    shapes = {"A_h": (90, 90), "A_x": (90, 2), "b_h": (90,), "A_o": (3, 90), "b_o": (3,)}
    for low, high in [(0, 1), (-40, 40), (info.minexp - 9, info.minexp), (info.maxexp - 2,) * 2]:
        arrays = {
            name: np.ldexp(generator.uniform(-1, 1, n), generator.integers(low, high + 1, n))
            for name, n in shapes.items()
        }
        arrays = {name: array.astype(dtype) for name, array in arrays.items()}
        arrays["b_h"], arrays["A_x"][0], arrays["A_o"][:, 0] = -abs(arrays["b_h"]), 1, 1
        model = session(rnnir.from_weights(**arrays), tmp_path, form="step")
        y, _ = model.run(None, {"x": np.zeros((1, 2), dtype), "h": np.zeros((1, 90), dtype)})
        np.testing.assert_array_equal(y[0], arrays["b_o"])
