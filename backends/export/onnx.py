"""A single-layer network as an ONNX model: a whole evaluation, or one step of the recurrence.

The evaluation is a `Loop`, because onnxruntime refuses the `RNN` operator in float64.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rnnir.backends.arrays import DenseWeights
from rnnir.backends.export.deployment import LayerDeployment, with_a_neuron
from rnnir.ir import InputError
from rnnir.support.files import write_bytes

# Pinned, since the onnx package defaults to versions that runtimes do not read yet.
OPSET, IR_VERSION = 17, 8

MAX_BYTES = 2**31 - 2**24
"""Protocol Buffers hold 2 GiB, of which the weights may take all but a little."""


def write(net: LayerDeployment, path: Path, form: str = "loop") -> None:
    _require_room(net)
    weights = with_a_neuron(net.weights)
    model = helper.make_model(
        _one_step(weights) if form == "step" else _evaluation(net, weights),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="rnnir",
        doc_string=net.summary,
    )
    helper.set_model_props(model, {"rnnir": json.dumps(net.facts(), sort_keys=True)})
    write_bytes(path, model.SerializeToString(deterministic=True))


def _require_room(net: LayerDeployment) -> None:
    (neurons, inputs), outputs = net.weights.A_x.shape, len(net.weights.b_o)
    if (size := (neurons + outputs) * (neurons + inputs + 1) * net.number.bits // 8) > MAX_BYTES:
        raise InputError(
            f"the dense weights of {neurons:,} neurons take {size / 2**30:.2f} GiB, past ONNX's "
            "limit of 2 GiB: export to C, which stores them sparsely"
        )


def _one_step(weights: DenseWeights) -> Any:
    """From x and h to y and h_next, with no loop."""
    nodes = [
        helper.make_node("Gemm", ["x", "A_x", "b_h"], ["drive"], transB=1),
        helper.make_node("Gemm", ["h", "A_h", "drive"], ["sum"], transB=1),
        helper.make_node("Relu", ["sum"], ["h_next"]),
        helper.make_node("Gemm", ["h_next", "A_o", "b_o"], ["y"], transB=1),
    ]
    inputs = [_batch("x", weights.A_x[0]), _batch("h", weights.b_h)]
    outputs = [_batch("y", weights.b_o), _batch("h_next", weights.b_h)]
    return helper.make_graph(nodes, "step", inputs, outputs, _initializers(weights.to_dict()))


def _evaluation(net: LayerDeployment, weights: DenseWeights) -> Any:
    """From x (batch, inputs) and the scalar `steps` to y (batch, outputs)."""
    (lower, upper), dtype = net.ends, weights.b_h.dtype
    constants = weights.to_dict() | {
        "lower": lower,
        "upper": upper,
        "zero": np.array(0, dtype),
        "nan": np.array(np.nan, dtype),
        "input_axis": np.array([1], np.int64),
        "always": np.array(True),  # without a condition, onnx's own evaluator takes no step
    }
    if net.steps is not None:
        constants["steps"] = np.array(net.steps, np.int64)  # an input's default value
    nodes = [
        *_layer("x", "A_x", "h_first"),
        helper.make_node("Loop", ["steps", "always", "h_first"], ["h_last"], body=_body(weights)),
        helper.make_node("Gemm", ["h_last", "A_o", "b_o"], ["readout"], transB=1),
        *_nan_outside_domain("readout", "y"),
    ]
    inputs = [_batch("x", lower), helper.make_tensor_value_info("steps", TensorProto.INT64, [])]
    outputs = [_batch("y", weights.b_o)]
    return helper.make_graph(nodes, "network", inputs, outputs, _initializers(constants))


def _layer(source: str, matrix: str, result: str) -> list[Any]:
    """result = relu(matrix·source + b_h). The state is zero before step 0, and x is zero after."""
    return [
        helper.make_node("Gemm", [source, matrix, "b_h"], [f"{result}_sum"], transB=1),
        helper.make_node("Relu", [f"{result}_sum"], [result]),
    ]


def _body(weights: DenseWeights) -> Any:
    inputs = [
        helper.make_tensor_value_info("step", TensorProto.INT64, []),
        helper.make_tensor_value_info("running", TensorProto.BOOL, []),
        _batch("h", weights.b_h),
    ]
    outputs = [
        helper.make_tensor_value_info("still_running", TensorProto.BOOL, []),
        _batch("h_next", weights.b_h),
    ]
    carry_on = helper.make_node("Identity", ["running"], ["still_running"])
    return helper.make_graph([carry_on, *_layer("h", "A_h", "h_next")], "step", inputs, outputs)


def _nan_outside_domain(source: str, result: str) -> list[Any]:
    return [
        helper.make_node("GreaterOrEqual", ["x", "lower"], ["above"]),
        helper.make_node("LessOrEqual", ["x", "upper"], ["below"]),
        helper.make_node("And", ["above", "below"], ["inside"]),
        helper.make_node("Where", ["inside", "zero", "nan"], ["faults"]),
        helper.make_node("ReduceSum", ["faults", "input_axis"], ["fault"]),
        helper.make_node("Add", [source, "fault"], [result]),
    ]


def _batch(name: str, like: Any) -> Any:
    """Declare any number of rows like this vector."""
    real = helper.np_dtype_to_tensor_dtype(like.dtype)
    return helper.make_tensor_value_info(name, real, ["batch", len(like)])


def _initializers(constants: dict[str, Any]) -> list[Any]:
    return [numpy_helper.from_array(array, name) for name, array in constants.items()]
