"""The shape of a pass."""

from collections.abc import Callable
from dataclasses import dataclass

from rnnir.ir import Graph


@dataclass(frozen=True)
class Pass:
    """A rewrite of graphs. `rewrite` returns the very same graph when it finds nothing to do."""

    name: str
    rewrite: Callable[[Graph], Graph]
    applies: Callable[[Graph], bool] = lambda graph: graph.is_elman
    scope: str = "single-layer ReLU networks"
