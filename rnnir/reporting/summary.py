"""The head of the report: what the network computes, its figures, and the verdicts on it."""

from collections.abc import Iterator
from html import escape
from itertools import zip_longest

from rnnir.analysis.audit.size import SizeAudit
from rnnir.analysis.describing import caveats, equations, nonzeros, rounded_up
from rnnir.analysis.lowered import Lowered
from rnnir.analysis.proving import in_full, quick_certificate
from rnnir.analysis.sampling.measure import targets_of
from rnnir.backends.diagram.captions import counted
from rnnir.backends.diagram.shapes import output_labels
from rnnir.certifier.certificate import rounded
from rnnir.constructions.strategies import STRATEGIES
from rnnir.ir import Graph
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


def head_lines(graph: Graph) -> list[str]:
    """What the network computes, in a few lines. A fit goes by its function's name."""
    if not (fit := graph.fit) or not (targets := targets_of(graph)):
        return _abridged(equation_lines(graph))
    domains = [f"{x.label} in {x.domain}" for x in graph.inputs if x.domain]
    outputs = ", ".join(output_labels(graph))
    if not fit.tolerance:
        return _abridged([f"{outputs}: built from a fit to {fit.name}", *domains])
    pieces = len(targets[0].breakpoints) - 1
    shape = counted(pieces, "polynomial piece") if pieces > 1 else "a polynomial"
    through = f"through a fit by {shape} of degree {targets[0].degree:,}"
    return _abridged([f"{outputs} ≈ {fit.name}", *domains, through])


def _abridged(lines: list[str]) -> list[str]:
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
    if strategy in STRATEGIES:
        return f"{strategy} strategy, {net.number}"
    is_imported = any(block.kind == "imported" for block in net.graph.blocks)
    return f"imported weights, {net.number}" if is_imported else net.number.name


def alarms(net: Lowered, sizes: SizeAudit) -> str:
    lines = [
        f"The size breaks the bound {bound.name}." for bound in sizes.bounds if not bound.holds
    ]
    if sizes.contradiction:
        lines.append(
            f"The weights contradict this network's contract: {sizes.contradiction}. "
            "Do not rely on the proved bound, wherever this page shows it."
        )
    elif net.refusal:
        lines.append(f"Its answers and float exports are refused: {net.refusal}.")
    return f'<div class="alarm" role="alert">{paragraphs(lines)}</div>' if lines else ""


def facts(net: Lowered, samples: Samples, sizes: SizeAudit) -> str:
    return "\n".join(
        f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>"
        for name, value in _facts(net, samples, sizes)
    )


def _facts(net: Lowered, samples: Samples, sizes: SizeAudit) -> Iterator[tuple[str, str]]:
    yield "neurons", f"{len(net.graph.neurons):,}"
    yield "non-zeros", f"{nonzeros(net.graph):,}"
    yield "largest weight", f"{sizes.largest_weight:.3g}"
    settling = samples.span.settling
    yield "steps", "not settled" if settling and settling.step is None else f"{samples.span.step:,}"
    if samples.bounds is not None:
        name = "contradicted bound" if sizes.contradiction else "proved bound, exact arithmetic"
        yield name, rounded_up(samples.bounds[samples.column])
    if samples.errors is not None:
        yield f"sampled error, {net.number}", f"{samples.errors[:, samples.column].max():.2g}"
    if fit := net.graph.fit:
        yield "sampled error of the fit", f"{fit.error:.2g}"
    if proof := quick_certificate(net, samples.span.step):
        yield f"certified bound, {net.number}", rounded(proof.bound)


def verdicts(net: Lowered, samples: Samples, sizes: SizeAudit) -> Iterator[str]:
    """What the figures mean, and which kind each is."""
    yield from _step(net, samples.span)
    if is_proved := samples.bounds is not None and not sizes.contradiction:
        yield (
            "The proved bound limits the absolute error at that step, over the whole domain. It is "
            "a theorem about the way the network was built, in exact arithmetic, so it leaves "
            "rounding out."
        )
    yield from caveats(net.graph)
    if samples.errors is not None:
        error, why = samples.errors[:, samples.column].max(), ""
        if is_proved and samples.bounds and error > samples.bounds[samples.column]:
            why = ", which is why it can exceed the bound"
        yield (
            f"The sampled error is the largest at {len(samples.points)} points, with the rounding "
            f"of {net.number}{why}."
        )
    if net.graph.fit:
        yield (
            "The proved bound and the sampled error are against the fit. Against the function "
            "itself, add the error of the fit."
        )
    yield in_full(quick_certificate(net, samples.span.step))


def _step(net: Lowered, span: Span) -> Iterator[str]:
    if span.settling is None:
        if (answer := net.answering_step) == span.step:
            yield f"The answer is the output at step {span.step:,}."
        else:
            default = "" if answer is None else f" Its default is step {answer:,}."
            yield f"The output is read at step {span.step:,}, as asked.{default}"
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
