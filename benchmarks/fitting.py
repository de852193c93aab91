"""The size of fits that split the domain, how long they take, and their error on fresh points."""

import sys
from itertools import pairwise

import numpy as np

import rnnir

from publishing import Check, publish, short, table, timed, verdict

CASES = [  # with the most neurons that each may take
    ("abs(x)", np.abs, (-1, 1), 1e-12, 13),
    ("sqrt(x)", np.sqrt, (0, 1), 1e-8, 56),
    ("1/(1+25x^2)", lambda x: 1 / (1 + 25 * x**2), (-1, 1), 1e-12, 45),
    ("tanh(x)", np.tanh, (-8, 8), 1e-10, 41),
    ("sqrt(1-x^2)", lambda x: np.sqrt((1 - x) * (1 + x)), (-1, 1), 1e-5, 53),
]
MOST_SECONDS = 20
POINTS_PER_PIECE = 20_000


def worst_error(net, f):
    u = (1 - np.cos(np.linspace(0, np.pi, POINTS_PER_PIECE))) / 2
    ends = map(float, net.polynomial.breakpoints)
    x = np.concatenate([(lo + (hi - lo) * u).clip(lo, hi) for lo, hi in pairwise(ends)])
    return np.abs(net(x) - f(x)).max()


def main():
    rows, checks = [], []
    for text, f, domain, tol, most in CASES:
        net, seconds = timed(rnnir.approximate, text, domain, tol, strategy="fold")
        p, error = net.polynomial, worst_error(net, f)
        sizes = [len(p.pieces), p.degree, net.hidden_size]
        rows.append([f"`{text}` on {p.domain}", tol, *sizes, f"{error:.2e}", short(seconds)])
        checks += [
            Check(f"{text}: neurons", net.hidden_size, at_most=most),
            Check(f"{text}: seconds", seconds, at_most=MOST_SECONDS),
            Check(f"{text}: error", error, at_most=tol),
        ]
    header = ["function", "tolerance", "pieces", "degree", "neurons", "sampled error", "seconds"]
    publish(
        "fitting",
        "## Fitting in pieces\n\n"
        '`python benchmarks/fitting.py` times `approximate(..., strategy="fold")` from text to '
        f"network, and samples the error at {POINTS_PER_PIECE:,} points of each piece.\n\n"
        + table(header, rows),
    )
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main())
