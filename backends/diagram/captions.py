"""The words of a diagram: what inputs and outputs mean, and the names that `labels` gives."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from string import digits

from rnnir.backends.diagram.folding import Path
from rnnir.backends.diagram.scope import paths_in, unknown
from rnnir.backends.diagram.shapes import Caption, output_labels
from rnnir.ir import Graph, InputError, Polynomial, Q
from rnnir.ir.rational import ONE, show, to_float
from rnnir.ir.targets.polynomial import Monomial, as_polynomial, divides, parts_of
from rnnir.support.latex import escape

_LONGEST_FORMULA = 24
_LONGEST_IN_A_PATH = 8
_RAISED = str.maketrans(digits, "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SYMBOL = re.compile("([A-Za-z])([0-9]*)")
_NUMBERED = re.compile(r"(?:^|/)(?:input/x|y)[0-9]+(?=/|$)")


class Captions:
    """A label replaces the last words of every path that ends in its key."""

    def __init__(self, graph: Graph, labels: Mapping[str, str] | None) -> None:
        self._given = _checked(graph, {} if labels is None else labels)
        symbols = [self._given.get(x.label) or _symbol(x.label) for x in graph.inputs]
        self.inputs = [
            (symbol, f"in {_signed(str(x.domain))}" if x.domain else "")
            for symbol, x in zip(symbols, graph.inputs, strict=True)
        ]
        """The title and the note of each input, and likewise below of each output."""
        self.outputs = []
        short = []
        variables = dict(zip(graph.input_names, symbols, strict=True))
        for index, name in enumerate(output_labels(graph)):
            formula, note = _meaning(graph, index, variables)
            title = self._given.get(name) or formula or _symbol(name)
            if name not in self._given and formula and len(formula.text) > _LONGEST_IN_A_PATH:
                title = joined(" = ", [_symbol(name), formula])
            is_short = name in self._given or len(title.text) <= _LONGEST_IN_A_PATH
            self.outputs.append((title, note))
            short.append(title if is_short else _symbol(name))
        self._meant = dict(_numbered_blocks(graph, symbols, short))
        self._lengths = sorted({key.count("/") + 1 for key in self._given}, reverse=True)

    def word(self, word: str) -> Caption:
        return self._given.get(word) or Caption(word)

    def of(self, path: Path, start: int = 0) -> Caption:
        """The path from its word number `start` on."""
        words, end = [], len(path)
        while end > start:
            caption, length = self._ending(path[:end])
            words.append(caption)
            end -= length
        return joined("/", words[::-1])

    def _ending(self, path: Path) -> tuple[Caption, int]:
        """The caption for the end of the path, and how many words it replaces."""
        for length in self._lengths:
            if length <= len(path) and (key := "/".join(path[-length:])) in self._given:
                return self._given[key], length
        first, dots, number = path[-1].partition("…")
        if not dots:
            return self._meant.get(path) or Caption(first), 1
        words = first, first.rstrip(digits) + number
        ends = [self._ending((*path[:-1], word))[0] for word in words]
        renamed = tuple(end.text for end in ends) != words
        return joined(" … ", ends) if renamed else Caption(path[-1]), 1


def latex_of(caption: Caption) -> str:
    return escape(caption.text) if caption.latex is None else caption.latex


def joined(joint: str, captions: Iterable[Caption]) -> Caption:
    parts = list(captions)
    text = joint.join(part.text for part in parts)
    if all(part.latex is None for part in parts):
        return Caption(text)
    return Caption(text, escape(joint).join(map(latex_of, parts)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def short_number(value: Q) -> str:
    exact = str(value)
    return _signed(exact if len(exact) <= 6 else f"{to_float(value):.3g}")


def _signed(text: str) -> str:
    return text.replace("-", "−")


def _checked(graph: Graph, labels: Mapping[str, str]) -> dict[str, Caption]:
    if not isinstance(labels, Mapping) or not all(
        isinstance(text, str) for pair in labels.items() for text in pair
    ):
        raise InputError(f"labels takes a dict from names to texts, not {labels!r}")
    if labels:
        known = [*(x.label for x in graph.inputs), *output_labels(graph)]
        known += dict.fromkeys(block.kind for block in graph.blocks)
        paths = paths_in(neuron.name for neuron in graph.neurons)
        for key in labels:
            if key not in known and not any(f"/{path}".endswith(f"/{key}") for path in paths):
                raise unknown("labels", key, dict.fromkeys(known + paths))
    return {key: Caption(text, text) for key, text in labels.items()}


def _symbol(name: str) -> Caption:
    """A letter, perhaps with a number, is set as mathematics. Any other name stays text."""
    if match := _SYMBOL.fullmatch(name):
        return Caption(name, f"${match[1]}_{{{match[2]}}}$" if match[2] else f"${name}$")
    return Caption(name)


def _meaning(
    graph: Graph, index: int, variables: Mapping[str, Caption]
) -> tuple[Caption | None, str]:
    """A short formula for what the output tends to, if there is one, and a note."""
    target = graph.contract.promises[index].target if graph.contract else None
    if target is None:
        return None, ""
    function = graph.fit.name if graph.fit and graph.fit.tolerance else ""
    size = f"degree {target.degree}" if target.is_expanded else ""
    if size and target.breakpoints:
        size = f"{counted(len(target.breakpoints) - 1, 'piece')} of {size}"
    if 0 < len(function) <= _LONGEST_FORMULA:
        return None, f"fitted to {function}"
    if divides(target):
        formula = _fraction(parts_of(target), variables)
        return (formula, "") if len(formula.text) <= _LONGEST_FORMULA else (None, "a quotient")
    if (polynomial := as_polynomial(target)) and not function:
        order = _by_degree(polynomial)
        for kept in (order[:_LONGEST_FORMULA], [*order[:2], None, *order[-1:]]):
            formula = _sum(polynomial, kept, variables)
            if len(formula.text) <= _LONGEST_FORMULA:
                return formula, ""
    return None, size


def _by_degree(target: Polynomial) -> list[Monomial]:
    return sorted(target.terms, key=lambda monomial: sum(n for _, n in monomial))


def _fraction(parts: Iterable[Polynomial], variables: Mapping[str, Caption]) -> Caption:
    texts, latex = [], []
    for part in parts:
        written = _sum(part, _by_degree(part)[:_LONGEST_FORMULA], variables)
        shape = "{}" if written.text.isdigit() or len(written.text) == 1 else "({})"
        texts.append(shape.format(written.text))
        latex.append(shape.format(latex_of(written)[1:-1]))
    return Caption("/".join(texts), f"${'/'.join(latex)}$")


def _sum(
    target: Polynomial, monomials: Iterable[Monomial | None], variables: Mapping[str, Caption]
) -> Caption:
    """These terms of the polynomial, with dots for None."""
    text = latex = ""
    for monomial in monomials:
        c = ONE if monomial is None else target.terms[monomial]
        sign = (" - " if c < 0 else " + ") if text else ("-" if c < 0 else "")
        term = Caption("…", r"\cdots") if monomial is None else _term(abs(c), monomial, variables)
        text, latex = text + _signed(sign) + term.text, f"{latex}{sign}{term.latex}"
    return Caption(text or "0", f"${latex or 0}$")


def _term(c: Q, monomial: Monomial, variables: Mapping[str, Caption]) -> Caption:
    """Its LaTeX is for math mode."""
    texts, latex = [], []
    if c != 1 or not monomial:
        number = show(c)
        texts.append(
            f"({number})" if monomial and not number.replace(".", "").isdigit() else number
        )
        latex.append(rf"\mbox{{{texts[0]}}}" if "e" in number else texts[0])
    for name, n in monomial:
        inner = latex_of(variables[name])
        is_math = re.fullmatch(r"\$[^$^]+\$", inner)
        inner = inner[1:-1] if is_math else rf"\mbox{{{inner}}}"
        texts.append(variables[name].text + (str(n).translate(_RAISED) if n > 1 else ""))
        latex.append(f"{inner}^{{{n}}}" if n > 1 else inner)
    if all(len(variables[name].text) == 1 for name, _ in monomial):
        return Caption("".join(texts), " ".join(latex))
    return Caption("·".join(texts), r" \cdot ".join(latex))


def _numbered_blocks(
    graph: Graph, inputs: list[Caption], outputs: list[Caption]
) -> Iterator[tuple[Path, Caption]]:
    """A word such as `x0` or `y1` stands for the one input it reads, or output it feeds."""
    fed = defaultdict(list)
    for index, output in enumerate(graph.outputs):
        for ref in output.terms:
            fed[ref.name].append(outputs[index])
    read = dict(zip(graph.input_names, inputs, strict=True))
    meant: defaultdict[str, set[Caption]] = defaultdict(set)
    for block in graph.blocks:
        for match in _NUMBERED.finditer(block.name):
            found = meant[block.name[: match.end()]]
            for neuron in block.neurons:
                if "input/" in match[0]:
                    found.update(read[ref.name] for ref in neuron.update.terms if ref.is_input)
                else:
                    found.update(fed[neuron.name])
    for name, found in meant.items():
        if len(found) == 1:
            yield tuple(name.split("/")), found.pop()
