"""Running a network, importing one, and the audit."""

import copy
import doctest
import json
import pickle
from fractions import Fraction as F

import numpy as np
import pytest
import scipy.sparse
from support import grid, horner, recur, values

import rnnir
from rnnir import InputError, paper

C = [1, -2, 0, 0, 3, 1]
LEAKY = {"A_h": [[0.5]], "A_x": [[1]], "b_h": [0.25], "A_o": [[1]], "b_o": [0]}


@pytest.fixture(scope="module")
def net():
    return rnnir.compile(C, (-1, "1.1"))


def test_the_packages_own_example():
    assert doctest.testmod(rnnir) == (0, 3)


def test_facts(net):
    assert net.domain == (-1, 1.1)
    assert net.polynomial.coefficients == tuple(C)
    assert net.nonzeros == net.to_csr().A_h.nnz == np.count_nonzero(net.to_dense().A_h)
    assert repr(net).startswith(f"<staged ReLU RNN: {net.hidden_size} neurons")


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 1), (2, 0, 4), (2, 3)])
def test_the_output_has_the_shape_of_x(net, shape):
    y = net(np.full(shape, 0.5))
    assert np.shape(y) == shape
    assert np.all(np.abs(y - 7 / 32) < 1e-13)


def test_numbers_of_any_kind(net):
    assert isinstance(net(0.5), float)
    assert net([F(1, 2), "0.5", 1]) == pytest.approx([7 / 32, 7 / 32, 3])
    assert net(np.float32(1.1)) == pytest.approx(float(horner(C, 1.1)))
    assert net(0.5, dtype="float32").dtype == np.float32
    assert type(net("1/3", tol=1e-30, backend="exact")) is F


def test_steps_count_from_zero_in_every_way_of_running(net):
    x = grid(-1, 1.1, 5)
    wanted = np.stack(list(recur(net.to_csr(), x, 100)), axis=1)
    pulses = np.zeros((5, 101, 1))
    pulses[:, 0, 0] = x
    trace = net.trace(x, 100)
    assert net.run(pulses) == pytest.approx(wanted, abs=1e-12)
    assert trace.outputs == pytest.approx(wanted[..., 0], abs=1e-12)
    assert trace["input/x0/keep"][:, 100] == pytest.approx((x + 1) / 1.05)
    for t in (0, net.default_steps() - 1, net.default_steps()):
        assert net(x, steps=t) == pytest.approx(wanted[:, t, 0], abs=1e-12)


@pytest.mark.parametrize("strategy", ["staged", "subdivision", "paper"])
def test_tolerances(strategy):
    net, x = rnnir.compile(C, strategy=strategy), grid(count=301)
    for tol in (1e-2, 1e-7, 1e-12):
        t = net.steps_for(tol)
        assert net.error_bound(t) <= tol < net.error_bound(t - 1)
        assert np.abs(net(x, tol=tol) - values(C, x)).max() <= tol
    measured = np.abs(net(x, backend="csr") - values(C, x)).max()
    assert measured / 3 <= net.rounding_floor() <= measured * 3
    assert 0 < net.error_bound(10**9) < 1e-300


def test_changing_exported_arrays_leaves_the_network_alone(net):
    net.to_csr().A_h.data[:] = 0
    net.to_dense().b_h[:] = 0
    assert net(0.5, backend="csr") == pytest.approx(7 / 32)


