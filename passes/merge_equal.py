"""Merge neurons with equal histories.

Neurons start equal, at zero. They stay equal if they have the same bias and input weights, and the
same total weight from each class of equal neurons. Partition refinement finds the coarsest such
classes.
"""

from collections import defaultdict
from collections.abc import Hashable

from rnnir.ir import Graph, Neuron, Q
from rnnir.ir.rational import ZERO
from rnnir.ir.reachability import readers
from rnnir.passes.base import Pass, Preserves, Rewrite, merge_groups


def merge_equal(graph: Graph) -> Rewrite:
    """Hopcroft's rule: of a class that splits, only the smaller parts need to split others."""
    read_by = readers(graph)
    by_drive: dict[Hashable, set[str]] = defaultdict(set)
    for neuron in graph.neurons:
        by_drive[_drive(neuron)].add(neuron.name)
    classes = list(by_drive.values())
    class_of = {name: index for index, members in enumerate(classes) for name in members}
    splitters = set(range(len(classes)))

    while splitters:
        received: dict[str, Q] = {}
        for source in classes[splitters.pop()]:
            for target, weight in read_by[source].items():
                if len(classes[class_of[target]]) > 1:
                    received[target] = received.get(target, ZERO) + weight
        touched: dict[int, dict[Q, set[str]]] = defaultdict(lambda: defaultdict(set))
        for name, weight in received.items():
            if weight:
                touched[class_of[name]][weight].add(name)

        for index, by_weight in touched.items():
            parts = list(by_weight.values())
            classes[index].difference_update(*parts)
            if not classes[index]:
                classes[index] = parts.pop()
            fresh = range(len(classes), len(classes) + len(parts))
            classes.extend(parts)
            class_of.update((name, part) for part in fresh for name in classes[part])
            family = {index, *fresh}
            if index not in splitters:
                family.remove(max(family, key=lambda part: len(classes[part])))
            splitters |= family

    return merge_groups(graph, classes)


def _drive(neuron: Neuron) -> Hashable:
    inputs = frozenset(term for term in neuron.update.terms.items() if term[0].is_input)
    return neuron.update.bias, inputs


PASS = Pass("merge-equal", merge_equal, Preserves("any"))
