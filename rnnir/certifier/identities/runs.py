"""A symbolic run of a network, for all inputs in a box at once."""

from collections.abc import Sequence

from rnnir.certifier.identities.centres import Centres
from rnnir.certifier.identities.divisors import Divisors
from rnnir.certifier.identities.forms import NOTHING, Form, Symbol, Value, read
from rnnir.certifier.identities.ranges import range_of
from rnnir.certifier.identities.rounding import Rounded, Rounding
from rnnir.certifier.identities.series import Series
from rnnir.certifier.identities.spans import Span, magnitude, overlap, widened
from rnnir.certifier.identities.squares import Context, Kink, Step
from rnnir.certifier.identities.system import System, minus
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.model import ceiling_of
from rnnir.ir.rational import ONE, Q

_CENTRE_BITS, _EXACT_CENTRE_BITS = 100, 300


class Run:
    """After step `t`, `neurons` holds in every real run. Before the first step, t is -1."""

    def __init__(
        self,
        system: System,
        roundings: Sequence[Rounding],
        box: Sequence[Span],
        work: Work,
        squares: bool = True,
        divides: bool = False,
    ) -> None:
        if system.number and any(magnitude(span) > ceiling_of(system.number) for span in box):
            raise NoProof("overflow cannot be ruled out")
        self.system, self.t, self._work = system, -1, work
        self.centres = Centres(box, _CENTRE_BITS if system.number else _EXACT_CENTRE_BITS, work)
        self.neurons = [NOTHING] * len(system.rows)
        divisors = Divisors(self.centres, len(box), work) if divides else None
        kinks: dict[Symbol, Kink] | None = {} if squares else None
        self._context = Context(system, roundings, self.centres, kinks, work, divisors)
        self._chained: set[int] = set()

    @property
    def sources(self) -> list[Value]:
        """What the next step reads. The inputs are a pulse at step 0."""
        pulse = (Value.near({x: ONE}) if self.t < 0 else NOTHING for x in self.centres.inputs)
        return [*self.neurons, Value.within(ONE, ONE), *pulse]

    def step(self) -> Step:
        self._work.spend(20)
        step = Step(self._context, self.t + 1, self.sources, self._chained)
        self.t, self.neurons, self._chained = self.t + 1, step.neurons, step.chained
        return step

    def advance_to(self, t: int) -> None:
        while self.t < t:
            self.step()

    def error(self, output: int, target: Series) -> Span:
        """Where the computed output, less the target, lies at this step."""
        form, radius, rounded = self._output(output)
        miss = range_of(minus(self.centres.centre(form), target), self._work)
        by_form = widened(miss, self.centres.distance(form) + radius + rounded.error)
        (lo, hi), (least, most) = rounded.span, range_of(target, self._work)
        return overlap(by_form, (lo - most, hi - least))

    def quotient_error(self, output: int, top: Series, bottom: Series) -> Span:
        """The same for the target top/bottom, in a run that divides."""
        assert self._context.divisors
        form, radius, rounded = self._output(output)
        return widened(self._context.divisors.error(form, top, bottom), radius + rounded.error)

    def _output(self, output: int) -> tuple[Form, Q, Rounded]:
        row, sources = self.system.outputs[output], self.sources
        rounded = Rounding(row, self.system, self._work)([source.span for source in sources])
        return *read(row, sources), rounded
