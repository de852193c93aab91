"""Copy a neuron with a delay line. Registers x, y, s and p; T layers for T tokens.

    layer 1       p = G,      s[t] = G - p[t-1] + W[1]·x[t]
    layer j > 1   p = s_in,   s[t] = p[t-1] + W[j]·x[t]

Each layer delays the sum by one token and adds a term, as in Horner's rule. G - p[t-1] is G at the
first token and 0 afterwards, so the pulse G arrives with the finished sum at time T. Where σ
passes only positive numbers, each term is lifted above zero, and the last layer takes that off.
"""

from rnnir.constructions.narrow.machine import Machine, past
from rnnir.constructions.narrow.ridge import Ridge, dot
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ZERO, magnitude_sum


def copy(machine: Machine, ridge: Ridge, output_bound: Q) -> None:
    for register in ("s", "p"):
        machine.declare(register, ridge.pulse + ridge.norm)
    delayed, entering = ridge.pulse - past("p"), Affine.of(ridge.pulse)
    lifted = ZERO
    for count, weights in enumerate(ridge.W, 1):
        lift = magnitude_sum(weights[weights < 0]) if machine.sigma.passes_positives else ZERO
        lifted += lift
        total = delayed + dot(machine, weights) + lift
        if count < len(ridge.W):
            machine.layer("delay", {"p": entering, "s": total})
        else:
            total += ridge.b - ridge.pulse - lifted
            ridge.fire(machine, total, {"p": entering})
        delayed, entering = past("p"), machine["s"]
    machine.drop("p")


def layers(task: Task, tokens: int) -> int:
    return tokens
