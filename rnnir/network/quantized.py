"""A ReLU RNN in integers: run it on codes, and export it."""

import math
from typing import Any

import numpy as np

from rnnir.backends.integers.deployment import IntegerDeployment
from rnnir.backends.integers.formats import export
from rnnir.backends.integers.kernel import Runner
from rnnir.backends.integers.program import Integers, all_codes
from rnnir.frontend.objects import values
from rnnir.ir import Input, InputError, Q
from rnnir.ir.rational import to_float
from rnnir.support.files import PathLike

_FLOATS_BLUR = 2**32
"""This many codes from 0, an integer or a fraction could change its code by becoming a float."""


class QuantizedNetwork:
    """What `rnnir.quantize` returns. Its figures are proved by running every input code."""

    def __init__(self, deployment: IntegerDeployment) -> None:
        self.deployment = deployment

    @property
    def strategy(self) -> str:
        return self.deployment.strategy

    @property
    def bits(self) -> int:
        """The bits of an input code, and of an output code. Both are signed."""
        return self.deployment.program.bits

    @property
    def hidden_size(self) -> int:
        return len(self.deployment.program.rows)

    @property
    def width(self) -> int:
        """No neuron has more bits."""
        return self.deployment.width

    @property
    def state_bits(self) -> int:
        """The bits of all the neurons together."""
        return self.deployment.program.state_bits

    @property
    def steps(self) -> int:
        """After this step no neuron changes, whatever the input was."""
        return self.deployment.steps

    @property
    def error(self) -> float:
        """The largest error on any input code, in last places, rounded up."""
        return self.deployment.error

    @property
    def last_place(self) -> float:
        """What one unit of an output code is worth."""
        return math.ldexp(1, -self.deployment.program.output_point)

    @property
    def domain(self) -> tuple[float, float]:
        return self.deployment.domain.floats

    def encode(self, x: Any) -> Any:
        """The input code nearest to x, which is a scalar or any array, and within the domain."""
        points, domain = values.as_array(x, False), self.deployment.domain
        codes = all_codes(self.bits)
        step = domain.radius / codes.stop
        exact = domain.magnitude > step * _FLOATS_BLUR and np.asarray(x).dtype.kind != "f"
        points = values.as_array(x, True) if exact else points
        values.require_in_domain(points.reshape(-1, 1), [Input(self.deployment.variable, domain)])
        if exact:
            places = np.vectorize(lambda p: to_float((p - domain.centre) / step), [float])(points)
        else:
            centre = to_float(domain.centre)
            offset = points.astype(float) - centre - to_float(domain.centre - Q(centre))
            places = offset / to_float(domain.radius) * codes.stop
        return np.clip(np.rint(places), codes[0], codes[-1]).astype(np.int64)[()]

    def run(self, codes: Any) -> Any:
        """The output code for each input code."""
        codes = self._checked(codes)
        blocks = Runner(self.deployment.program, self.steps).blocks(codes.ravel(), "running")
        outputs = [np.zeros(0, np.int64), *(outcome.outputs for _, outcome in blocks)]
        return np.concatenate(outputs).reshape(codes.shape)[()]

    def decode(self, codes: Any) -> Any:
        """The value of each output code."""
        return np.ldexp(self._checked(codes), -self.deployment.program.output_point)[()]

    def __call__(self, x: Any) -> Any:
        """decode(run(encode(x))). Rounding x to a code adds to the network's own error."""
        return self.decode(self.run(self.encode(x)))

    def export(self, path: PathLike) -> None:
        """Write .c, with a header beside it, or .json."""
        export(self.deployment, path)

    def __repr__(self) -> str:
        return (
            f"<QuantizedNetwork: {self.strategy}, {self.hidden_size} neurons of width "
            f"{self.width}, {self.bits} bits in and out>"
        )

    def _checked(self, codes: Any) -> Integers:
        array, allowed = values.as_array(codes, False), all_codes(self.bits)
        wide = array.astype(float)  # in float16, 32,767 equals 32,768
        is_code = (wide >= allowed[0]) & (wide <= allowed[-1]) & (wide == np.rint(wide))
        if not is_code.all():
            raise InputError(
                f"{array[~is_code][0]} is no code: a code is a whole number from {allowed[0]:,} to "
                f"{allowed[-1]:,}, and `encode` gives the one for a value"
            )
        return array.astype(np.int64)
