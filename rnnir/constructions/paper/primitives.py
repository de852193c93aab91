"""The smallest networks of Hutter, Abadie and Bölcskei, as printed."""

from dataclasses import replace

from rnnir.constructions.paper.linear_maps import map_input, map_output, numbered_inputs, parallel
from rnnir.ir import Builder, Contract, Graph, Input, Interval, Polynomial, Promise, Q, input_name
from rnnir.ir.clocks import CLOCK_PEAK, add_printed_clock
from rnnir.ir.error_law import ErrorLaw, Steady
from rnnir.ir.rational import ONE, ZERO

_X = Polynomial.variable(input_name(0))


def square(D: Q, name: str = "square") -> Graph:
    """Theorem 8: x² on [-D, D] from seven neurons, within D²/4·4^-t from t = 1.

    With z = |x|/D, each `hat` is the last one folded in two, and z - Σ hats tends to z².
    """
    builder = Builder([Input("x", Interval.symmetric(D))])
    (x,) = builder.inputs
    roles = "pos neg fold excess sum threshold one"
    pos, neg, fold, excess, running, threshold, one = builder.block(name, "square", roles)
    z, hat = pos + neg, fold / 2 - excess

    pos.update(x / D)
    neg.update(-x / D)
    fold.update(z + hat)
    excess.update(z + hat - threshold)
    running.update(running + z - hat)
    threshold.update(threshold / 4 + (1 - one) / 2)
    one.update(1)

    error = ErrorLaw.geometric(D**2 / 4, Steady(1))
    promise = Promise(Interval(ZERO, D**2), error, lipschitz=2 * D, target=_X * _X)
    return builder.finish([D**2 * (running - hat)], Contract((promise,), state=ONE))


def multiply(D: Q) -> Graph:
    """Theorem 12: x₁·x₂ = ((x₁ + x₂)/2)² - ((x₁ - x₂)/2)² on [-D, D]², from 14 neurons."""
    half = Q(1, 2)
    squares = parallel([("", square(D, "plus")), ("", square(D, "minus"))])
    polarised = map_input(squares, [{0: half, 1: half}, {0: half, 1: -half}], squares.domain)
    product = map_output(polarised, [{0: ONE, 1: -ONE}])
    assert product.contract
    promise = replace(product.contract.promises[0], lipschitz=2 * D)  # Lemma 21; the maps give 4D
    return replace(product, contract=replace(product.contract, promises=(promise,)))


def identity(domain: Interval | None = None) -> Graph:
    """Lemma 22: x at every step, exactly, from two neurons."""
    builder = Builder([Input("x", domain)])
    (x,) = builder.inputs
    pos, neg = builder.block("identity", "identity", "pos neg")
    pos.update(pos + x)
    neg.update(neg - x)
    promise = Promise(Interval.point(ZERO), ErrorLaw(), lipschitz=ONE, target=_X, carried=x)
    return builder.finish([pos - neg], Contract((promise,), state=ZERO, gain=ONE))


def clock() -> Graph:
    """Lemma 13: 1 at t = 2, 6, 14, 30, … and 0 otherwise. It ignores its input."""
    builder = Builder([Input("x")])
    tick = add_printed_clock(builder, "clock")
    promise = Promise(Interval(ZERO, ONE), error=None, lipschitz=ZERO, target=None)
    return builder.finish([tick], Contract((promise,), state=CLOCK_PEAK))


def dummy(inputs: int, name: str) -> Graph:
    """Corollary 17's padding: one neuron, with every weight zero."""
    builder = Builder(numbered_inputs([None] * inputs))
    (zero,) = builder.block(name, "dummy", "zero")
    zero.update(0)
    promise = Promise(Interval.point(ZERO), ErrorLaw(), lipschitz=ZERO, target=Polynomial({}))
    return builder.finish([0 * zero], Contract((promise,), state=ZERO))
