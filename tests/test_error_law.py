"""The general error law, and the graph's typed fields."""

from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

import rnnir
from rnnir import InputError, ir
from rnnir.ir import Q
from rnnir.ir.error_law import Epochs
from rnnir.ir.number_types import FLOAT32

SMALL, SMALL_OR_ZERO = st.integers(1, 4), st.integers(0, 3)
DECAYING = """input $0 "x" in [0, 1]
block a decay relu
  h = 2/3*h[t-1] + $0[t]
output a/h[t]
contract state 1 gain 0
promise span [0, 1] lipschitz 0
  error {}
  target 0
end
"""


@given(SMALL, SMALL, SMALL, SMALL, SMALL_OR_ZERO, SMALL_OR_ZERO, SMALL_OR_ZERO)
def test_epochs_against_a_plain_walk(first, stages, period, factor, increment, pause, lag):
    epochs = Epochs(first, stages, period, factor, increment, pause, lag)
    start, lengths, answers = 0, [], []
    for k in range(200):
        lengths.append(first * factor**k + increment * k)
        answers.append(start + stages * lengths[k] + 1)
        start += period * lengths[k] + pause
    for t in range(200):
        answered = sum(step <= t for step in answers)
        assert epochs(t) == (lengths[max(0, answered - 1 - lag)] if answered else None)


def test_a_law_may_have_any_base_and_a_residual():
    text = DECAYING.format("decay(3/2,steady:0:0:1) + 1/1000")
    graph = ir.parse(text)
    assert str(graph) == text
    assert graph.contract.error_bound(10, graph.domain) == Q(2, 3) ** 10 + Q(1, 1000)
    assert rnnir.audit(rnnir.Network(graph)).holds
    assert not rnnir.audit(rnnir.Network(ir.parse(DECAYING.format("decay(2,steady:0)")))).holds


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        ("decay(1,steady:0)", "base above 1"),
        ("decay(4,steady:0:1)", "lag <= start"),
        ("decay(4,epochs:0:1:1)", "at least 1"),
        ("decay(4,epochs:1)", "not a piece"),
        ("decay(4,often:1)", "not a piece"),
        ("decay(4,steady:0) - 1", "negative bound"),
    ],
)
def test_a_malformed_law_is_refused(law, cause):
    with pytest.raises(InputError, match=cause):
        ir.parse(DECAYING.format(law))


def test_typed_fields_are_read_from_the_text_and_checked():
    body = DECAYING.format("0")
    graph = ir.parse(f'attribute assume "pulse"\nattribute dtype "float32"\n{body}')
    assert (graph.assumption, graph.number, graph.attributes) == ("pulse", FLOAT32, ())
    for statement in ('assume "puls"', 'assume ""', 'dtype "float33"', 'family "narrow"'):
        with pytest.raises(InputError, match="choose from"):
            ir.parse(f"attribute {statement}\n{body}")
    with pytest.raises(InputError, match="choose from"):
        ir.verify(replace(graph, assumption="puls"))
