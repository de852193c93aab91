"""A single-layer network as an ONNX model, with the step count chosen at run time.

The recurrence is a `Loop`, because onnxruntime refuses the `RNN` operator in float64.
"""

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


def _require_room(net: LayerDeployment) -> None:
    (neurons, inputs), outputs = net.weights.A_x.shape, len(net.weights.b_o)
    if (size := (neurons + outputs) * (neurons + inputs + 1) * net.number.bits // 8) > MAX_BYTES:
        raise InputError(
            f"the dense weights of {neurons:,} neurons take {size / 2**30:.2f} GiB, past ONNX's "
            "limit of 2 GiB: export to C, which stores them sparsely"
        )


def write(net: LayerDeployment, path: Path) -> None:
    """A model from x (batch, inputs) and the scalar `steps` to y (batch, outputs)."""
    _require_room(net)
    weights, (lower, upper) = with_a_neuron(net.weights), net.ends
    dtype = weights.b_h.dtype
    real = helper.np_dtype_to_tensor_dtype(dtype)
    constants = weights.to_dict() | {
        "lower": lower,
        "upper": upper,
        "zero": np.array(0, dtype),
        "nan": np.array(np.nan, dtype),
        "input_axis": np.array([1], np.int64),
    }
    if net.steps is not None:
        constants["steps"] = np.array(net.steps, np.int64)  # an input's default value
    nodes = [
        *_step("x", "A_x", "h_first"),
        helper.make_node("Loop", ["steps", "", "h_first"], ["h_last"], body=_body(weights, real)),
        helper.make_node("Gemm", ["h_last", "A_o", "b_o"], ["readout"], transB=1),
        *_nan_outside_domain("readout", "y"),
    ]
    inputs = [
        helper.make_tensor_value_info("x", real, ["batch", len(lower)]),
        helper.make_tensor_value_info("steps", TensorProto.INT64, []),
    ]
    outputs = [helper.make_tensor_value_info("y", real, ["batch", len(weights.b_o)])]
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "network", inputs, outputs, initializers),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="rnnir",
        doc_string=net.summary,
    )
    write_bytes(path, model.SerializeToString(deterministic=True))


def _step(source: str, matrix: str, result: str) -> list[Any]:
    """result = relu(matrix·source + b_h). The state is zero before step 0, and x is zero after."""
    return [
        helper.make_node("Gemm", [source, matrix, "b_h"], [f"{result}_sum"], transB=1),
        helper.make_node("Relu", [f"{result}_sum"], [result]),
    ]


def _body(weights: DenseWeights, real: int) -> Any:
    state = ["batch", len(weights.b_h)]
    inputs = [
        helper.make_tensor_value_info("step", TensorProto.INT64, []),
        helper.make_tensor_value_info("running", TensorProto.BOOL, []),
        helper.make_tensor_value_info("h", real, state),
    ]
    outputs = [
        helper.make_tensor_value_info("still_running", TensorProto.BOOL, []),
        helper.make_tensor_value_info("h_next", real, state),
    ]
    carry_on = helper.make_node("Identity", ["running"], ["still_running"])
    return helper.make_graph([carry_on, *_step("h", "A_h", "h_next")], "step", inputs, outputs)


def _nan_outside_domain(source: str, result: str) -> list[Any]:
    return [
        helper.make_node("GreaterOrEqual", ["x", "lower"], ["above"]),
        helper.make_node("LessOrEqual", ["x", "upper"], ["below"]),
        helper.make_node("And", ["above", "below"], ["inside"]),
        helper.make_node("Where", ["inside", "zero", "nan"], ["faults"]),
        helper.make_node("ReduceSum", ["faults", "input_axis"], ["fault"]),
        helper.make_node("Add", [source, "fault"], [result]),
    ]
