"""What a network computes, as lines of text for exports, reports and notebooks."""

from decimal import ROUND_CEILING, Context

from rnnir.backends.diagram import output_labels
from rnnir.network import Network


def equations(net: Network) -> list[str]:
    """Each output's polynomial and each input's domain, as far as they are known."""
    lines = []
    if (known := net.polynomial) is not None:
        polynomials = known if isinstance(known, tuple) else (known,)
        named = zip(output_labels(net.graph), polynomials, strict=True)
        lines += [f"{label} = {polynomial}" for label, polynomial in named]
    if function := net.graph.attribute("function"):
        lines.append(f"fitted to {function}")
    return lines + [f"{x.label} in {x.domain}" for x in net.graph.inputs if x.domain]


def answering_step(net: Network, dtype: str | None = None) -> int | None:
    """The step that `net(x)` reads, or None if the outputs have no known limit."""
    contract = net.graph.contract
    if contract is None or any(promise.error is None for promise in contract.promises):
        return None
    return net.default_steps(dtype)


def rounded_up(bound: float) -> str:
    """To two digits, so that a bound stays a bound."""
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound):g}"
