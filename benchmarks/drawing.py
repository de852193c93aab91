"""Time diagrams and reports of large networks, beside the time to build each network."""

import tempfile
import warnings
from pathlib import Path

import numpy as np

import rnnir
from rnnir import narrow

from publishing import publish, short, table, timed


def deep_stack():
    def mlp(tokens):
        return narrow.MLP(np.full((60, tokens), 0.01), np.zeros(60), np.ones((1, 60)), np.zeros(1))

    return narrow.from_mlps([mlp(tokens) for tokens in range(1, 41)])


FORMATS = ("svg", "png", "tex")
NETWORKS = {
    "paper, degree 16": lambda: rnnir.compile([1] * 17, strategy="paper"),
    "paper, degree 640": lambda: rnnir.compile([1] * 641, strategy="paper"),
    "staged, degree 256": lambda: rnnir.compile([1] * 257),
    "narrow stack": deep_stack,
}


def main(folder):
    warnings.filterwarnings("ignore", ".*too dense to follow")
    rnnir.compile("x^2").report(folder / "imports.html")
    rows = []
    for name, build in NETWORKS.items():
        net, building = timed(build)
        seconds = [building, *(timed(net.draw, folder / f"b.{kind}")[1] for kind in FORMATS)]
        if isinstance(net, rnnir.Network):
            seconds.append(timed(net.draw, folder / "neurons.svg", detail="neurons")[1])
            seconds.append(timed(net.report, folder / "report.html")[1])
        rows.append([name, *map(short, seconds), *[""] * (6 - len(seconds))])
    header = ["network", "build", "blocks as SVG", "as PNG", "as TikZ", "neurons as SVG", "report"]
    publish("drawing", table(header, rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
