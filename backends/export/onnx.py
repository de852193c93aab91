"""A single-layer network as an ONNX model: a whole evaluation, or one step of the recurrence.

The evaluation is a `Loop`, because onnxruntime refuses the `RNN` operator in float64.

Some runtimes compute in a shorter type than a model names. So the model sends two rows whose
products are known through each of its matrices, and answers NaN if they come out wrong.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rnnir.backends.arrays import DenseWeights
from rnnir.backends.export.deployment import LayerDeployment, ends_of, with_a_neuron
from rnnir.backends.export.known_rows import known_rows
from rnnir.ir import InputError
from rnnir.support.array_types import Floats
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


class _Nodes:
    """The nodes of one graph and its constants. Each method returns the name of its result."""

    def __init__(self, weights: DenseWeights) -> None:
        self._weights, self._dtype = weights.to_dict(), weights.b_h.dtype
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = dict(self._weights)
        self._misses: list[str] = []

    def add(self, operator: str, *operands: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def constant(self, name: str, value: Any, dtype: Any = None) -> str:
        self._constants[name] = np.asarray(value, dtype or self._dtype)
        return name

    def product(self, source: str, matrix: str, bias: str | None = None) -> str:
        """source·matrixᵀ + bias. The known rows share the operator, and so its precision."""
        known = known_rows(self._weights[matrix], self._weights[bias] if bias else None)
        rows, leading, rest, slack = (
            self.constant(f"{matrix}_{part}", array) for part, array in known._asdict().items()
        )
        batch = self.add("Concat", rows, source, axis=0)
        sums = self.add("Gemm", batch, matrix, *filter(None, [bias]), transB=1)
        first, cut, last = (
            self.constant(f"row{row}", [row], np.int64) for row in (0, len(known.rows), 2**31 - 1)
        )
        # An optimiser would join two subtractions in a row, and round their constants' sum.
        beyond = self.add("Abs", self.add("Sub", self.add("Slice", sums, first, cut), leading))
        error = self.add("Sub", beyond, rest)
        self._misses.append(self.add("Greater", self.add("Abs", error), slack))
        return self.add("Slice", sums, cut, last)

    def nan_if_rounded(self) -> str:
        """Zero if every known row so far has come out right, and otherwise NaN."""
        zero, nan = self.constant("zero", 0), self.constant("nan", np.nan)
        total, *others = (
            self.add("ReduceSum", self.add("Where", miss, nan, zero)) for miss in self._misses
        )
        for other in others:
            total = self.add("Add", total, other)
        return total

    def nan_outside(self, x: str, lower: Floats, upper: Floats) -> str:
        """A column that is zero for each row of x in the domain, and NaN for the others."""
        above = self.add("GreaterOrEqual", x, self.constant("lower", lower))
        below = self.add("LessOrEqual", x, self.constant("upper", upper))
        zero, nan = self.constant("zero", 0), self.constant("nan", np.nan)
        faults = self.add("Where", self.add("And", above, below), zero, nan)
        return self.add("ReduceSum", faults, self.constant("input_axis", [1], np.int64))

    def nan_if_negative(self, count: str) -> str:
        negative = self.add("Less", count, self.constant("no_steps", 0, np.int64))
        return self.add("Where", negative, self.constant("nan", np.nan), self.constant("zero", 0))

    def graph(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        constants = [numpy_helper.from_array(array, key) for key, array in self._constants.items()]
        return helper.make_graph(self._nodes, name, inputs, outputs, constants)


def _one_step(weights: DenseWeights) -> Any:
    """From x and h to y and h_next, with no loop."""
    nodes = _Nodes(weights)
    sums = nodes.add("Add", nodes.product("h", "A_h"), nodes.product("x", "A_x", "b_h"))
    h = nodes.add("Relu", sums)
    y = nodes.product(h, "A_o", "b_o")
    fault = nodes.nan_if_rounded()
    nodes.add("Add", y, fault, name="y")
    nodes.add("Add", h, fault, name="h_next")
    inputs = [_batch("x", weights.A_x[0]), _batch("h", weights.b_h)]
    return nodes.graph("step", inputs, [_batch("y", weights.b_o), _batch("h_next", weights.b_h)])


def _evaluation(net: LayerDeployment, weights: DenseWeights) -> Any:
    """From x (batch, inputs) and the scalar `steps` to y (batch, outputs)."""
    nodes, (lower, upper) = _Nodes(weights), ends_of(net)
    if net.steps is not None:
        nodes.constant("steps", net.steps, np.int64)  # an input's default value
    # Without a condition, onnx's own evaluator takes no step.
    always = nodes.constant("always", True, np.bool_)
    first = nodes.add("Relu", nodes.product("x", "A_x", "b_h"))
    nodes.product(first, "A_h")  # checked once, to keep the loop quick
    # OpenVINO would take -1 to mean for ever.
    count = nodes.add("Max", "steps", nodes.constant("no_steps", 0, np.int64))
    last = nodes.add("Loop", count, always, first, body=_body(weights))
    y = nodes.product(last, "A_o", "b_o")
    fault = nodes.add("Add", nodes.nan_outside("x", lower, upper), nodes.nan_if_rounded())
    nodes.add("Add", y, nodes.add("Add", fault, nodes.nan_if_negative("steps")), name="y")
    inputs = [_batch("x", lower), helper.make_tensor_value_info("steps", TensorProto.INT64, [])]
    return nodes.graph("network", inputs, [_batch("y", weights.b_o)])


def _body(weights: DenseWeights) -> Any:
    """h_next = relu(A_h·h + b_h), since x is zero after step 0."""
    nodes = [
        helper.make_node("Identity", ["running"], ["still_running"]),
        helper.make_node("Gemm", ["h", "A_h", "b_h"], ["sum"], transB=1),
        helper.make_node("Relu", ["sum"], ["h_next"]),
    ]
    inputs = [
        helper.make_tensor_value_info("step", TensorProto.INT64, []),
        helper.make_tensor_value_info("running", TensorProto.BOOL, []),
        _batch("h", weights.b_h),
    ]
    outputs = [
        helper.make_tensor_value_info("still_running", TensorProto.BOOL, []),
        _batch("h_next", weights.b_h),
    ]
    return helper.make_graph(nodes, "step", inputs, outputs)


def _batch(name: str, like: Any) -> Any:
    """Declare any number of rows like this vector."""
    real = helper.np_dtype_to_tensor_dtype(like.dtype)
    return helper.make_tensor_value_info(name, real, ["batch", len(like)])
