"""The builder, the verifier, the evaluator and the text form."""

import contextlib
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support import horner

import rnnir
from rnnir import InputError, ir, paper
from rnnir.ir import Q, bases

FILTER = """\
input $0 "x" in [0, 1]
block filter decay relu
  level = 1/2*level[t-1] + $0[t]
output 2*filter/level[t] - 1
end
"""

TWO_WAYS = """\
input $0 "x"
block forward cell linear
  s = s[t-1] + $0[t]
block backward cell linear
  s = s[t+1] + $0[t]
block mix cell relu
  s = forward/s[t] + 10*backward/s[t]
output mix/s[t]
end
"""

NETWORKS = [
    rnnir.compile("x^5 - x/3", ("0.1", 2)),
    rnnir.compile([1, 2, 3], {'<b>"a:b\\\n é': (0, 1)}, strategy="paper"),
    rnnir.compile("0"),
    paper.compose(paper.identity(), paper.identity(2)),
    paper.parallel(paper.clock(), paper.identity(), paper.multiply(3)),
]


def test_the_builder_writes_the_equations():
    builder = ir.Builder([ir.Input("x", ir.Interval(Q(0), Q(1)))])
    (x,), (level,) = builder.inputs, builder.block("filter", "decay", "level")
    level.update(level / 2 + x + (level - level))
    graph = builder.finish([2 * level - 1])
    assert str(graph) == FILTER
    assert ir.evaluate(graph, [[Q(1)], [Q(0)], [Q(-1)]]) == [[1], [0], [-1]]
    assert graph.edges[0] == ("filter/level", "filter/level", F(1, 2), 1)
    assert list(graph.to_networkx().edges()) == [("filter/level", "filter/level")]


def test_a_backward_cell_runs_from_the_end():
    graph = ir.parse(TWO_WAYS)
    assert ir.evaluate(graph, [[Q(1)], [Q(2)], [Q(3)]]) == [[61], [53], [36]]
    with pytest.raises(InputError, match="single-layer"):
        rnnir.Network(graph)


def test_graphs_are_read_only():
    update = NETWORKS[0].graph.neurons[1].update
    with pytest.raises(TypeError):
        update.terms[ir.Ref("$0", 0)] = 1
    with pytest.raises(AttributeError):
        NETWORKS[0].graph.blocks = ()


@pytest.mark.parametrize("net", NETWORKS)
def test_text_parses_back(net):
    parsed = ir.parse(str(net.graph))
    assert parsed == net.graph
    assert str(parsed) == str(net.graph)


@pytest.mark.parametrize(
    ("source", "old", "new", "cause"),
    [
        (FILTER, "level[t-1]", "lever[t-1]", "filter/lever at delay 1, which does not exist"),
        (FILTER, "level[t-1]", "level[t]", "before it is computed"),
        (FILTER, "level[t-1]", "level[t-2]", "line 3"),
        (FILTER, "$0[t]", "$0[t-1]", "does not exist"),
        (FILTER, "1/2", "1/0", "line 3: expected a number"),
        (FILTER, "[0, 1]", "[1, 0]", "reversed"),
        (FILTER, "relu", "cosh", "unknown activation"),
        (FILTER, "level[t] -", "level[t-1] -", "current value"),
        (FILTER, "output", "  level = 1\noutput", "two neurons"),
        (FILTER, "end", "", "truncated"),
        (FILTER, "end", "contract state 1 gain 0\nend", "covers 0 of 1"),
        (TWO_WAYS, "s[t+1]", "s[t+1] + s[t-1]", "both its past and its future"),
        (TWO_WAYS, "forward/s[t]", "forward/s[t-1]", "delayed edge from another block"),
    ],
)
def test_faults_are_named(source, old, new, cause):
    with pytest.raises(InputError, match=cause):
        ir.parse(source.replace(old, new))


@settings(max_examples=500)
@given(st.sampled_from([str(net.graph) for net in NETWORKS[2:]] + [TWO_WAYS]), st.data())
def test_damaged_text_raises_only_our_errors(source, data):
    start = data.draw(st.integers(0, len(source)))
    patch = data.draw(st.text(' \n-+*/$^:,[]()"\\019²t=a', max_size=3) | st.text(max_size=2))
    damaged = source[:start] + patch + source[start + data.draw(st.integers(0, 6)) :]
    try:
        graph = ir.parse(damaged)
    except InputError:
        return
    assert ir.parse(str(graph)) == graph
    with contextlib.suppress(InputError):  # it may be a stack, or have no error bound
        net = rnnir.Network(graph)
        net.error_bound(7)
        rnnir.audit(net)


@given(st.lists(st.fractions(max_denominator=50), min_size=1, max_size=12), st.fractions(-2, 2))
def test_changes_of_basis_keep_the_values(c, x):
    exact = [Q(value) for value in c]
    series = bases.to_chebyshev(exact)
    assert bases.from_chebyshev(series) == exact
    assert np.polynomial.chebyshev.chebval(Q(x), np.array(series, object)) == horner(c, x)
    shifted = bases.substitute_affine(exact, Q(-2, 3), Q(x))
    assert horner([str(value) for value in shifted], 3) == horner(c, x - 2)