def test_copies(net):
    for other in (pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        assert (other.graph, other.pass_records) == (net.graph, net.pass_records)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda net: net([0, 1.25]), r"x = 1.25 is outside the domain \[-1, 1.1\]"),
        (lambda net: net([0, np.nan]), "nan"),
        (lambda net: net(-np.inf), "-inf"),
        (lambda net: net(F(12, 10), backend="exact"), "1.2 is outside"),
        (lambda net: net(1j), "1j"),
        (lambda net: net(None), "None"),
        (lambda net: net([[0], [0, 1]]), "ragged"),
        (lambda net: net(np.ma.masked_less([0, 1], 1)), "masked"),
        (lambda net: net(0, tol=1e-20), "rounding floor"),
        (lambda net: net(0, tol=0), "positive"),
        (lambda net: net(0, steps=3, tol=1), "not both"),
        (lambda net: net(0, steps=-1), "at least 0"),
        (lambda net: net(0, steps=2.5), "whole number"),
        (lambda net: net(0, backend="gpu"), "unknown backend"),
        (lambda net: net(0, threads=0), "threads"),
        (lambda net: net.run(np.zeros((2, 3))), "shape"),
        (lambda net: net.run([[[np.nan]]]), "not finite"),
        (lambda net: net.trace(np.zeros(1000), 10**6), "limit"),
        (lambda net: net.trace(0, 1)["nobody"], "no neuron"),
        (lambda net: paper.multiply(1)([1, 0, 1]), "last axis"),
    ],
)
def test_refusals(net, call, cause):
    with pytest.raises(InputError, match=cause):
        call(net)


def test_the_domain_check_can_be_waived():
    assert rnnir.compile("2x")(5, check_domain=False) == 10


@pytest.mark.parametrize(
    "matrix", [list, np.array, scipy.sparse.csr_array, scipy.sparse.coo_matrix]
)
def test_imported_weights(matrix):
    net = rnnir.from_weights(**{k: matrix(v) if k[0] == "A" else v for k, v in LEAKY.items()})
    assert net.run([[[2], [0], [-3]]]).ravel().tolist() == [2.25, 1.375, 0]
    assert (net(2, steps=1), net.polynomial, net.domain) == (1.375, None, None)
    with pytest.raises(InputError, match="no error bound"):
        net(2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"A_h": [[1, 2]]}, r"A_h has \(1, 2\), but needs \(1, 1\)"),
        ({"b_h": [1, 2]}, "mismatched shapes: b_h"),
        ({"A_x": [1]}, "A_x.*2-dimensional"),
        ({"A_o": [[np.nan]]}, "A_o.*nan"),
        ({"A_o": [[1j]]}, "A_o"),
        ({"domain": {"a": (0, 1), "b": (0, 1)}}, "1 inputs"),
    ],
)
def test_bad_weights(change, cause):
    with pytest.raises(InputError, match=cause):
        rnnir.from_weights(**LEAKY | change)


def test_audit():
    audit = rnnir.audit(rnnir.compile([1] * 10, strategy="paper"))
    record = json.loads(json.dumps(audit.to_dict()))
    assert [record[key] for key in ("degree", "levels", "strategy")] == [9, 4, "paper"]
    assert record["passes"][0] == {"name": "remove-dead", "before": 208, "after": 130}
    assert record["hidden_size"] == sum(record["neurons_by_kind"].values()) == 104
    assert record["bounds"] == [
        {"name": "40*2^L", "limit": 640, "size": 98, "holds": True},
        {"name": "80N+11", "limit": 731, "size": 104, "holds": True},
    ]
    assert all(word in str(audit) for word in ("208", "merge-equal", "731", "holds"))


@pytest.mark.parametrize(
    ("build", "names", "note"),
    [
        (lambda: rnnir.compile("x"), [], "below degree 2"),
        (lambda: paper.multiply(1), [], "several variables"),
        (lambda: rnnir.from_weights(**LEAKY), [], "imported weights"),
        (lambda: paper.powers(3, 1), ["40*2^L"], "powers alone"),
    ],
)
def test_bounds_that_do_not_apply_are_left_out(build, names, note):
    audit = rnnir.audit(build())
    assert [bound.name for bound in audit.bounds] == names
    assert note in str(audit)


def test_sweep():
    assert [a.hidden_size for a in rnnir.sweep(range(2, 6))] == [21, 37, 42, 58]
    assert [a.hidden_size for a in rnnir.sweep([2, 3], "staged")] == [5, 22]
    with pytest.raises(InputError, match="limit"):
        rnnir.sweep(range(10**12))


def test_a_fold_network_in_a_narrower_type_says_how_to_get_one():
    with pytest.raises(InputError, match="compile with dtype='float32'"):
        rnnir.compile("x^3", strategy="fold")(0.5, dtype="float32")
