"""Audit one network, or a sweep of degrees."""

from collections.abc import Iterable
from typing import overload

from rnnir.analysis.audit import Audit
from rnnir.analysis.size_audit import SizeAudit, audit_size
from rnnir.analysis.width_audit import audit_width
from rnnir.api.compiling import compile
from rnnir.frontend.limits import MAX_DEGREE
from rnnir.ir import InputError
from rnnir.ir.errors import require_integer
from rnnir.network import BaseNetwork, Network
from rnnir.passes import Selection, checked
from rnnir.support import progress


@overload
def audit(net: Network) -> SizeAudit: ...
@overload
def audit(net: BaseNetwork) -> Audit: ...
def audit(net: BaseNetwork) -> Audit:
    """The network's sizes and bounds, as a record that prints as a table and has `to_dict()`."""
    if not isinstance(net, BaseNetwork):
        raise InputError(f"an audit needs a network, not {type(net).__name__}: compile it first")
    return (audit_size if isinstance(net, Network) else audit_width)(net.graph, net.pass_records)


def sweep(
    degrees: Iterable[int], strategy: str = "paper", passes: Selection = "default"
) -> list[SizeAudit]:
    """Build and audit 1 + x + … + x^N on [-1, 1] for each degree N."""
    if not isinstance(degrees, Iterable):
        raise InputError(f"a sweep needs a range or a list of degrees, not {degrees!r}")
    listed = [require_integer("a degree of the sweep", n, 0, MAX_DEGREE) for n in degrees]
    passes = checked(passes)
    return [
        audit(compile([1] * (degree + 1), strategy=strategy, passes=passes))
        for degree in progress.track(listed, "sweeping", len(listed))
    ]
