"""Long runs that keep every step, within limits on time and memory."""

import numpy as np

from rnnir.analysis.describing import nonzeros
from rnnir.analysis.lowered import Lowered
from rnnir.ir import InputError
from rnnir.support.array_types import Floats

MOST_VALUES = 2**27

_MOST_CSR_STEPS = 2**15
_MOST_OPERATIONS = 2**33


def operations_a_step(net: Lowered) -> int:
    return nonzeros(net.graph) + len(net.graph.neurons) + 1


def affordable_steps(net: Lowered, count: int) -> int:
    """How far this many points can be run in a few seconds."""
    ports = len(net.graph.inputs) + len(net.graph.outputs)
    steps = min(_MOST_OPERATIONS // operations_a_step(net), MOST_VALUES // (4 * ports)) // count
    return max(steps, 256)


def backend_for(last: int) -> str:
    """CSR runs the exported arrays as they stand, but spends microseconds on every step."""
    return "csr" if last <= _MOST_CSR_STEPS else "native"


def outputs_over_time(net: Lowered, points: Floats, last: int) -> Floats:
    """y[0] to y[last] for these pulses, of shape (points, last + 1, outputs)."""
    require_room(last, len(points) * (len(net.graph.inputs) + len(net.graph.outputs)))
    pulses = np.zeros((len(points), last + 1, points.shape[1]), points.dtype)
    pulses[:, 0] = points
    return net.simulator.run(pulses, backend_for(last))


def require_room(last: int, values_a_step: int) -> None:
    if (last + 1) * values_a_step > MOST_VALUES:
        raise InputError(
            f"a plot of this network has room for {MOST_VALUES // values_a_step - 1:,} steps, and "
            f"this one needs {last:,}: ask for fewer steps"
        )
