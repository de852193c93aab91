"""What a graph computes, in the user's own names, for exports, reports and notebooks."""

from decimal import ROUND_CEILING, Context

from rnnir.analysis.sampling.measure import targets_of
from rnnir.backends.diagram.shapes import output_labels
from rnnir.frontend import read_number
from rnnir.ir import Graph
from rnnir.ir.piecewise import PiecewisePolynomial, Target
from rnnir.ir.rational import ZERO, float_above, to_float

ASSUMED = {"pulse": "one pulse in its domain", "domain": "sequences in its domain"}


def polynomials(graph: Graph) -> tuple[Target, ...]:
    """What each output tends to, or nothing if that is not known."""
    labels = {name: x.label for name, x in zip(graph.input_names, graph.inputs, strict=True)}
    return tuple(target.rename(labels) for target in targets_of(graph) or ())


def equations(graph: Graph) -> list[str]:
    """Each output's polynomial and each input's domain, as far as they are known."""
    if graph.signature:
        return []
    lines = [f"{y} = {p}" for y, p in zip(output_labels(graph), polynomials(graph), strict=False)]
    if function := graph.attribute("function"):
        lines.append(f"fitted to {function}")
    if functions := graph.attribute("operands_fitted_to"):
        lines.append(f"built from a fit to {functions}")
    return lines + [f"{x.label} in {x.domain}" for x in graph.inputs if x.domain]


def caveats(graph: Graph) -> list[str]:
    """What must be said wherever the proved bound is shown, or the weights are handed on."""
    lines, promises = [], graph.contract.promises if graph.contract else ()
    if residual := graph.contract.residual if graph.contract else ZERO:
        lines.append(
            f"The proved bound ends at a residual of {rounded_up(float_above(residual))}: "
            "running longer gets no closer."
        )
    cut = [p.target for p in promises if isinstance(p.target, PiecewisePolynomial)]
    if gap := max((target.gap for target in cut if target.jumps), default=ZERO):
        lines.append(
            f"The proved bound leaves out the last {rounded_up(float_above(gap))} before each "
            "jump, and rounding can carry an x that is next to a jump across it."
        )
    elif graph.attribute("jumps"):
        lines.append("An operand jumps, and the proved bound leaves out a tiny gap at each jump.")
    if assumed := ASSUMED.get(graph.assumption or ""):
        lines.append(f"Passes have shrunk this network for {assumed} alone.")
    return lines


def nonzeros(graph: Graph) -> int:
    """The number of nonzero entries in A_h."""
    return sum(not ref.is_input for neuron in graph.neurons for ref in neuron.update.terms)


def recorded(graph: Graph, key: str) -> float | None:
    """A figure that the graph keeps among its attributes."""
    return None if (text := graph.attribute(key)) is None else to_float(read_number(text))


def rounded_up(bound: float) -> str:
    """To two digits, so that a bound stays a bound."""
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound):g}"
