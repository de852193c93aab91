"""Passes that shrink or repair a graph, one module each."""

from rnnir.passes.driver import PASSES, Selection, checked, each_pass

__all__ = ["PASSES", "Selection", "checked", "each_pass"]
