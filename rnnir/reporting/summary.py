"""The head of the report: what the network computes, its figures, and the verdicts on it."""

from collections.abc import Iterator
from html import escape
from itertools import zip_longest

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.describing import caveats, equations, nonzeros, rounded_up
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling.measure import targets_of
from rnnir.ir import Graph
from rnnir.ir.errors import listed
from rnnir.reporting.markup import paragraphs
from rnnir.reporting.sampling import Samples, Span

_LONGEST_HEAD = 900
_LINES_AT_EACH_END = 3


def equation_lines(graph: Graph) -> list[str]:
    """Each clause of a target, such as a piece, has a line of its own."""
    if not (targets := targets_of(graph)):
        return ["No known polynomial", *equations(graph)]
    return [
        part
        for line, target in zip_longest(equations(graph), targets)
        for part in (line.split("; ") if target else [line])
    ]


def abridged(lines: list[str]) -> list[str]:
    """The equations if they are short, or else the two ends of the list and of each line."""
    if sum(map(len, lines)) <= _LONGEST_HEAD and len(lines) <= 4 * _LINES_AT_EACH_END:
        return lines
    if len(lines) > 2 * _LINES_AT_EACH_END + 1:
        lines = [*lines[:_LINES_AT_EACH_END], "…", *lines[-_LINES_AT_EACH_END:]]
    half = _LONGEST_HEAD // 10
    return [
        line
        if len(line) <= 3 * half
        else f"{line[:half].rpartition(' ')[0]} … {line[-half:].partition(' ')[2]}"
        for line in lines
    ]


def origin(net: Lowered, strategy: str | None) -> str:
    if not net.graph.contract:
        return f"imported weights, {net.number}"
    return f"{strategy} strategy, {net.number}" if strategy else net.number.name


def alarms(sizes: SizeAudit) -> str:
    lines = [
        f"The size breaks the bound {bound.name}." for bound in sizes.bounds if not bound.holds
    ]
    if sizes.contradiction:
        lines.append(
            f"The weights contradict this network's contract: {sizes.contradiction}. "
            "Do not rely on the proved bound, wherever this page shows it."
        )
    return f'<div class="alarm" role="alert">{paragraphs(lines)}</div>' if lines else ""


def facts(net: Lowered, samples: Samples, sizes: SizeAudit) -> str:
    return "\n".join(
        f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>"
        for name, value in _facts(net, samples, sizes)
    )


def _facts(net: Lowered, samples: Samples, sizes: SizeAudit) -> Iterator[tuple[str, str]]:
    yield "neurons", f"{len(net.graph.neurons):,}"
    yield "non-zeros", f"{nonzeros(net.graph):,}"
    settling = samples.span.settling
    yield "steps", "not settled" if settling and settling.step is None else f"{samples.span.step:,}"
    if samples.bounds is not None:
        name = "contradicted bound" if sizes.contradiction else "proved bound, exact arithmetic"
        yield name, rounded_up(samples.bounds[samples.column])
    if samples.errors is not None:
        yield f"sampled error, {net.number}", f"{samples.errors[:, samples.column].max():.2g}"
    if fit := net.graph.fit:
        yield "sampled error of the fit", f"{fit.error:.2g}"


def verdicts(net: Lowered, samples: Samples, sizes: SizeAudit) -> Iterator[str]:
    """What the figures mean, and which kind each is."""
    if sizes.bounds:
        limits = listed((f"{b.name} = {b.limit:,}" for b in sizes.bounds), "and")
        fits = "within" if all(bound.holds for bound in sizes.bounds) else "not within all of"
        yield (
            f"The size is {fits} the bounds that Hutter, Abadie and Bölcskei (2025) prove for "
            f"their construction at degree {sizes.degree:,}: {limits} neurons."
        )
    yield from _step(net, samples.span)
    if is_proved := samples.bounds is not None and not sizes.contradiction:
        yield (
            "The proved bound is the construction's theorem. It covers the whole domain in exact "
            "arithmetic, and leaves rounding out."
        )
    yield from caveats(net.graph)
    if samples.errors is not None:
        error, why = samples.errors[:, samples.column].max(), ""
        if is_proved and samples.bounds and error > samples.bounds[samples.column]:
            why = ", which is why it can exceed the bound"
        yield (
            f"The sampled error is the largest at {len(samples.points)} points, with the rounding "
            f"of {net.number}{why}. No figure here is certified from the weights."
        )
    if net.graph.fit:
        yield (
            "The bound and the error are against the fit. Against the function itself, add the "
            "error of the fit."
        )


def _step(net: Lowered, span: Span) -> Iterator[str]:
    if span.settling is None:
        if (answer := net.answering_step) not in (None, span.step):
            yield f"It is read at step {span.step:,}, as asked. Its default is step {answer:,}."
    elif span.settling.step is None:
        yield (
            f"The output has not settled by step {span.settling.horizon:,}, so it is read at step "
            f"{span.step}. Choose another with --steps, or steps= in Python."
        )
    else:
        yield (
            f"No contract says when to read it. At a few sampled points the output settles at step "
            f"{span.step:,}, and stays there to step {span.settling.horizon:,}, the run's last."
        )
