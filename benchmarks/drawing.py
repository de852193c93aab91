"""Time diagrams and reports of large networks, beside the time to build each network."""

import tempfile
import time
from pathlib import Path

import numpy as np

import rnnir
from rnnir import narrow


def deep_stack():
    def mlp(tokens):
        return narrow.MLP(np.full((60, tokens), 0.01), np.zeros(60), np.ones((1, 60)), np.zeros(1))

    return narrow.from_mlps([mlp(tokens) for tokens in range(1, 41)])


NETWORKS = {
    "paper, degree 16": lambda: rnnir.compile([1] * 17, strategy="paper"),
    "paper, degree 640": lambda: rnnir.compile([1] * 641, strategy="paper"),
    "staged, degree 256": lambda: rnnir.compile([1] * 257),
    "narrow stack": deep_stack,
}


def timed(job, *arguments, **options):
    start = time.perf_counter()
    result = job(*arguments, **options)
    return result, time.perf_counter() - start


def main(folder):
    rnnir.compile("x^2").report(folder / "imports.html")
    for name, build in NETWORKS.items():
        net, building = timed(build)
        jobs = {"blocks as SVG": timed(net.draw, folder / "blocks.svg")[1]}
        jobs["blocks as PNG"] = timed(net.draw, folder / "blocks.png")[1]
        if isinstance(net, rnnir.Network):
            jobs["neurons as SVG"] = timed(net.draw, folder / "neurons.svg", detail="neurons")[1]
            jobs["report"] = timed(net.report, folder / "report.html")[1]
        print(f"{name}: {net}, built in {building:.2f} s")
        for job, seconds in jobs.items():
            print(f"  {job:15} {seconds:5.2f} s  {seconds / building:6.2f} × the build")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
