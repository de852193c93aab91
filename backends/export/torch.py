"""Networks as torch modules, around torch's own recurrent cells wherever it has them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from rnnir.backends.export.deployment import Deployment, LayerDeployment, ends_of, with_a_neuron
from rnnir.backends.export.torch_guards import Deploy, GuardedModule
from rnnir.backends.layers import PackedStack, pack
from rnnir.ir import InputError
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import require_integer
from rnnir.support.array_types import Floats

_STEPS_AT_ONCE = 16
"""nn.RNN returns the state at every step, so a long run goes in pieces."""

_LAYERS_AT_ONCE = 128
"""torch takes quadratic time to build a cell of many layers, so a deep stack is several cells."""

_CELLS: dict[tuple[str, str], Callable[..., Any]] = {
    ("rnn", "relu"): partial(nn.RNN, nonlinearity="relu"),
    ("rnn", "tanh"): partial(nn.RNN, nonlinearity="tanh"),
    ("lstm", "tanh"): nn.LSTM,
    ("gru", "tanh"): nn.GRU,
}


def to_module(net: Deployment, deploy: Deploy, no_slope: str | None) -> Any:
    if isinstance(net, LayerDeployment):
        return RecurrentModule(net, deploy, no_slope)
    return StackModule(net, deploy, no_slope)


class RecurrentModule(GuardedModule):
    """A single-layer network: `rnn` is a ReLU nn.RNN, and `readout` an nn.Linear."""

    def __init__(self, net: LayerDeployment, deploy: Deploy, no_slope: str | None) -> None:
        super().__init__(net, deploy, no_slope, tokens=1)
        weights, (lower, upper) = with_a_neuron(net.weights), ends_of(net)
        layer = weights.A_x[None], weights.A_h[None], weights.b_h[None]
        self.rnn = _cell(_CELLS["rnn", "relu"], *layer)
        self.readout = _linear(weights.A_o, weights.b_o)
        self.steps, self.assume = net.steps, net.graph.assumption
        self.register_buffer("lower", torch.tensor(lower))
        self.register_buffer("upper", torch.tensor(upper))

    def forward(self, x: Tensor, steps: int | None = None) -> Tensor:
        """Map points (batch, inputs) to y[steps], or sequences (batch, time, inputs) to every y.

        With one input, points may also have the shape (batch,).
        """
        inputs, narrowed = self.rnn.input_size, self.after_casts()
        if x.ndim == 3 and x.shape[2] == inputs and steps is None:
            return self.guarded(lambda tokens: self.readout(self.rnn(tokens)[0]), x)
        if steps is None:
            steps = narrowed.steps if isinstance(narrowed, LayerDeployment) else self.steps
        if x.ndim == 2 and x.shape[1] == inputs:
            return self._at_points(x, steps)
        if x.ndim == 1 and inputs == 1:
            return self._at_points(x[:, None], steps).squeeze(1)
        raise InputError(
            f"x has the shape {tuple(x.shape)}: give points (batch, {inputs}), "
            f"or sequences (batch, time, {inputs}) without steps"
        )

    def _at_points(self, x: Tensor, steps: int | None) -> Tensor:
        if steps is None:
            raise InputError("this network has no default number of steps: give steps")
        y = self.guarded(partial(self._after_pulse, require_integer("steps", steps, 0)), x[:, None])
        inside = ((x >= self.lower) & (x <= self.upper)).all(dim=1, keepdim=True)
        return torch.where(inside, y, math.nan)

    def _after_pulse(self, steps: int, pulse: Tensor) -> Tensor:
        _, state = self.rnn(pulse)
        # Not from len(x), which torch.jit.trace and torch.export would freeze.
        silence = torch.zeros_like(pulse).expand(-1, _STEPS_AT_ONCE, -1)
        for done in range(0, steps, _STEPS_AT_ONCE):
            _, state = self.rnn(silence[:, : steps - done], state)
        return self.readout(state[0])


class StackModule(GuardedModule):
    """A deep narrow network: `lift`, then each of `cells` in turn, then `projection`."""

    def __init__(self, net: Deployment, deploy: Deploy, no_slope: str | None) -> None:
        stack = pack(net.graph, net.number)
        super().__init__(net, deploy, no_slope, tokens=stack.length)
        self.length, self.vector = stack.length, stack.vector
        self.lift = _linear(stack.lift, None)
        if kind := _CELLS.get((stack.cell, stack.activation)):
            starts = range(0, len(stack.bias), _LAYERS_AT_ONCE)
            pieces = (slice(start, start + _LAYERS_AT_ONCE) for start in starts)
            cells = [_cell(kind, stack.B[part], stack.A[part], stack.bias[part]) for part in pieces]
        else:
            cells = [PlainLayers(stack)]
        self.cells = nn.ModuleList(cells)
        self.projection = _linear(stack.projection, stack.output_bias)
        for name, end in zip(("lower", "upper"), ends_of(net), strict=True):
            self.register_buffer(name, torch.tensor(end), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output."""
        if x.shape[1:] != (self.length, self.lift.in_features):
            raise InputError(
                f"x has the shape {tuple(x.shape)}, "
                f"not (batch, {self.length}, {self.lift.in_features})"
            )
        self.after_casts()
        y = self.guarded(self._through_layers, x)
        inside = ((x >= self.lower) & (x <= self.upper)).flatten(1).all(dim=1, keepdim=True)
        return torch.where(inside if self.vector else inside[:, None], y, math.nan)

    def _through_layers(self, x: Tensor) -> Tensor:
        values = self.lift(x)
        for cell in self.cells:
            values, _ = cell(values)
        return self.projection(values[:, -1] if self.vector else values)


