"""A single-layer network as a LaTeX document with exact weights: matrices, or update equations.

The body needs amsmath alone and defines nothing, so it can be pasted.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from rnnir.backends.arrays import to_text
from rnnir.backends.export.deployment import LayerDeployment
from rnnir.ir import Affine, Graph, InputError, Q
from rnnir.ir.errors import require_integer
from rnnir.ir.printer import TIMES
from rnnir.ir.rational import show
from rnnir.ir.targets.base import Notation
from rnnir.support.files import write_bytes
from rnnir.support.latex import escape

MAX_TYPESET_WEIGHTS = 50_000
MAX_PARAGRAPH = 500_000
"""In characters of source. TeX keeps a whole paragraph in a memory of fixed size."""

LINE_WIDTH = 66
"""In digits, on a page of the article class. Two of them part the columns of a matrix."""

MOST_ROWS = 24
"""Of a matrix, which cannot run over a page."""

_UNBROKEN_DIGITS = 30
_LEAST_EXPONENT = 14

_RECURRENCE = r"""\[
h[t] = \operatorname{ReLU}(A_h h[t-1] + A_x x[t] + b_h), \qquad y[t] = A_o h[t] + b_o
\]"""


def write(net: LayerDeployment, path: Path, form: str | None = None) -> None:
    """Without a form: matrices if they fit the page, and otherwise equations."""
    graph = net.graph
    rules = [*(neuron.update for neuron in graph.neurons), *graph.outputs]
    weights = sum(len(rule.terms) for rule in rules)
    require_integer("for LaTeX, the number of weights", weights, 0, MAX_TYPESET_WEIGHTS)
    matrices = None if form == "equations" else _matrices(graph)
    if form == "matrices" and not matrices:
        raise InputError("this network's matrices do not fit a page: use the form equations")
    paragraphs = [*_introduction(net), *(matrices or _equations(graph))]
    if max(map(len, paragraphs)) > MAX_PARAGRAPH:
        raise InputError("one of this network's equations is too long for TeX: export to .json")
    body = "\n\n".join(map(_wrapped, paragraphs))
    write_bytes(
        path,
        "% Written by rnnir. The weights are exact.\n"
        "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\n"
        f"\\begin{{flushleft}}\n{body}\n\\end{{flushleft}}\n\\end{{document}}\n".encode(),
    )


def _introduction(net: LayerDeployment) -> Iterator[str]:
    graph, xs = net.graph, _symbols("x", len(net.graph.inputs))
    yield f"A ReLU recurrent network of {len(graph.neurons)} neurons, which start from $h[-1] = 0$."
    promises = graph.contract.promises if graph.contract else ()
    names = dict(zip(graph.input_names, xs, strict=True))
    latex = Notation(
        _brief, names.__getitem__, r"\operatorname{{{}}}", "^{{{}}}", "_{{{}}}", r"\,", r"\in"
    )
    for y, promise in zip(_symbols("y", len(promises)), promises, strict=True):
        for formula, on, defines in promise.target.clauses(latex) if promise.target else ():
            left = f"{defines} =" if defines else rf"{y} \approx"
            yield _hanging(f"${left} {formula}$" + f" on ${on}$" * bool(on))
    if graph.fit and graph.fit.tolerance:
        yield f"It is fitted to {escape(graph.fit.name)}."
    for x, entry in zip(xs, graph.inputs, strict=True):
        ends = ", ".join(map(_number, (d.lo, d.hi))) if (d := entry.domain) else None
        name = "" if entry.label == x else f" is {escape(entry.label)}"
        yield f"The input ${x}" + (rf" \in [{ends}]$" if ends else "$") + f"{name}."
    if net.steps is not None:
        yield f"Feed $x$ at step 0 and zeros after it, and read $y$ at step {net.steps}."
    yield from map(escape, net.caveats)


def _matrices(graph: Graph) -> list[str] | None:
    """The five arrays and the neurons' names, or None if some array would leave the page."""
    if not 0 < len(graph.neurons) <= MOST_ROWS or len(graph.outputs) > MOST_ROWS:
        return None
    displays = [_RECURRENCE]
    for name, entries in to_text(graph, _number).items():
        rows = entries if name.startswith("A") else [[entry] for entry in entries]
        if sum(2 + max(map(_width, column)) for column in zip(*rows, strict=True)) > LINE_WIDTH - 8:
            return None
        body = " \\\\[2pt]\n".join(" & ".join(row) for row in rows)
        array = f"\\begin{{array}}{{{'r' * len(rows[0])}}}\n{body}\n\\end{{array}}"
        displays.append(f"\\[\n{name} = \\left[{array}\\right]\n\\]")
    names = ", ".join(escape(neuron.name) for neuron in graph.neurons)
    return ["\n".join([*displays, f"The neurons are, in order: {names}."])]


