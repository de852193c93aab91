"""Keep one of each set of clocks that tick together.

Two clocks do when clocks that tick together reset them, however strong the resets are.
"""

from rnnir.ir import Graph
from rnnir.ir.clocks import Clock, find_clocks
from rnnir.passes.base import Pass, Preserves, Rewrite, merge_groups


def merge_clocks(graph: Graph) -> Rewrite:
    from networkx.utils import UnionFind

    equal: UnionFind[str] = UnionFind()
    first: dict[tuple[bool, frozenset[str]], Clock] = {}
    leader: dict[str, str] = {}
    for clock in find_clocks(graph):
        resets = frozenset(leader[tick] for tick in clock.resets)
        twin = first.setdefault((clock.repaired, resets), clock)
        leader[clock.tick] = twin.tick
        for role, name in clock.members.items():
            equal.union(name, twin.members[role])
    return merge_groups(graph, equal.to_sets())


PASS = Pass("merge-clocks", merge_clocks, Preserves("any"))
