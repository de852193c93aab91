"""Audit one network, or a sweep of degrees."""

from collections.abc import Iterable
from typing import overload

from rnnir.analysis.audit.record import Audit
from rnnir.analysis.audit.size import SizeAudit, Sweep, audit_size, audit_with_runs
from rnnir.analysis.audit.width import audit_width
from rnnir.api.compile import compile
from rnnir.frontend.limits import MAX_DEGREE
from rnnir.ir import InputError
from rnnir.ir.errors import require_integer
from rnnir.network import BaseNetwork, Network
from rnnir.passes import Selection, checked
from rnnir.support import progress

_WORTH_PROCESSES = 1_000
"""A sweep whose degrees add up to less is over before other processes could start."""


@overload
def audit(net: Network) -> SizeAudit: ...
@overload
def audit(net: BaseNetwork) -> Audit: ...
def audit(net: BaseNetwork) -> Audit:
    """The network's sizes and bounds, as a record that prints as a table and has `to_dict()`."""
    if not isinstance(net, BaseNetwork):
        raise InputError(f"an audit needs a network, not {type(net).__name__}: compile it first")
    if isinstance(net, Network):
        return audit_with_runs(net.lowered(), net.pass_records)
    return audit_width(net.graph, net.pass_records)


def sweep(degrees: Iterable[int], strategy: str = "paper", passes: Selection = "default") -> Sweep:
    """Build and audit 1 + x + … + x^N on [-1, 1] for each degree N, without running it."""
    if not isinstance(degrees, Iterable):
        raise InputError(f"a sweep needs a range or a list of degrees, not {degrees!r}")
    listed = [require_integer("a degree of the sweep", n, 0, MAX_DEGREE) for n in degrees]
    from joblib import Parallel, delayed  # it is slow to load, and only a sweep needs it

    checked_passes = checked(passes)
    jobs = (delayed(_audit_degree)(degree, strategy, checked_passes) for degree in listed)
    workers = Parallel(-1 if sum(listed) > _WORTH_PROCESSES else 1, return_as="generator")
    return Sweep(progress.track(workers(jobs), "sweeping", len(listed)))


def _audit_degree(degree: int, strategy: str, passes: Selection) -> SizeAudit:
    net = compile([1] * (degree + 1), strategy=strategy, passes=passes)
    return audit_size(net.graph, net.pass_records)
