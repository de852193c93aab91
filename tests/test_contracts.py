"""Whatever is built from the calculus keeps its contract, in exact arithmetic."""

from fractions import Fraction as F

import numpy as np
from hypothesis import given, settings, strategies as st
from support import assert_bound_holds, horner

import rnnir
from rnnir import paper

number = st.sampled_from([F(1), F(-1), F(1, 2), F(3), F(-7, 3), F(1, 10), F(20)])


def ends(interval):
    return F(str(interval.lo)), F(str(interval.hi))


def output_range(net):
    lo, hi = ends(net.graph.contract.promises[0].range_on(net.graph.domain))
    return lo, max(hi, lo + F(1, 8))


@st.composite
def networks(draw, domain, depth, outer=False):
    """A network whose domain covers this one, and the function that it should tend to.

    Every composition that is drawn must be accepted, so an `outer` network has no staged counters.
    """
    kinds = ["hold", "scale", "difference", "compose", "compose", "chain"]
    kind = draw(st.sampled_from(kinds if depth else ["square", "identity", "compiled", "compiled"]))
    if kind == "square":
        return paper.square(max(map(abs, domain))), lambda x: x * x
    if kind == "identity":
        return paper.identity(max(map(abs, domain))), lambda x: x
    if kind == "compiled":
        c, centre = draw(st.lists(number, min_size=1, max_size=4)), sum(domain) / 2
        text = " + ".join(f"({a})*(x - ({centre}))^{n}" for n, a in enumerate(c))
        strategy = draw(
            st.sampled_from(["subdivision", "paper"] + ["staged"] * (not outer or len(c) <= 3))
        )
        net = rnnir.compile(text, domain, strategy=strategy, passes="none")
        return net, lambda x: horner(c, x - centre)

    first, f = draw(networks(domain, depth - 1, outer))
    if kind == "hold":
        return paper.hold(first), f
    if kind == "scale":
        a, b = draw(number), draw(number)
        return paper.map_output(first, [[a]], [b]), lambda x: a * f(x) + b
    if kind == "difference":
        second, g = draw(networks(domain, depth - 1, outer))
        both = paper.map_input(paper.parallel(first, second), [[1], [1]], domain)
        return paper.map_output(both, [[1, -1]]), lambda x: f(x) - g(x)
    second, g = draw(networks(output_range(first), draw(st.integers(0, depth - 1)), outer=True))
    if kind == "compose":
        return paper.compose(second, first), lambda x: g(f(x))
    third, h = draw(networks(output_range(second), 0, outer=True))
    return paper.chain([first, second, third]), lambda x: h(g(f(x)))


@settings(max_examples=120)
@given(st.data(), st.sampled_from([-1, 0, 2, -5, 100]), number, st.integers(1, 2), st.booleans())
def test_errors_ranges_and_states_stay_within_the_contract(data, lo, width, depth, optimize):
    net, f = data.draw(networks((F(lo), lo + abs(width)), depth))
    net = net.optimize() if optimize else net
    xs = [F(lo), lo + abs(width) * F(3, 7)]
    assert_bound_holds(net, f, xs, 31)
    contract, trace = net.graph.contract, net.trace(xs, 31, backend="exact")
    least, most = output_range(net)
    assert np.all((least <= trace.outputs) & (trace.outputs <= most))
    peak = contract.state_on(net.graph.domain)
    assert peak is None or np.all(trace.states <= peak)
