"""Run Graphviz's `dot` program."""

import subprocess

from rnnir.ir import MissingDependencyError, RnnirError


def run_dot(source: str, *formats: str) -> bytes:
    """One layout, in each of the formats in turn."""
    command = ["dot", *(f"-T{name}" for name in formats)]
    try:
        result = subprocess.run(command, input=source.encode(), capture_output=True)
    except OSError:
        raise MissingDependencyError(
            "rendering a diagram needs Graphviz's `dot` program on PATH: install it with "
            "`apt install graphviz` or `brew install graphviz`, or write a .dot file"
        ) from None
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip()
        raise RnnirError(f"the `dot` program failed: {reason}")
    return result.stdout
