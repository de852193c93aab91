"""drop-silent, remove-dependent and lump: what they remove, and what they must leave alone."""

import sys
from dataclasses import replace
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
from planted import PLANTS, allowed, exact_outputs, planted
from scipy.linalg import block_diag
from support import grid, values, worst_error

import rnnir
from rnnir import ir, narrow, paper
from rnnir.cli import main
from rnnir.ir import Q
from rnnir.passes import PASSES
from rnnir.passes.base import Rewrite, keep_only

pytestmark = pytest.mark.filterwarnings("ignore:without z3")


@pytest.fixture
def z3():
    pytest.importorskip("z3")


@pytest.fixture
def intervals(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    monkeypatch.delitem(sys.modules, "rnnir.passes.facts.smt", raising=False)


@pytest.fixture(params=["intervals", "z3"])
def prover(request):
    request.getfixturevalue(request.param)
    return request.param


def network(*rules, output, domain=" in [-1, 1]"):
    lines = [f'input $0 "x"{domain}', "block b cell relu", *(f"  {rule}" for rule in rules)]
    return rnnir.Network(ir.parse("\n".join([*lines, f"output {output}", "end", ""])))


def roles(net):
    return " ".join(neuron.role for neuron in net.graph.neurons)


def assert_same(net, small, assume, steps=36, seeds=(0, 1)):
    for seed in seeds:
        tokens = allowed(net.graph, assume, seed, steps)
        assert exact_outputs(small.graph, tokens) == exact_outputs(net.graph, tokens)


def pulse(x, steps):
    return [[Q(x)]] + [[Q(0)]] * steps


@cache
def shrunk_paper(coefficients, domain=(-1, 1)):
    net = rnnir.compile(list(coefficients), domain, strategy="paper")
    return net, net.optimize("full")


def test_drop_silent(prover):
    rules = "a = 1/2*a[t-1] + $0[t]", "b = a[t-1] - 3", "c = a[t-1] - 3/2"
    net = network(*rules, output="b/b[t] + b/c[t]")
    left = {a: roles(net.optimize(["drop-silent"], assume=a)) for a in ("pulse", "domain", "any")}
    assert left == {"pulse": "a", "domain": "a c", "any": "a b c"}


def test_remove_dependent_sees_through_cycles_and_signs(prover):
    rules = "p = $0[t] - q[t-1]", "q = 1/2*p[t-1]", "r = 3*$0[t] - 2*s[t-1]", "s = 1/4*r[t-1]"
    signs = "m = -$0[t] + q[t-1]", "u = 2*$0[t] + 2*q[t-1]"
    net = network(*rules, *signs, output="b/r[t] + b/s[t] + b/m[t] + b/u[t]", domain="")
    small = net.optimize(["remove-dependent"])
    assert roles(small) == "p q m u"
    assert small.pass_records[0].reasons == ("always equals 3*b/p", "always equals 1.5*b/q")
    assert_same(net, small, "any")


def test_a_relation_is_not_solved_for_its_tiny_term(prover):
    """b = a + c/2^45, but c = 2^45·(b - a) would keep three digits."""
    tiny = F(1, 2**45)
    rules = "a = $0[t] + 2", f"b = {1 + tiny}*$0[t] + {2 + 3 * tiny}", "c = $0[t] + 3"
    small = network(*rules, output="b/a[t] - 3*b/b[t] + b/c[t]").optimize(["remove-dependent"])
    assert roles(small) == "a c"


def test_lump_keeps_what_is_observed(prover):
    rules = "a = 1/2*a[t-1] + $0[t] + 1", "b = 1/2*b[t-1] - $0[t] + 3", "c = a[t-1] + 2*b[t-1] - 9"
    net = network(*rules, output="b/c[t]")
    small = net.optimize(["lump"])
    assert roles(small) == "c lump1"
    assert_same(net, small, "domain")
    apart = network(*rules, output="b/c[t] + b/a[t]")
    assert apart.optimize(["lump"]).graph == apart.graph


@pytest.mark.parametrize(("weight", "size"), [("1/2", 3), ("1/3", 5)])
def test_a_lump_with_an_offset_feeds_an_accumulator_only_by_a_power_of_two(prover, weight, size):
    rules = "a = $0[t]", "b = -$0[t]", "c = $0[t] + 1/2", "d = -$0[t] - 1/2"
    read = " ".join(f"{sign} {weight}*{h}[t-1]" for sign, h in zip("+-+-", "abcd", strict=True))
    net = network(*rules, f"total = total[t-1] {read} - 1/2", output="b/total[t]")
    assert net.optimize(["lump"]).hidden_size == size


COUNTER = "count = count[t-1] + 1"


@pytest.mark.parametrize("assume", ["pulse", "domain", "any"])
@pytest.mark.parametrize(
    ("rules", "x", "first_firing"),
    [
        ([COUNTER, "trap = count[t-1] - 999"], 0, 1000),
        (["trap = late[t-1]", "late = count[t-1] - 999", COUNTER], 0, 1001),
        (
            ["p = $0[t] - 1/3", "m = 1/3 - $0[t]", "trap = 1/1000000*one[t-1] - p[t-1] - m[t-1]"],
            F(1, 3),
            1,
        ),
    ],
    ids=["fires late", "leans on a false guess", "fires near one input"],
)
def test_what_no_sample_shows_is_kept(prover, assume, rules, x, first_firing):
    net = network("one = 1", *rules, output="b/trap[t]")
    wanted = exact_outputs(net.graph, pulse(x, 1010))
    assert next(t for t, y in enumerate(wanted) if y != [0]) == first_firing
    assert exact_outputs(net.optimize("full", assume=assume).graph, pulse(x, 1010)) == wanted


@pytest.mark.parametrize("assume", ["pulse", "domain", "any"])
def test_a_neuron_that_first_clips_at_step_1000_is_not_taken_for_linear(prover, assume):
    """Until then, fuel + count = 1,000·one."""
    rules = "one = 1", COUNTER, "fuel = 999 - count[t-1]"
    net = network(*rules, output="b/fuel[t] + b/count[t] - 1000*b/one[t]")
    found = exact_outputs(net.optimize("full", assume=assume).graph, pulse(0, 1001))
    assert found == [[0]] * 1000 + [[1], [2]]


@pytest.mark.parametrize(("error", "size"), [(0, 6), (2.0**-45, 7)])
def test_six_scaled_copies(prover, error, size):
    rng = np.random.default_rng(0)
    A, x, b = (rng.integers(-64, 64, shape) / 128 for shape in ((6, 6), (6, 1), 6))
    scales = np.array([2, 3, 0.5, 4, 1.5, 5])
    A_h = np.pad(np.vstack([A, scales[:, None] * A]), ((0, 0), (0, 6)))
    A_h[8, 1] += error
    arrays = A_h, np.vstack([x, scales[:, None] * x]), np.append(b, scales * b)
    net = rnnir.from_weights(*arrays, rng.uniform(1, 2, (1, 12)), [0])
    small = net.optimize("full", assume="any")
    assert (small.hidden_size, small.graph.attribute("assume")) == (size, None)
    assert_same(net, small, "any", steps=12)


@pytest.mark.parametrize(
    ("strategy", "passes", "copy_first"),
    [("staged", "default", False), ("paper", "default", False), ("paper", "none", True)],
)
def test_a_network_beside_its_scaled_copy(prover, strategy, passes, copy_first):
    w = rnnir.compile([1, 1, 1, 1], strategy=strategy, passes=passes).to_dense()
    s, t = (2, 1) if copy_first else (1, 2)
    A_x, b_h = np.vstack([s * w.A_x, t * w.A_x]), np.append(s * w.b_h, t * w.b_h)
    A_o = np.hstack([w.A_o / s, w.A_o / t]) / 2
    both = rnnir.from_weights(block_diag(w.A_h, w.A_h), A_x, b_h, A_o, w.b_o, (-1, 1))
    one = rnnir.from_weights(**w.to_dict(), domain=(-1, 1))
    small = both.optimize("full", assume="pulse")
    assert small.hidden_size == one.optimize("full", assume="pulse").hidden_size
    assert_same(one, small, "pulse", seeds=[2])


@pytest.mark.parametrize("clocks", [0, 1, 2])
@pytest.mark.parametrize("kind", PLANTS)
def test_planted_redundancy_is_removed(prover, kind, clocks):
    for seed in range(1 if prover == "z3" else 4):
        graph, wasted = planted(seed, [kind], clocks, strength=32)
        net = rnnir.Network(graph)
        small = net.optimize("full", assume="domain")
        left = [n for n in small.graph.neurons if n.name.startswith(kind)]
        assert len(left) <= sum(n.name.startswith(kind) for n in graph.neurons) - wasted
        assert_same(net, small, "domain", seeds=[seed])


@pytest.mark.parametrize("assume", ["pulse", "domain", "any"])
def test_random_graphs_keep_their_outputs(prover, assume):
    for seed in range(6 if prover == "z3" else 30):
        net = rnnir.Network(planted(f"{assume} {seed}")[0])
        for passes in ("full", [["drop-silent"], ["remove-dependent"], ["lump"]][seed % 3]):
            assert_same(net, net.optimize(passes, assume=assume), assume, seeds=[seed])


@pytest.mark.parametrize(("degree", "size"), [(2, 15), (4, 32), (8, 61)])
def test_the_papers_network(z3, degree, size):
    net, small = shrunk_paper((1,) * (degree + 1))
    assert small.hidden_size <= size
    assert_same(net, small, "pulse", steps=66)
    assert worst_error(small, grid(), values([1] * (degree + 1), grid()), 255) < 1e-13


def test_a_gate_and_its_opposite_share_the_cost_of_a_carrier(z3):
    net, small = shrunk_paper((0.3, -0.7, 0.45))
    assert small.hidden_size == 15
    assert_same(net, small, "pulse", steps=66)
    assert worst_error(small, grid(), values([0.3, -0.7, 0.45], grid()), 255) < 1e-13


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_network_with_one_weight_changed(z3, seed):
    """Invariants that nearly hold, which the planted graphs seldom have."""
    w, rng = rnnir.compile([1] * 4, strategy="paper").to_dense(), np.random.default_rng(seed)
    w.A_h.flat[rng.choice(np.flatnonzero(w.A_h))] *= rng.choice([0.5, 1 - 2**-40, 1 + 2**-40, 2])
    net = rnnir.from_weights(**w.to_dict(), domain=(-1, 1))
    assert_same(net, net.optimize("full", assume="pulse"), "pulse", steps=130, seeds=range(3))


def test_random_coefficients_on_a_domain_without_zero(z3):
    c, x = tuple(np.random.default_rng(0).uniform(-1, 1, 5)), grid(1, 2)
    net, small = shrunk_paper(c, (1, 2))
    assert small.hidden_size <= 33
    assert_same(net, small, "pulse")
    assert worst_error(small, x, values(c, x), 255) < 1e-12


def test_the_result_is_settled_and_the_same_every_time(z3):
    net, small = shrunk_paper((1,) * 5)
    assert str(net.optimize("full").graph) == str(small.graph)
    assert small.optimize("full").graph == small.graph


def test_the_contract_stays_true(z3):
    net, small = shrunk_paper((1,) * 5)
    assert small.error_bound(62) == net.error_bound(62)
    assert net.graph.contract.state < small.trace(grid(), 130).states.max()
    assert small.trace(grid(), 130).states.max() <= small.graph.contract.state
    outer = paper.compose(small, paper.square(1)).optimize()
    assert outer(0.9) == pytest.approx(values([1] * 5, [0.81])[0], abs=1e-12)
    assert rnnir.certify(shrunk_paper((1,) * 3)[1], 1e-6).verdict == "proved"


@pytest.mark.parametrize("degree", [2, 5])
def test_staged_has_nothing_to_remove(z3, degree):
    c = np.random.default_rng(degree).uniform(-1, 1, degree + 1)
    assert rnnir.compile(c, passes="full").graph == rnnir.compile(c).graph


def test_a_stack_gets_its_own_passes():
    mlp = narrow.MLP([[1.0, -0.5]], [0.25], [[2.0]], [1.0])
    net = narrow.from_mlps(mlp, length=2)
    assert net.optimize("full").graph == net.optimize().graph
    with pytest.raises(rnnir.InputError, match="lump applies only to single-layer"):
        net.optimize(["lump"])
    with pytest.raises(rnnir.InputError, match="fuse-layers keeps the outputs only on the domain"):
        net.optimize(["fuse-layers"], assume="any")


def test_a_dense_linear_network_is_given_up_on_in_good_time(intervals):
    rng = np.random.default_rng(0)
    A_h, A_x, b_h, A_o = (rng.uniform(0, 0.02, s) for s in ((40, 40), (40, 1), 40, (1, 40)))
    net = rnnir.from_weights(A_h, A_x, b_h, A_o, [0], (0, 1))
    assert net.optimize("full").graph == net.graph


def test_an_assumption_is_recorded_and_never_widened(prover, tmp_path):
    rules = "a = 1/2*a[t-1] + $0[t]", "b = a[t-1] - 3", "c = a[t-1] - 3/2", "d = 1 - a[t-1]"
    net = network(*rules, output="b/b[t] + b/c[t] + b/d[t]")
    assert net.optimize("full", assume="any").graph == net.graph
    assert net.optimize("full").graph.attribute("assume") == "domain"
    net.optimize("full").optimize("full", assume="pulse").save(tmp_path / "p.rnnir")
    assert rnnir.load(tmp_path / "p.rnnir").graph.attribute("assume") == "pulse"
    marked = rnnir.Network(net.graph.with_attributes(assume="pulse"))
    assert marked.optimize("full", assume="domain").graph.attribute("assume") == "pulse"
    assert roles(marked.optimize("full")) == "a d"


def test_the_zeros_after_a_pulse_count_as_in_the_domain(prover):
    net = network("a = 1/2 - $0[t]", "b = $0[t] - 2", output="b/a[t] + b/b[t]", domain=" in [1, 2]")
    small = net.optimize("full", assume="domain")
    assert (roles(small), small(1.5, steps=1)) == ("a", 0.5)


def test_every_neuron_may_go(prover):
    small = network("a = $0[t] - 1", output="b/a[t] + 3").optimize("full")
    assert (small.hidden_size, small(1, steps=2)) == (0, 3)


def test_bad_assumptions_are_refused():
    with pytest.raises(rnnir.InputError, match="unknown assumption 'pulses': choose from pulse"):
        paper.square(1).optimize("full", assume="pulses")
    with pytest.raises(rnnir.InputError, match="no domain to assume"):
        paper.identity().optimize("full", assume="domain")


def test_without_z3_the_passes_say_what_is_missed(intervals):
    with pytest.warns(UserWarning, match="intervals alone.*pip install z3-solver") as caught:
        rnnir.compile("x^2", strategy="paper", passes="full")
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["drop-silent", "remove-dependent", "lump"])
def test_a_pass_that_changes_an_output_is_named(intervals, monkeypatch, name):
    def faulty(graph, facts):
        kept = [n.name for n in graph.neurons if n.role != "excess"]
        return Rewrite(keep_only(graph, kept), {})

    monkeypatch.setitem(PASSES, name, replace(PASSES[name], rewrite=faulty))
    with pytest.raises(rnnir.RnnirError, match=f"the pass {name} changed an output at step"):
        paper.square(1).optimize("full")


def test_opt_says_why_each_neuron_went(z3, capsys, tmp_path):
    path = tmp_path / "p.rnnir"
    with pytest.raises(SystemExit) as stop:
        main(["opt", "x^3", "--strategy", "paper", "--passes", "full", "-o", str(path)])
    out, err = capsys.readouterr()
    assert stop.value.code == 0 and "one pulse" in err
    assert "drop-silent: link1/gate/neg1 never fires" in out
    for record in rnnir.load(path).pass_records:
        assert all(f"{record.name}: {name} " in out for name in record.removed)
