"""Run passes in order, verifying the graph after each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module

import gmpy2

from rnnir.ir import Graph, InputError, PassRecord, RnnirError, evaluate, verify
from rnnir.ir.clocks import find_clocks
from rnnir.ir.errors import require_choice
from rnnir.passes.base import Pass, ProvingPass, Rewrite
from rnnir.passes.facts.assumption import Assumption
from rnnir.passes.facts.prover import Facts, Prover
from rnnir.passes.remove_dependent import WITHOUT_FACTS

_NAMES = (
    "remove-dead",
    "prune-zero-rows",
    "merge-clocks",
    "merge-equal",
    "repair-clocks",
    "fuse-layers",
    "drop-silent",
    "remove-dependent",
    "lump",
)
PASSES: dict[str, Pass | ProvingPass] = {
    name: import_module(f"rnnir.passes.{name.replace('-', '_')}").PASS for name in _NAMES
}

MAX_ROUNDS = 100
"""The passes settle in a few rounds. Past this many, some undo each other's work."""

_CHECKED_RUNS = 3
_CHECKED_STEPS = 66  # a signal has passed three nested clocks by the tick at step 62

Selection = str | Iterable[str]
"""Either "default", "full", "none", or pass names, as a list or as one text with commas."""


def each_pass(
    graph: Graph, passes: Selection = "default", assume: str | None = None
) -> Iterator[tuple[Graph, PassRecord]]:
    """Yield the graph after each pass, with the record of that pass.

    Named passes run once each. "default" is every pass that applies and needs no proof, and "full"
    adds the proving passes. Both repeat until nothing changes, and report a pass's first run and
    those that change something.
    """
    passes, run = checked(passes), _Pipeline(graph, assume)
    chosen = [entry for entry in PASSES.values() if not run.objection_to(entry)]
    plain = [entry for entry in chosen if isinstance(entry, Pass)]
    proving = [entry for entry in chosen if isinstance(entry, ProvingPass)]
    if passes == "full" and proving:
        plain.insert([entry.name for entry in plain].index("repair-clocks"), WITHOUT_FACTS)
        records = run.settle(plain, proving)
    elif passes in ("default", "full"):
        records = run.settle(plain)
    else:
        records = (run.apply(PASSES[name]) for name in passes)
    for record in records:
        yield run.graph, record


def checked(passes: Selection) -> Selection:
    """The selection as "default", as "full" or as a list of known names."""
    if isinstance(passes, str):
        if passes in ("default", "full"):
            return passes
        passes = [] if passes == "none" else passes.replace(",", " ").split() or [passes]
    if not isinstance(passes, Iterable):
        raise InputError(
            f'passes must be "default", "full", "none" or a list of names, not {passes!r}'
        )
    names = list(passes)
    for name in names:
        require_choice("pass", name, PASSES)
    return names


class _Pipeline:
    """The graph as the passes leave it, and what is proved about it."""

    def __init__(self, graph: Graph, assume: str | None) -> None:
        self.graph = graph
        self._ignores_domain = assume == "any" and any(graph.domain)
        self._assumption = Assumption.about(graph, assume)
        self._prover = Prover(self._assumption)
        self._facts: Facts | None = None

    def objection_to(self, entry: Pass | ProvingPass) -> str | None:
        if not entry.applies(self.graph):
            return f"applies only to {entry.scope}"
        if self._ignores_domain and entry.preserves.inputs == "domain":
            return "keeps the outputs only on the domain, not for any sequence"
        return None

    def settle(self, *tiers: Sequence[Pass | ProvingPass]) -> Iterator[PassRecord]:
        """Repeat until nothing changes. A tier runs only when those before it have settled."""
        idle: set[Pass | ProvingPass] = set()  # those that leave the present graph as it is
        reported: set[Pass | ProvingPass] = {WITHOUT_FACTS}
        for _ in range(MAX_ROUNDS):
            if not (busy := [tier for tier in tiers if not idle.issuperset(tier)]):
                return
            self._facts = None  # proved afresh, they may say more than those carried along
            for entry in busy[0]:
                if entry in idle and isinstance(entry, Pass):
                    continue
                before, record = self.graph, self.apply(entry)
                if self.graph is before:
                    idle.add(entry)
                else:
                    idle.clear()
                    changer = entry.name
                if self.graph is not before or entry not in reported:
                    reported.add(entry)
                    yield record
        raise RnnirError(
            f"the passes did not settle: after {MAX_ROUNDS} rounds, {changer} still changes "
            "the graph"
        )

    def apply(self, entry: Pass | ProvingPass) -> PassRecord:
        if objection := self.objection_to(entry):
            raise InputError(f"the pass {entry.name} {objection}")
        graph = self.graph
        try:
            with gmpy2.context():  # infinite bounds are floats, and the caller's traps are not ours
                result, reasons, facts = self._rewrite(entry)
        except (RnnirError, MemoryError, Warning):
            raise
        except Exception as error:
            raise RnnirError(f"the pass {entry.name} crashed: {error!r}") from error
        if result is graph:
            return PassRecord(entry.name, len(graph.neurons), len(graph.neurons))
        try:
            verify(result)
        except InputError as error:
            raise RnnirError(f"the pass {entry.name} left a broken graph: {error}") from error
        if isinstance(PASSES[entry.name], ProvingPass):
            self._require_same_outputs(entry.name, result)
        if isinstance(entry, ProvingPass):
            result = self._assumption.recorded_in(result)
        self.graph, self._facts = result, facts if isinstance(entry, ProvingPass) else None

        before, after = (dict.fromkeys(n.name for n in g.neurons) for g in (graph, result))
        removed = tuple(name for name in before if name not in after)
        added = tuple(name for name in after if name not in before)
        why = tuple(reasons[name] for name in removed)
        return PassRecord(entry.name, len(before), len(after), removed, added, why)

    def _rewrite(self, entry: Pass | ProvingPass) -> Rewrite:
        if isinstance(entry, ProvingPass):
            self._facts = self._facts or self._prover.facts_of(self.graph)
            return entry.rewrite(self.graph, self._facts)
        result = entry.rewrite(self.graph)
        if isinstance(result, Rewrite):
            return result
        return Rewrite(result, defaultdict(lambda: entry.reason))

    def _require_same_outputs(self, name: str, result: Graph) -> None:
        """A guard against a fault in a pass. The proofs do not rest on it."""
        steps = _CHECKED_STEPS
        if not find_clocks(result):
            steps = min(steps, len(self.graph.neurons) + 8)  # enough to pass through every neuron
        for tokens in self._assumption.sequences(_CHECKED_RUNS, steps):
            pairs = zip(evaluate(self.graph, tokens), evaluate(result, tokens), strict=True)
            if differing := [t for t, (before, after) in enumerate(pairs) if before != after]:
                raise RnnirError(
                    f"the pass {name} changed an output at step {differing[0]} of an exact run: "
                    "this is a fault in rnnir"
                )
