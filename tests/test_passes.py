"""Each pass on small texts, on random graphs, and on weights that carry no labels."""

from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rnnir
from rnnir import ir, paper
from rnnir.passes import PASSES

NAMES = ["remove-dead", "prune-zero-rows", "merge-clocks", "merge-equal", "repair-clocks"]


def text(*rules, output):
    lines = ['input $0 "x"', "block b cell relu", *(f"  {rule}" for rule in rules)]
    return "\n".join([*lines, f"output {output}", "end", ""])


def after(name, source):
    return str(rnnir.Network(ir.parse(source)).optimize([name]).graph)


def plain_run(arrays, tokens):
    A_h, A_x, b_h, A_o, b_o = (np.vectorize(F, otypes=[object])(a) for a in arrays)
    h, outputs = np.zeros(len(b_h), object), []
    for x in tokens:
        h = np.maximum(A_h @ h + A_x @ x + b_h, 0)
        outputs.append(list(A_o @ h + b_o))
    return outputs


def assert_preserved(arrays, passes, tokens):
    net = rnnir.from_weights(*arrays).optimize(passes)
    assert net.run([tokens], backend="exact")[0].tolist() == plain_run(arrays, tokens)
    return net


def test_remove_dead():
    before = text("a = $0[t]", "b = a[t-1] + c[t-1]", "c = b[t-1]", "d = a[t-1]", output="b/d[t]")
    assert after("remove-dead", before) == text("a = $0[t]", "d = a[t-1]", output="b/d[t]")


def test_prune_zero_rows():
    rules = "a = -$0[t] - 5", "b = c[t-1] - a[t-1]", "c = 2*b[t-1] - 1", "d = a[t-1] + c[t-1]"
    wanted = text(rules[0], "d = a[t-1]", output="b/d[t]")
    assert after("prune-zero-rows", text(*rules, output="b/d[t] + b/b[t]")) == wanted


def test_merge_equal_sees_through_cycles_and_split_weights():
    rules = "a = 1/2*b[t-1] + $0[t]", "b = 1/4*a[t-1] + 1/4*b[t-1] + $0[t]"
    wanted = text("a = 1/2*a[t-1] + $0[t]", output="3*b/a[t]")
    assert after("merge-equal", text(*rules, output="b/a[t] + 2*b/b[t]")) == wanted


@pytest.mark.parametrize("name", NAMES)
def test_a_delay_line_is_left_alone(name):
    source = text("a = $0[t]", "b = a[t-1]", "c = b[t-1]", "d = c[t-1]", output="b/d[t]")
    assert after(name, source) == source


def test_only_clocks_under_the_same_resets_merge():
    net = paper.chain([paper.square(1)] * 8, clock="printed")
    merged = net.optimize(["merge-clocks"])
    assert [sum(b.kind == "clock" for b in n.graph.blocks) for n in (net, merged)] == [7, 3]
    (record,) = merged.pass_records
    assert (record.before - record.after, len(record.removed)) == (20, 20)
    assert all("/clock/" in name for name in record.removed)


def test_clocks_merge_whatever_the_strength_of_their_resets():
    def quartic(D):
        return paper.compose(paper.square(D * D), paper.square(D), clock="printed")

    weak, strong = (paper.compose(quartic(D * D), paper.square(D), clock="printed") for D in (1, 2))
    arrays = paper.parallel(weak, strong).to_dense().to_dict().values()
    net = assert_preserved(arrays, ["merge-clocks"], [[F(1, 3), F(3, 2)]] + [[0, 0]] * 35)
    assert len(net.pass_records[0].removed) == 10


def test_a_clock_whose_insides_are_read_is_not_repaired():
    w = paper.clock().to_dense()
    net = rnnir.from_weights(**replace(w, A_o=np.ones((1, 5))).to_dict())
    assert net.optimize(["repair-clocks"]).graph == net.graph


