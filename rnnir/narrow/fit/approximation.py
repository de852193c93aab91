"""Approximate a function of sequences, in the sup norm or an Lᵖ norm."""

import itertools
import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from rnnir.constructions.narrow import lookup
from rnnir.constructions.narrow.grid import MAX_CODE_BITS, Grid
from rnnir.frontend import read_number, read_positive
from rnnir.ir import InputError
from rnnir.ir.errors import listed, require_integer
from rnnir.ir.rational import to_float
from rnnir.narrow import copying
from rnnir.narrow.arguments import read_task
from rnnir.narrow.fit import lp_error
from rnnir.narrow.fit.mlp_fitter import POOL, MlpFitter
from rnnir.narrow.fit.sequence_target import Function, SequenceTarget, read_target
from rnnir.narrow.fit.sizing import Sizing
from rnnir.narrow.network import NarrowNetwork
from rnnir.support import progress
from rnnir.support.array_types import Floats

SAMPLES = 4_096
"""A finished network is measured on this many fresh sequences."""

_MANY_SAMPLES = 2**19
"""The target alone is cheap, so it gets this many where fewer leave an Lᵖ error in doubt."""

DEFAULT, _DEFAULT_TOLERANCE = "default", 1e-2

_FIT_GOAL = 0.9
_SUP_MARGIN = 0.95
"""Fitting aims at the first share of the tolerance, and the network must meet the second."""


def approximate(
    f: Function,
    *,
    length: int,
    dx: int = 1,
    dy: int = 1,
    domain: Any = (-1, 1),
    tol: float | str | None = DEFAULT,
    cell: str = "rnn",
    activation: str = "tanh",
    norm: str | float = "sup",
    seed: int = 0,
    method: str | None = None,
    neurons: int | None = None,
    bits: int | None = None,
    zero_outside: bool = False,
) -> NarrowNetwork:
    """A network within `tol` of f on samples, or an error that gives the best that was reached.

    f maps arrays (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output.
    With `norm="sup"`, each time gets a fitted MLP of `neurons`, copied by `method` as in
    `from_mlps`. With a number p, `tol` bounds the worst time's (mean |error|^p)^(1/p), and the
    network looks f up on a grid of `bits` a coordinate; `zero_outside` makes it zero outside the
    domain. `neurons` and `bits` grow as needed unless they are given, and then `tol` may be None.
    By default it is 0.01, or that share of the largest |f| if that is less.
    """
    task = read_task(dx, dy, length, domain, cell, activation)
    generator = np.random.default_rng(require_integer("seed", seed, 0))
    power, tolerance = _read_norm(norm), _read_tolerance(tol)
    if not isinstance(zero_outside, bool | np.bool_):
        raise InputError(f"zero_outside must be True or False, not {zero_outside!r}")
    if power is None:
        _refuse_unused('a number for norm, not "sup"', bits=bits, zero_outside=zero_outside or None)
    else:
        _refuse_unused('norm="sup"', method=method, neurons=neurons)
        if activation not in MAX_CODE_BITS:
            raise InputError(
                f"an Lp norm takes the activation {listed(MAX_CODE_BITS)}: for {activation}, "
                'use norm="sup"'
            )
    if tol is None and neurons is None and bits is None:
        raise InputError("without a tolerance, give neurons= for the sup norm or bits= for another")
    if zero_outside and activation != "relu":
        raise InputError('zero_outside needs activation="relu", and cell="rnn" or "brnn"')

    target = read_target(f, task, generator)
    if tol is DEFAULT:
        height = np.abs(target(task.sample(np.random.default_rng(seed), SAMPLES))).max()
        tolerance = tolerance * min(float(height), 1) or tolerance
    if power is None:
        return _fit_and_copy(target, tolerance, method, neurons, generator)
    return _look_up(target, tolerance, power, bits, zero_outside, generator)


def _read_norm(norm: object) -> float | None:
    if isinstance(norm, str | float) and str(norm) in ("sup", "inf"):
        return None
    try:
        if 1 <= (power := read_number(norm)) <= 1000:
            return to_float(power)
    except InputError:
        pass
    raise InputError(f'norm must be "sup" or a number from 1 to 1000, not {norm!r}')


def _read_tolerance(tol: object) -> float:
    if tol is None:
        return math.inf
    if tol is DEFAULT:
        return _DEFAULT_TOLERANCE
    tolerance = read_positive("the tolerance", tol)
    return min(max(to_float(tolerance), sys.float_info.min), sys.float_info.max)


def _refuse_unused(needed: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} needs {needed}")


