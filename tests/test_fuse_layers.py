"""The passes of a stack: fuse-layers and remove-dead."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from narrow_cases import KINDS, echo, mlp_outputs, random_mlps, sequences

import rnnir
from rnnir import narrow
from rnnir.ir import Q, evaluate, parse, verify
from rnnir.passes import PASSES
from rnnir.passes.fuse_layers import PASS


def stack(body, domain=" in [0, 1]"):
    facts = {"family": "narrow", "cell": "brnn", "length": "3", "output": "sequence"}
    header = "".join(f'attribute {key} "{value}"\n' for key, value in facts.items())
    return parse(f'{header}input $0 "x"{domain}\n{body}\nend')


def test_affine_layers_fold_into_the_next_and_into_the_output():
    before = """
        block a k relu
          h = 2*$0[t] + 1
        block b k relu
          h = 3*a/h[t] - h[t-1] - 4
        block c k relu
          h = 5 - b/h[t]
        output 2*c/h[t]"""
    after = """
        block b k relu
          h = 6*$0[t] - h[t-1] - 1
        output 10 - 2*b/h[t]"""
    assert PASS.rewrite(stack(before)) == stack(after)


@pytest.mark.parametrize(
    ("first", "domain"),
    [
        ("k relu\nh = $0[t] - 1/1000", " in [0, 1]"),  # it bends
        ("k relu\nh = $0[t] + 5", ""),  # any input may come
        ("k relu\nh = $0[t] + h[t-1]", " in [0, 1]"),  # it reads another token
        ("round relu\nh = $0[t] + 1000000", " in [0, 1]"),  # it rounds on purpose
        ("k tanh\nh = 1/1000000*$0[t]", " in [0, 1]"),  # it bends by more than a rounding
    ],
)
def test_layers_that_must_stay(first, domain):
    activation = first.split()[1]
    graph = stack(
        f"block a {first}\nblock b k {activation}\nh = a/h[t] - h[t-1]\noutput b/h[t]", domain
    )
    assert PASS.rewrite(graph) is graph


def test_the_last_layer_left_stays():
    graph = stack("block a k relu\nh = $0[t]\noutput a/h[t]")
    assert PASS.rewrite(graph) is graph


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_random_relu_stacks_keep_their_exact_outputs(data):
    def term(source):
        weight = data.draw(st.integers(-2, 3))
        return f" {'-' if weight < 0 else '+'} {abs(weight)}/2*{source}"

    lines, below = [], ["$0"]
    for layer in range(data.draw(st.integers(1, 4))):
        time = data.draw(st.sampled_from([None, None, "[t-1]", "[t+1]"]))
        sources = [f"{name}[t]" for name in below] + ([f"a{time}", f"b{time}"] if time else [])
        lines.append(f"block l{layer} k relu")
        for role in "ab":
            lines.append(f"{role} = {data.draw(st.integers(-1, 4))}{''.join(map(term, sources))}")
        below = [f"l{layer}/a", f"l{layer}/b"]
    graph = stack("\n".join([*lines, f"output {below[0]}[t] - {below[1]}[t]"]), " in [-1, 1]")
    fused = narrow.NarrowNetwork(graph).optimize().graph
    verify(fused)
    for tokens in sequences(3, 1, count=3).tolist():
        exact = [[Q(value) for value in token] for token in tokens]
        assert evaluate(fused, exact) == evaluate(graph, exact)


@pytest.mark.parametrize(("cell", "activation"), KINDS)
@pytest.mark.parametrize("method", ["delay-line", "borrowed"])
def test_built_networks_lose_layers_and_keep_their_outputs(cell, activation, method):
    mlps = random_mlps(2, 1, 3, cell, neurons=2)
    net = narrow.from_mlps(mlps, cell=cell, activation=activation, method=method)
    fused = net.optimize()
    share = 0.9 if (method, activation) == ("borrowed", "relu") else 1
    assert fused.depth < share * net.depth
    assert fused.width <= net.width
    assert [record.name for record in fused.pass_records[:2]] == ["remove-dead", "fuse-layers"]
    assert "fuse-layers" in str(rnnir.audit(fused))
    x = sequences(3, 2)
    error = np.abs(fused.run(x) - mlp_outputs(mlps, activation, x)).max()
    assert error < (1e-6 if activation == "sigmoid" else 1e-11)


def test_relu_lookups_keep_every_bit():
    net = narrow.approximate(echo, length=2, norm=2, bits=3, tol=None, activation="relu")
    fused, x = net.optimize(), sequences(2, 1, count=500)
    assert fused.depth < net.depth
    np.testing.assert_array_equal(fused.run(x), net.run(x))


def test_nothing_folds_into_a_layer_that_rounds():
    graph = stack(
        "block a k relu\nh = $0[t]\nblock b round relu\nh = a/h[t] + 1000\nidle = 5\noutput b/h[t]"
    )
    assert narrow.NarrowNetwork(graph).optimize().graph is graph


@pytest.mark.parametrize(
    ("output", "kept"),
    [("b/h[t]", ["a/h", "b/h", "b/g"]), ("b/one[t]", ["b/one"]), ("3", ["a/h"])],
)
def test_dead_neurons_and_layers_go_but_one_layer_stays(output, kept):
    graph = stack(
        f"""block a k tanh
          h = $0[t]
          idle = $0[t] + h[t-1]
        block b k tanh
          h = g[t+1]
          g = a/h[t]
          one = 1
        output {output}"""
    )
    net = narrow.NarrowNetwork(graph)
    result, x = net.optimize(["remove-dead"]), sequences(3, 1, (0, 1))
    assert [neuron.name for neuron in result.graph.neurons] == kept
    assert PASSES["remove-dead"].rewrite(result.graph) is result.graph
    np.testing.assert_array_equal(result.run(x), net.run(x))


def test_a_sampled_error_is_kept_only_with_the_weights_that_it_was_measured_on():
    net = narrow.from_mlps(random_mlps(1, 1, 2))
    assert net.optimize("none").sampled_error == net.sampled_error > 0
    assert net.optimize().sampled_error is None
    assert rnnir.audit(net.optimize()).sampled_error is None


def test_each_pass_keeps_to_its_own_family():
    with pytest.raises(rnnir.InputError, match="only to deep narrow stacks"):
        rnnir.compile("x^2").optimize(["fuse-layers"])
    with pytest.raises(rnnir.InputError, match="only to single-layer"):
        narrow.from_mlps(random_mlps(1, 1, 2), activation="relu").optimize(["merge-clocks"])
