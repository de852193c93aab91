"""A function to be approximated or certified against, from text, sympy or a callable."""

import math
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnir.frontend import limits
from rnnir.frontend.objects.sympy_trees import is_sympy, name_of_sympy, read_sympy
from rnnir.frontend.text.expansion import expand
from rnnir.frontend.text.expressions import parse
from rnnir.frontend.text.functions import as_function
from rnnir.frontend.text.spelling import quoted, shortened
from rnnir.frontend.text.syntax import Expression, Node
from rnnir.ir import InputError, Q, input_name
from rnnir.ir.targets.function import Function
from rnnir.support.array_types import Floats

Sampler = Callable[[Floats], Floats]

_WITH_POLES = ("tan", "cot", "sec", "csc", "gamma")


@dataclass(frozen=True)
class SampledFunction:
    """`values` gives NaN where the function has no real value, and an infinity on overflow."""

    name: str
    variable: str
    values: Sampler
    survey_size: int  # how many samples are affordable
    inner_parts: tuple[Sampler, ...] = ()  # narrow features lie at their zeros and extremes
    notes: tuple[str, ...] = ()
    function: Function | None = None  # in the input's name; a callable has none
    expression: Expression | None = None  # as it was typed


def read_target(f: object, declared: Collection[str], probe: Floats) -> SampledFunction:
    """`probe` has a few points of the domain, on which a callable shows if it takes arrays."""
    if isinstance(f, str):
        return _from_expression(parse(f, declared, is_function=True), f.strip(), declared)
    if is_sympy(f) and type(f).__name__ != "Lambda":
        expression = read_sympy(f, limits.MAX_FUNCTION_TOKENS)
        return _from_expression(expression, name_of_sympy(f), declared)
    if not callable(f):
        raise InputError(f'a function is text such as "exp(x)" or a callable, not {quoted(f)}')
    name = str(getattr(f, "__name__", type(f).__name__))
    variable = next(iter(declared), "x")
    if _takes_arrays(f, probe):
        return SampledFunction(name, variable, lambda x: _on_array(f, name, x), 2**18)
    return SampledFunction(name, variable, lambda x: _on_each(f, name, x), 2**16)


def read_function(f: object, labels: Sequence[str]) -> SampledFunction | None:
    """Text or sympy that is no polynomial or quotient with exact coefficients, or else None.

    In several variables, constants such as pi are left for `read_source` to round.
    """
    expression = None
    with suppress(InputError):  # `read_source` knows more kinds of text, and reports the fault
        if isinstance(f, str):
            expression = parse(f, labels, is_function=True)
        elif is_sympy(f):
            expression = read_sympy(f, limits.MAX_FUNCTION_TOKENS)
    if not expression or all(map(_is_rational, expression.root.walk())):
        return None
    is_one_variable = len(labels) == 1 and len(expression.variables) <= 1
    with suppress(InputError):
        if expand(expression).notes == expression.notes or not is_one_variable:
            return None
    if not is_one_variable:
        raise InputError(f"a function such as {quoted(f)} can be a target only in one variable")
    return _from_expression(expression, f.strip() if isinstance(f, str) else name_of_sympy(f), ())


def _is_rational(node: Node) -> bool:
    if node.kind != "power":
        return node.kind != "call"
    return node.operands[1].kind == "number" and node.operands[1].value.denominator == 1


def _from_expression(
    expression: Expression, name: str, declared: Collection[str]
) -> SampledFunction:
    variables = list(dict.fromkeys([*declared, *expression.variables])) or ["x"]
    if len(variables) > 1:
        listing = shortened(", ".join(variables))
        raise InputError(f"only a function of one variable can be fitted, and this has {listing}")
    parts = (part for node in expression.root.walk() for part in _inner_parts(node))
    samplers = tuple(map(_sampler, dict.fromkeys(map(as_function, parts))))
    whole = as_function(expression.root).rename({variables[0]: input_name(0)})
    return SampledFunction(
        name, variables[0], _sampler(whole), 2**13, samplers, expression.notes, whole, expression
    )


def _inner_parts(node: Node) -> list[Node]:
    """The arguments of a nonlinear operation, and a function with poles of its own."""
    parts = node.operands if node.kind in ("reciprocal", "power", "call") else ()
    if node.kind == "call" and node.name in _WITH_POLES:
        parts = (*parts, node)
    return [part for part in parts if part.has_variable]


def _sampler(function: Function) -> Sampler:
    names = function.variables
    return lambda x: np.array(
        [float(function.ball_at(dict.fromkeys(names, Q(at)))) for at in x.tolist()]
    )


def _takes_arrays(f: Callable[..., Any], probe: Floats) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            values = np.asarray(f(probe.copy()))
    except Exception:  # a function of scalars can fail on an array in any way
        return False
    return values.shape == probe.shape and values.dtype.kind in "biufc"


def _on_array(f: Callable[..., Any], name: str, x: Floats) -> Floats:
    try:
        with np.errstate(all="ignore"):
            values: Any = np.ma.asarray(f(x.copy()), complex).filled(np.nan).reshape(x.shape)
    except Exception:  # find the point at fault
        return _on_each(lambda point: f(np.array([point]))[0], name, x)
    return np.where(values.imag == 0, values.real, np.nan)


def _on_each(f: Callable[..., Any], name: str, x: Floats) -> Floats:
    def value_at(point: float) -> float:
        try:
            value = complex(f(point))
        except OverflowError:
            return math.inf
        except (ArithmeticError, ValueError):  # as math.log(0) and 1/0 raise
            return math.nan
        except Exception as error:
            message = f"{name}({point!r}) does not give one number: {error!r}"
            raise InputError(message) from error
        return math.nan if value.imag else value.real

    with np.errstate(all="ignore"):
        return np.array([value_at(point) for point in x.tolist()])
