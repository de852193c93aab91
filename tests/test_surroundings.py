"""No result depends on the user's gmpy2 context, and a fork does not inherit a held lock."""

import os
import subprocess
import sys
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

import rnnir
from rnnir.constructions.strategies import STRATEGIES
from rnnir.ir import Q
from rnnir.ir.number_types import FLOAT32, FLOAT64

TRAPS = ("inexact", "invalid", "overflow", "underflow", "erange", "divzero")
CONTEXTS = [
    {"round": gmpy2.RoundDown},
    {"round": gmpy2.RoundUp, "precision": 4, "emin": -8, "emax": 8, "subnormalize": True},
    {"rational_division": True, **{f"trap_{name}": True for name in TRAPS}},
]


def results(folder):
    found = [str(rnnir.approximate("exp(x)", tol=1e-3).graph)]
    found.append(str(rnnir.compile("(x/3 + y)^2", {"x": ("0.1", 3), "y": (-1, "pi")}).graph))
    found.append(str(rnnir.compile("x^2/3", strategy="paper", passes="full").graph))
    for strategy in STRATEGIES:
        net = rnnir.compile("1/3 - x/7 + x^4/11", ("-0.3", "1/3"), strategy=strategy)
        found += [net(0.1, tol=1e-6, backend="csr"), net.error_bound(40), str(rnnir.audit(net))]
        for name, dtype in [("p.npz", "float64"), ("p.npz", "float32"), ("p.json", None)]:
            if strategy == "staged" or dtype != "float32":
                net.export(folder / name, dtype)
                found.append((folder / name).read_bytes())
    return found


def test_the_users_gmpy2_context_changes_nothing(tmp_path):
    found = []
    for settings in CONTEXTS:  # these come first, before anything is cached
        with gmpy2.context(**settings):
            found.append(results(tmp_path))
    assert found == [results(tmp_path)] * len(CONTEXTS)


@pytest.mark.parametrize(
    ("number", "weight", "nearest"),
    [
        (FLOAT32, Q(1, 2**150) * (1 + Q(1, 2**30)), 2.0**-149),
        (FLOAT32, Q(1, 2**150), 0),
        (FLOAT32, 1 + Q(1, 2**24) + Q(1, 2**80), 1 + 2.0**-23),
        (FLOAT64, Q(1, 2**1075) * (1 + Q(1, 2**70)), 5e-324),
        (FLOAT64, Q(3, 2**1075) * (1 - Q(1, 2**70)), 5e-324),
    ],
)
def test_a_weight_is_rounded_once(number, weight, nearest):
    net = rnnir.from_weights([[Fraction(str(weight))]], [[1]], [-weight], [[1]], [0])
    arrays = net.to_dense(number.name)
    assert (np.float64(arrays.A_h[0, 0]), np.float64(arrays.b_h[0])) == (nearest, -nearest)


FORKING = """
import importlib, os, signal, sys, threading, time
import rnnir

module, name = importlib.import_module(sys.argv[1]), sys.argv[2]
net, started, work = rnnir.compile("1 - 2x + 3x^4"), threading.Event(), getattr(module, name)

def slowly(*arguments):
    if not started.is_set():
        started.set()
        time.sleep(0.3)
    return work(*arguments)

setattr(module, name, slowly)
threading.Thread(target=lambda: net(0.5, backend="native", dtype="float32")).start()
started.wait()
if not os.fork():
    signal.alarm(20)
    print(net(0.5, backend="native"), net(0.5, backend="native", dtype="float32"), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "work", ["llvmlite.binding parse_assembly", "rnnir.analysis.lowered to_csr"]
)
def test_a_child_forked_during_another_threads_work_runs(work):
    output = subprocess.check_output([sys.executable, "-c", FORKING, *work.split()], text=True)
    assert [float(word) for word in output.split()] == pytest.approx([0.1875] * 2, abs=1e-5)
