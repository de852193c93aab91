"""What a graph computes, in the user's own names, for exports, reports and notebooks."""

from decimal import ROUND_CEILING, Context

from rnnir.analysis.sampling.measure import targets_of
from rnnir.backends.diagram.shapes import output_labels
from rnnir.frontend import read_number
from rnnir.ir import Graph, Target
from rnnir.ir.rational import ZERO, float_above, to_float

ASSUMED = {"pulse": "one pulse in its domain", "domain": "sequences in its domain"}


def named_targets(graph: Graph) -> tuple[Target, ...]:
    """What each output tends to, or nothing if that is not known."""
    labels = {name: x.label for name, x in zip(graph.input_names, graph.inputs, strict=True)}
    return tuple(target.rename(labels) for target in targets_of(graph) or ())


def equations(graph: Graph) -> list[str]:
    """Each output's target and each input's domain, as far as they are known."""
    if graph.signature:
        return []
    lines = [f"{y} = {p}" for y, p in zip(output_labels(graph), named_targets(graph), strict=False)]
    if fit := graph.fit:
        lines.append(f"{'fitted' if fit.tolerance else 'built from a fit'} to {fit.name}")
    elif graph.tolerance:
        lines.append(f"to a tolerance of {to_float(graph.tolerance)!r}")
    return lines + [f"{x.label} in {x.domain}" for x in graph.inputs if x.domain]


def caveats(graph: Graph) -> list[str]:
    """What must be said wherever the proved bound is shown, or the weights are handed on."""
    lines, promises = [], graph.contract.promises if graph.contract else ()
    if residual := graph.contract.residual if graph.contract else ZERO:
        lines.append(
            f"The proved bound ends at a residual of {rounded_up(float_above(residual))}: "
            "running longer gets no closer."
        )
    jumps = (jump for p in promises if p.target for jump in p.target.discontinuities)
    if gap := max((jump.gap for jump in jumps), default=ZERO):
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


def stated_tolerance(graph: Graph) -> float | None:
    """What the user asked for: of a fit and its network together, or of the network alone."""
    if graph.fit:
        return graph.fit.tolerance
    return to_float(graph.tolerance) if graph.tolerance else None


def largest_weight(graph: Graph) -> float:
    """The largest magnitude among all weights and biases."""
    rules = (*(neuron.update for neuron in graph.neurons), *graph.outputs)
    return to_float(max(abs(w) for rule in rules for w in (rule.bias, *rule.terms.values())))


def recorded(graph: Graph, key: str) -> float | None:
    """A figure that the graph keeps among its attributes."""
    return None if (text := graph.attribute(key)) is None else to_float(read_number(text))


def rounded_up(bound: float) -> str:
    """To two digits, so that a bound stays a bound."""
    digits = Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound)
    return format(digits, "e" if 0 < bound < 1e-4 else "g")