class PlainLayers(nn.Module):  # type: ignore[misc]
    """Layers that torch has no cell for: those with other activations, or run backward in time."""

    def __init__(self, stack: PackedStack) -> None:
        super().__init__()
        self.A, self.B, self.bias = (
            nn.Parameter(torch.tensor(array)) for array in (stack.A, stack.B, stack.bias)
        )
        self.activation = stack.activation
        self.runs_backward: list[bool] = stack.backward.tolist()

    def forward(self, values: Tensor) -> tuple[Tensor, None]:
        """The last layer's sequence and, where torch's cells return their last state, None."""
        activate = ACTIVATIONS[self.activation].on_tensors
        for A, B, bias, backward in zip(self.A, self.B, self.bias, self.runs_backward, strict=True):
            drives = nn.functional.linear(values, B, bias).unbind(1)
            states = [torch.zeros_like(drives[0])]
            for drive in reversed(drives) if backward else drives:
                states.append(activate(torch.addmm(drive, states[-1], A.T)))
            values = torch.stack(states[:0:-1] if backward else states[1:], dim=1)
        return values, None


def _cell(kind: Callable[..., Any], incoming: Floats, recurrent: Floats, bias: Floats) -> Any:
    """One of torch's cells, with a layer for each entry along the arrays' first axis."""
    sizes = incoming.shape[2], recurrent.shape[2], len(bias)
    arrays = {}
    for layer in range(len(bias)):
        arrays[f"weight_ih_l{layer}"] = incoming[layer]
        arrays[f"weight_hh_l{layer}"] = recurrent[layer]
        arrays[f"bias_ih_l{layer}"] = bias[layer]
        arrays[f"bias_hh_l{layer}"] = 0 * bias[layer]
    return _loaded(partial(kind, *sizes, batch_first=True), arrays)


def _linear(weight: Floats, bias: Floats | None) -> Any:
    arrays = {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
    return _loaded(partial(nn.Linear, *weight.shape[::-1], bias=bias is not None), arrays)


def _loaded(build: Callable[..., Any], arrays: dict[str, Floats]) -> Any:
    """A module in the arrays' own number type, which leaves torch's random numbers as they were."""
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    with torch.random.fork_rng(devices=[]):
        module = build(dtype=next(iter(tensors.values())).dtype, device="cpu")
    module.load_state_dict(tensors)
    return module
