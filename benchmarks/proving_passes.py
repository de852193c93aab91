"""The full passes on the paper's network, and on random graphs. Exits with 1 if a target is missed.

It takes about five minutes on two cores. --graphs and --degree make it shorter.
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import rnnir

from publishing import Check, publish, short, table, verdict

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from planted import allowed, exact_outputs, planted
from support import grid, values, worst_error

SIZES = {2: 15, 4: 32, 8: 61, 16: 119, 33: 227, 64: 399}
PROVING = ("drop-silent", "remove-dependent", "lump")


def shrink(coefficients):
    """The sizes before and after, the CPU seconds, and the float64 error."""
    net = rnnir.compile(coefficients, strategy="paper")
    start = time.process_time()
    small = net.optimize("full")
    seconds = time.process_time() - start
    error = worst_error(small, grid(), values(coefficients, grid()), 255)
    return net.hidden_size, small.hidden_size, seconds, error


def paper_networks(highest):
    degrees = [degree for degree in (*SIZES, 128) if degree <= highest]
    drawn = {n: np.random.default_rng(n).uniform(-1, 1, n + 1) for n in degrees if n in SIZES}
    with ProcessPoolExecutor(2) as pool:
        jobs = pool.map(shrink, [[1] * (n + 1) for n in degrees]), pool.map(shrink, drawn.values())
        ones, mixed = (
            dict(zip(degrees, jobs[0], strict=True)),
            dict(zip(drawn, jobs[1], strict=True)),
        )
    rows, checks = [], []
    for n, (before, after, seconds, _) in ones.items():
        rows.append([n, before, after, short(seconds), "", "", ""])
        if n in mixed:
            _, size, taken, error = mixed[n]
            rows[-1][4:] = size, short(taken), f"{error:.1e}"
            checks += [
                Check(f"degree {n}: neurons", after, at_most=SIZES[n]),
                Check(f"degree {n}, random: neurons", size, at_most=1.03 * SIZES[n]),
                Check(f"degree {n}, random: float64 error", error, at_most=1e-12),
            ]
    if 128 in ones:
        checks.append(Check("degree 64: seconds", max(ones[64][2], mixed[64][2]), at_most=60))
        checks.append(Check("time at degree 128 over 64", ones[128][2] / ones[64][2], at_most=3))
    header = ["degree", "default", "full", "seconds", "random: full", "seconds", "float64 error"]
    return table(header, rows), checks


def hide_z3():
    sys.modules["z3"] = None
    warnings.filterwarnings("ignore", "without z3")


def judge(seed):
    """What each proving pass removed from one graph, and whether any output differs."""
    graph, _ = planted(seed)
    assume = ("pulse", "domain", "any")[seed % 3]
    small = rnnir.Network(graph).optimize("full", assume=assume)
    tally = Counter(graphs=1, before=len(graph.neurons), after=small.hidden_size)
    tally.update({r.name for r in small.pass_records if r.removed})
    tokens = allowed(graph, assume, seed, 40)
    tally["differences"] += exact_outputs(graph, tokens) != exact_outputs(small.graph, tokens)
    return tally


def random_graphs(count):
    rows, differences = [], 0
    batches = ("z3", range(count // 20), None), ("intervals", range(count // 20, count), hide_z3)
    for name, seeds, prepare in batches:
        with ProcessPoolExecutor(2, initializer=prepare) as pool:
            tally = sum(pool.map(judge, seeds, chunksize=25), Counter())
        keys = "graphs", "before", "after", *PROVING, "differences"
        rows.append([name, *(f"{tally[key]:,}" for key in keys)])
        differences += tally["differences"]
    header = ["proofs by", "graphs", "neurons", "left", *PROVING, "differences"]
    return table(header, rows), [Check("random graphs that differ", differences, at_most=0)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=20_000, help="how many random graphs")
    parser.add_argument("--degree", type=int, default=128, help="the highest degree")
    options = parser.parse_args()
    sizes, size_checks = paper_networks(options.degree)
    tallies, tally_checks = random_graphs(options.graphs)
    publish(
        "proving-passes",
        f"""## The proving passes

`python benchmarks/proving_passes.py` runs `optimize("full")` on the paper's network for
1 + x + … + x^N, and for random coefficients in [-1, 1]. Times are CPU seconds. The error is sampled
at 41 points, at every step from 255 to 2,500.

{sizes}

Random graphs with planted redundancy, a third under each assumption, go through `"full"`. A plain
exact run of 40 steps then compares each with its result. A pass's column counts the graphs that it
removed neurons from.

{tallies}""",
    )
    return verdict([*size_checks, *tally_checks])


if __name__ == "__main__":
    sys.exit(main())
