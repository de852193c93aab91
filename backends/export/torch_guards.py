"""Keep a torch module's values and slopes right, whatever mode torch is in, or refuse them."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.forward_ad import unpack_dual

from rnnir.backends.export.deployment import Deployment
from rnnir.ir import InputError
from rnnir.ir.number_types import NUMBER_TYPES

_FULL = ("ieee", "none")
"""The values of torch's `fp32_precision` that round nothing."""

_THIRDS = {number: number.rounded(1 / 3) for number in NUMBER_TYPES.values()}

Deploy = Callable[[str], Deployment]
"""The network in the named number type. It raises where the type cannot hold the network."""


class GuardedModule(nn.Module):  # type: ignore[misc]
    """The base of both kinds of module.

    `no_slope` says why the output has no slope in x worth having, or is None if it has one.
    `tokens` is the number of tokens, from the first on, that lie in the domain.
    """

    def __init__(self, net: Deployment, deploy: Deploy, no_slope: str | None, tokens: int) -> None:
        super().__init__()
        self._number, self._deploy, self._no_slope = net.number, deploy, no_slope
        self._narrowed: Deployment | None = None
        # Any cast of the module rounds this third too, which then shows the shortest type so far.
        buffers = {"_third": np.array(1 / 3), **_nudges(net, tokens)}
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array.astype(net.number.name)), False)

    def after_casts(self) -> Deployment | None:
        """The network in the shorter type that the module has been cast to, if it has been."""
        types = [number for number in NUMBER_TYPES.values() if number.bits <= self._number.bits]
        if _is_captured() or self._third.is_meta:
            held = [n for n in types if n.bits <= 8 * self._third.element_size()]
        else:
            held = [n for n in types if self._third.cpu().double() == _THIRDS[n]]
        if not held:
            raise InputError(
                "this module has been cast to a type shorter than float32, which loses the "
                "network's digits: take a fresh one from to_torch(), and keep it out of the cast"
            )
        if held[0] != self._number and self._narrowed is None:
            try:
                self._narrowed = self._deploy(held[0].name)
            except InputError as error:
                raise InputError(f"this module has been cast to {held[0]}, but {error}") from None
        return self._narrowed

    def guarded(self, run: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """run(x), for x of shape (batch, time, inputs), in full precision and with a true slope."""
        if x.is_meta:
            return run(x)
        if torch.is_autocast_enabled(x.device.type) and x.element_size() == 2:
            x = x.to(self._third.dtype)  # as autocast does for torch's own float32 operators
        with torch.autocast(x.device.type, enabled=False):
            if x.dtype != torch.float32:
                return self._with_slope(run, x)
            if _is_captured():  # the captured graph will run without this Python around it
                return self._with_slope(run, x) + _nan_if_rounded(x)
            with _FULL_FLOAT32.held():
                return self._with_slope(run, x)

    def _with_slope(self, run: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Round numbers such as 0, 1/2 and the domain's ends lie on the kinks of many ReLUs at
        once, where autograd mixes their two sides. So slopes are taken just beside x.
        """
        if not self._no_slope and not self._nudge.shape[0]:
            return run(x)
        if _is_captured() and (self._no_slope or not x.requires_grad):
            return run(x + (x - x).sqrt())  # the same x, with a slope of NaN
        if not x.requires_grad and unpack_dual(x).tangent is None:
            return run(x)
        if self._no_slope:
            return run(_Slopeless.apply(x, self._no_slope))
        nudge = nn.functional.pad(self._nudge, (0, 0, 0, x.shape[1] - self._nudge.shape[0]))
        beside = run(x + torch.where(x > self._centre, -nudge, nudge))
        with torch.no_grad():
            y = run(x.detach())
        return y + (beside - beside.detach())


def _nudges(net: Deployment, tokens: int) -> dict[str, Any]:
    """How far towards the centre of its domain each entry of x moves for a slope.

    That is well past rounding, and well short of ε^½, the cell on which the network is straight.
    No two entries move alike, so that their difference leaves its kinks too.
    """
    box = [side.floats if side else (0.0, 0.0) for side in net.graph.domain]
    (lo, hi), epsilon = np.array(box).reshape(-1, 2).T, float(net.number.epsilon)
    least = np.maximum(epsilon**0.75 * (hi / 8 - lo / 8), 4 * epsilon * np.maximum(-lo, hi))
    entries = np.arange(1, 1 + tokens * len(box) * any(net.graph.domain)).reshape(-1, len(box))
    return {"_centre": lo / 2 + hi / 2, "_nudge": least * (1 + entries * np.pi % 1)}


class _Slopeless(torch.autograd.Function):  # type: ignore[misc]
    """The identity, whose slope is refused in both modes of autograd."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, reason: str) -> Tensor:
        return x.clone()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, str], output: Tensor) -> None:
        context.reason = inputs[1]

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> NoReturn:
        raise InputError(context.reason)

    jvp = backward


def _is_captured() -> bool:
    return bool(torch.jit.is_tracing() or torch.compiler.is_exporting())


def _nan_if_rounded(x: Tensor) -> Tensor:
    """Zero, or NaN if a third does not pass unchanged through an RNN and a Linear of ones.

    They are large enough for torch to choose the kernels that round, and made from x so that no
    optimiser works them out beforehand.
    """
    thirds, identity = x.new_full((64, 1, 64), 1 / 3), torch.eye(64).to(x)
    state = x.new_zeros(1, 64, 64) + (x.detach().flatten()[:1].sum() > math.inf)
    passed, _ = torch.rnn_relu(thirds, state, [identity] * 2, False, 1, 0.0, False, False, True)
    kept = nn.functional.linear(passed, identity) == thirds
    return torch.where(kept.all(), x.new_zeros(()), math.nan)


class _FullFloat32:
    """Turns off TF32 and bfloat16 in float32 products, while any thread is in a module.

    torch keeps these settings for the whole process, and on a GPU its RNNs use TF32 by default.
    """

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._turn_off_rounding()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()

    def _turn_off_rounding(self) -> None:
        backends, undo = torch.backends, self._undo
        # cuDNN's own setting could not be put back as it was, so the RNN does without cuDNN.
        if backends.cudnn.enabled and backends.cudnn.rnn.fp32_precision not in _FULL:
            undo.callback(setattr, backends.cudnn, "enabled", True)
            backends.cudnn.enabled = False
        settings = backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.rnn
        if all(setting.fp32_precision in _FULL for setting in settings):
            return
        for setting in settings:
            undo.callback(_restore, setting, setting.fp32_precision)
        # torch's older setting must agree with these. It cannot be read if it does not already.
        with suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        for setting in settings:
            setting.fp32_precision = "ieee"


def _restore(setting: Any, precision: str) -> None:
    """A setting that followed a more general one goes back to following it."""
    setting.fp32_precision = "none"
    if setting.fp32_precision != precision:
        setting.fp32_precision = precision


_FULL_FLOAT32 = _FullFloat32()