def _equations(graph: Graph) -> Iterator[str]:
    """Each is a paragraph, so that TeX breaks it across lines and pages."""
    hs = {neuron.name: f"h_{{{i}}}" for i, neuron in enumerate(graph.neurons, 1)}
    symbols = hs | dict(zip(graph.input_names, _symbols("x", len(graph.inputs)), strict=True))

    def right_side(rule: Affine) -> str:
        terms = [  # in braces, so that no line breaks within [t-1]
            (weight, f"{{{symbols[ref.name]}{TIMES[ref.delay]}}}")
            for ref, weight in rule.terms.items()
        ]
        return _sum([*terms, (rule.bias, "")])

    for block in graph.blocks:
        yield rf"\medskip\textbf{{{escape(block.name)}}}\nopagebreak"
        for neuron in block.neurons:
            rule = rf"{hs[neuron.name]}[t] = \operatorname{{ReLU}}({right_side(neuron.update)})"
            yield _hanging(rf"${rule}$ \quad({escape(neuron.role)})")
    yield r"\medskip\textbf{output}\nopagebreak"
    for y, rule_of_y in zip(_symbols("y", len(graph.outputs)), graph.outputs, strict=True):
        yield _hanging(f"${y}[t] = {right_side(rule_of_y)}$")


def _symbols(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}_{{{i}}}" for i in range(1, count + 1)]


def _sum(terms: Iterable[tuple[Q, str]]) -> str:
    parts = []
    for weight, symbol in terms:
        if weight:
            factors = [_number(abs(weight))] * (abs(weight) != 1 or not symbol) + [symbol]
            parts += ["-" if weight < 0 else "+", r"\,".join(filter(None, factors))]
    return " ".join(parts).removeprefix("+ ") or "0"


def _brief(value: Q) -> str:
    """For the target, which is only described: a long fraction becomes a decimal of 17 digits."""
    if len(str(value)) <= 17:
        return _number(value)
    return re.sub(r"e\+?(-?)0*([0-9]+)", r" \\cdot 10^{\1\2}", show(value))


def _number(value: Q) -> str:
    """A fraction, or a quotient that can break across lines where it is long."""
    sign, top, bottom = "-" * (value < 0), _whole(abs(value.numerator)), _whole(value.denominator)
    if max(len(top), len(bottom)) <= _UNBROKEN_DIGITS:
        return sign + (top if bottom == "1" else rf"\frac{{{top}}}{{{bottom}}}")
    quotient = top if bottom == "1" else f"({top}) / ({bottom})"
    return sign + re.sub("([0-9]{10})(?=[0-9])", r"\1\\allowbreak ", quotient)


def _whole(number: int) -> str:
    """With a large power of two written as one."""
    exponent = (number & -number).bit_length() - 1
    if exponent < _LEAST_EXPONENT or number % 5**_LEAST_EXPONENT == 0:
        return str(number)
    odd = number >> exponent
    return rf"{odd} \cdot " * (odd != 1) + f"2^{{{exponent}}}"


def _width(number: str) -> int:
    """In digits. A minus sign takes two, and a fraction the wider of its halves."""
    halves = re.sub(r"\\[a-z]+|[-^ ]", "", number).split("}{")
    return 2 * number.startswith("-") + max(len(re.sub("[{}]", "", half)) for half in halves)


def _hanging(text: str) -> str:
    return rf"\hangindent=2em {text}"


def _wrapped(paragraph: str) -> str:
    """TeX reads lines of a limited length."""
    lines = paragraph.split("\n")
    return "\n".join(
        textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False) for line in lines
    )
