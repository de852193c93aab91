"""Run Graphviz's `dot` program."""

import graphviz

from rnnir.ir import MissingDependencyError, RnnirError


def run_dot(source: str, output_format: str) -> bytes:
    try:
        return bytes(graphviz.pipe("dot", output_format, source.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        raise MissingDependencyError(
            "rendering a diagram needs Graphviz's `dot` program on PATH: install it with "
            "`apt install graphviz` or `brew install graphviz`, or write a .dot file"
        ) from None
    except graphviz.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()
        raise RnnirError(f"the `dot` program failed: {reason}") from None