def _missed(tolerance: float, best: float, how: str) -> InputError:
    spare = ", too close to be sure of on other points" if best <= tolerance else ""
    reached = f"the best error reached is {best:.3g}{spare}"
    return InputError(f"the tolerance {tolerance:g} was not met: {reached}, {how}")


def _errors(net: NarrowNetwork, target: SequenceTarget, unit: Floats) -> Floats:
    """The error (batch, times) in the worst coordinate, from running the network."""
    wanted = target(unit)
    outputs = net.run(target.task.from_unit(unit)).reshape(wanted.shape)
    errors: Floats = np.abs(outputs - wanted).max(axis=2)
    return errors


def _fit_and_copy(
    target: SequenceTarget,
    tolerance: float,
    method: str | None,
    neurons: int | None,
    generator: np.random.Generator,
) -> NarrowNetwork:
    task = target.task
    method = copying.choose_method(task, method)
    sizing = Sizing(task, method)
    sizes = sizing.sizes(neurons)
    target.require_learnable(generator)
    goal = _FIT_GOAL * tolerance if tolerance < math.inf else 0
    steep, jump = target.steepest(generator)
    if jumps := jump > 2 * _SUP_MARGIN * tolerance:
        sizes = sizes[:1]  # no fit can succeed, so the smallest serves to report an error
    pool = np.concatenate([task.sample(generator, POOL), steep])
    outputs, fits = target(pool), []
    # The last time is usually the hardest, so that a failure comes early.
    for time in progress.track(reversed(task.times), "fitting", len(task.times)):
        fitter = MlpFitter(target, time, pool, outputs, generator)
        if neurons is None:
            fit = fitter.smallest(sizes, goal, sizing.copyable)
        else:
            fit = fitter.of_size(sizes[0], goal)
        if fit.error > _SUP_MARGIN * tolerance:
            advice = sizing.advice(fitter.neurons, chosen=neurons is not None)
            if jumps:
                advice = f"the target jumps by {jump:.3g}, so it needs an Lp norm, such as norm=2"
            elif fitter.tanh_suffices:
                advice = 'a tanh fit meets it, but is too deep as ReLUs: use activation="tanh"'
            how = f"after training {fitter.neurons} neurons for time {time}; {advice}"
            raise _missed(tolerance, fit.error, how)
        fits.append(fit)

    net = copying.copy(task, [fit.mlp for fit in reversed(fits)], method)
    unit = np.concatenate([task.sample(generator, SAMPLES), *(fit.worst for fit in fits)])
    error = float(_errors(net, target, unit).max())
    if not error <= _SUP_MARGIN * tolerance:
        how = f"after rounding in the {method} copy with {task.activation}"
        raise _missed(tolerance, error, how)
    return net._with_error(error, tolerance)


def _look_up(
    target: SequenceTarget,
    tolerance: float,
    power: float,
    bits: int | None,
    zero_outside: bool,
    generator: np.random.Generator,
) -> NarrowNetwork:
    """Refine the grid until f at the centres of the cells is close enough, and build that one."""
    task, best = target.task, math.inf
    fewest = 1 if bits is None else require_integer("bits", bits, 1, 64)
    lookup.require_room(Grid(task, fewest))
    target.require_learnable(generator)
    for count in itertools.count(fewest) if bits is None else [fewest]:
        grid = Grid(task, count)
        try:
            lookup.require_room(grid)
        except InputError as refusal:
            how = f"with bits={count - 1}; with more, {refusal}"
            raise _missed(tolerance, best, how) from None
        for size in (SAMPLES, _MANY_SAMPLES):
            sample = lp_error.draw(grid, target, power, size, generator)
            gaps = np.abs(target(grid.centres(sample.unit)) - target(sample.unit)).max(axis=2)
            error, of_grid = sample.norm(gaps)
            if not error < tolerance < of_grid:
                break
        if of_grid <= tolerance:
            resolution = max(error, 0 if bits else tolerance) / 4
            graph = lookup.build(grid, target, resolution, zero_outside)
            net = NarrowNetwork(
                graph.with_attributes(**task.as_text(), norm=f"{power:g}", method="lookup")
            )
            fresh = lp_error.draw(grid, target, power, SAMPLES, generator)
            fresh = replace(fresh, unseen=sample.unseen)  # the grid's samples looked for that
            error, ceiling = fresh.norm(_errors(net, target, fresh.unit))
            if ceiling <= tolerance:
                return net._with_error(error, tolerance)
            if of_grid <= tolerance / 8:  # a finer grid cannot help
                how = f"as each output has only {grid.digit_bits} bits to span its range"
                raise _missed(tolerance, min(best, error), how + " and 0" * zero_outside)
        best = min(best, error)
    raise _missed(tolerance, best, f"with bits={bits}")
