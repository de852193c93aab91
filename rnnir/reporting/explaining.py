"""The report's words for a reader who is new to these networks: how they work, and the terms."""

import re
from collections.abc import Iterator
from html import unescape

from rnnir.analysis.audit.size import SizeAudit
from rnnir.constructions import strategies
from rnnir.constructions.block_kinds import BLOCK_KINDS
from rnnir.ir import Graph
from rnnir.reporting.markup import card, definitions, equation_box, paragraphs

PAPER = (
    "Hutter, Abadie and Bölcskei, “A Quantifier-Reversal Approximation Paradigm for Recurrent "
    "Neural Networks” (2025, arXiv:2511.15326)"
)

_RECURRENCE = ("h[t] = relu(A_h h[t-1] + A_x x[t] + b_h)", "y[t] = A_o h[t] + b_o")

_TERMS = {
    "backend": "The code that ran the weights: csr is a sparse matrix product, and native is "
    "machine code.",
    "certified": "Proved from the weights alone, rounding included, as rnnir certify does.",
    "contract": "What the network's builder promises: its error bound, and the ranges of its "
    "outputs and neurons.",
    "domain": "The inputs that the network is built for. Elsewhere its output means nothing.",
    "exact arithmetic": "Computing with fractions, so that nothing is rounded.",
    "fired": "A neuron fires when its value is above zero.",
    "fit": "The polynomial, or the polynomial pieces, that stand in for a function.",
    "float32": "Floating-point numbers with about 7 digits.",
    "float64": "Floating-point numbers with about 16 digits.",
    "non-zeros": "The connections from neuron to neuron: the nonzero entries of A_h.",
    "operand": "One of the networks that this one was put together from.",
    "pass": "A rewrite that keeps the network's outputs, most often to remove neurons.",
    "pulse": "An input at step 0, with zeros after it.",
    "rank": "How many of the neurons varied independently of the others.",
    "residual": "The part of an error bound that never falls.",
    "sampled": "The worst that some runs showed. Other inputs may be worse.",
    "state": "The values of all the neurons at one step.",
    "strategy": "One of rnnir's ways to turn a formula into a network.",
    "target": "The formula or the function that the output is compared with.",
    "the paper": f"{PAPER}. Its Theorem 33 builds a network for any polynomial.",
    "tick": "One of the steps 2, 6, 14, 30 and so on, at which the paper's clock fires.",
}


def how_it_works(graph: Graph, strategy: str | None) -> Iterator[str]:
    recurrence = [
        "The network is a list h of numbers, its neurons, which start at 0. At each step t = 0, 1, "
        "2, … it updates them all with the same fixed weights, and gives an output y:"
    ]
    reading = [
        "The matrices A and the vectors b are the weights, and relu(v) = max(v, 0), for each "
        "entry. Here the input x is given at step 0, and is zero afterwards."
    ]
    if graph.contract and all(promise.error for promise in graph.contract.promises):
        reading.append(
            "The answer is y at a later step. Its error falls as the network runs on, until "
            f"rounding{' or the residual' if graph.contract.residual else ''} stops it."
        )
    yield card(
        "The recurrence", paragraphs(recurrence) + equation_box(_RECURRENCE) + paragraphs(reading)
    )
    if strategy in strategies.STRATEGIES:
        yield card(f"The {strategy} strategy", paragraphs([strategies.row(strategy).summary]))
    elif graph.contract:
        origin = (
            "This network was not compiled from one formula. It is made of building blocks, such "
            "as those of the paper, and may join several networks: side by side, or with one's "
            "output as the next one's input. Its bound is derived from theirs."
        )
        yield card("Where it comes from", paragraphs([origin]))


def kinds_of_block(sizes: SizeAudit) -> str:
    lines = {
        f"{kind} ({count:,})": BLOCK_KINDS.get(kind, "A kind that this network's author named.")
        for kind, count in sizes.neurons_by_kind.items()
    }
    opening = "A block is a group of neurons with one job. In brackets: the neurons of each kind."
    return card("Kinds of block", paragraphs([opening]) + definitions(lines))


def terms_used_in(markup: str) -> str:
    """Define the terms that this HTML uses."""
    text = unescape(re.sub("<[^>]*>", " ", markup))
    used = {
        term: meaning
        for term, meaning in _TERMS.items()
        if re.search(rf"\b{term}(e?s)?\b", text, re.IGNORECASE)
    }
    return f"<figure>{definitions(used)}</figure>"