@pytest.mark.parametrize("twin", [False, True], ids=["read", "merged into it"])
def test_a_clock_is_repaired_though_its_decay_serves_others(twin):
    A_h, A_x, b_h, A_o, _ = paper.clock().to_dense().to_dict().values()
    if twin:
        A_h, A_x, b_h, A_o = (np.pad(a, (0, 1)) for a in (A_h, A_x, b_h, A_o))
        A_h[5, 4:], b_h[5], A_x, A_o = (-1, 0.5), 1, A_x[:, :1], A_o[:1]
    A_o = np.vstack([A_o, np.eye(len(b_h))[5 if twin else 2]])
    net = assert_preserved((A_h, A_x, b_h, A_o, np.zeros(2)), "default", [[0]] * 35)
    assert net.hidden_size == 8
    assert net(0, 510)[0] == 1


def test_imported_weights_shrink_and_are_repaired_like_our_own():
    c = np.random.default_rng(0).uniform(-1, 1, 18)
    w = rnnir.compile(c, strategy="paper", passes="none").to_dense()
    order = np.random.default_rng(1).permutation(len(w.b_h))
    shuffled = w.A_h[np.ix_(order, order)], w.A_x[order], w.b_h[order], w.A_o[:, order], w.b_o
    net, x = rnnir.from_weights(*shuffled).optimize(), np.linspace(-1, 1, 31)
    assert net.hidden_size == 176
    assert net(x, 255) == pytest.approx(np.polyval(c[::-1], x), abs=1e-13)


weight = st.sampled_from([0, 0, 0, 0, 1, 1, -1, 0.5, -2])


@st.composite
def networks(draw):
    """Small random weights, with some neurons copied and their readers' weights shared out."""

    def array(*shape):
        size = int(np.prod(shape))
        return np.reshape(draw(st.lists(weight, min_size=size, max_size=size)), shape).astype(float)

    m = draw(st.integers(1, 6))
    A_h, A_x, b_h, A_o = array(m, m), array(m, 2) * (array(m, 1) > 0), array(m), array(2, m)
    copies = [*range(m), *draw(st.lists(st.integers(0, m - 1), max_size=3))]
    A_h, A_o = (np.pad(A, ((0, 0), (0, len(copies) - m))) for A in (A_h[copies], A_o))
    for copy in range(m, len(copies)):
        for A in (A_h, A_o):
            A[:, copy] = array(len(A))
            A[:, copies[copy]] -= A[:, copy]
    return (A_h, A_x[copies], b_h[copies], A_o, array(2)), m


tokens = st.lists(st.lists(st.integers(-3, 3), min_size=2, max_size=2), min_size=8, max_size=8)


@settings(max_examples=150)
@given(networks(), st.sampled_from([*([name] for name in NAMES), "default"]), tokens)
def test_passes_preserve_the_outputs_of_random_graphs(network, passes, tokens):
    arrays, distinct = network
    net = assert_preserved(arrays, passes, tokens)
    if passes in (["merge-equal"], "default"):
        assert net.hidden_size <= distinct
        assert net.optimize(passes).graph == net.graph


@settings(max_examples=60)
@given(st.data(), st.sampled_from([["merge-clocks"], ["repair-clocks"], "default"]))
def test_clock_passes_are_not_fooled_by_a_changed_weight(data, passes):
    """Three clocks, the last two under the first's reset, and one weight that may spoil them."""
    w = paper.parallel(*[paper.clock()] * 3).to_dense()
    w.A_h[5:10, 0], w.A_h[10:, 0] = (data.draw(st.sampled_from([-1, -2, -4])) for _ in range(2))
    array = data.draw(st.sampled_from([w.A_h, w.A_h, w.A_x, w.b_h, w.A_o]))
    array.flat[data.draw(st.integers(0, array.size - 1))] += data.draw(weight)
    assert_preserved(w.to_dict().values(), passes, [[1, -1, 2]] * 34)


def test_a_pass_that_breaks_the_graph_is_named(monkeypatch):
    broken = replace(PASSES["remove-dead"], rewrite=lambda graph: replace(graph, blocks=()))
    monkeypatch.setitem(PASSES, "remove-dead", broken)
    with pytest.raises(rnnir.RnnirError, match="remove-dead left a broken graph"):
        paper.square(1).optimize()
