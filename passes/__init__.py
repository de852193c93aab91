"""Passes that shrink or repair a graph, one module each."""

from rnnir.passes.driver import PASSES, Selection, each_pass, named_passes, run_passes

__all__ = ["PASSES", "Selection", "each_pass", "named_passes", "run_passes"]
