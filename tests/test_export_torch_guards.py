"""The torch modules under autocast, TF32 and casts, and their slopes."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache

import numpy as np
import pytest
from export_cases import compiled, points_and_values
from narrow_cases import random_mlps, sequences
from numpy.polynomial import Polynomial

import rnnir
from rnnir import narrow, paper
from rnnir.constructions.strategies import STRATEGIES, row

torch = pytest.importorskip("torch")

P = Polynomial([0.3, -1, 0.5, 0.7, -0.2, 0.9])
ROUND_NUMBERS = np.r_[np.linspace(-1, 1, 17), np.linspace(-1, 1, 11)]


@cache
def quintic(strategy="staged", dtype="float64"):
    return rnnir.compile(P, strategy=strategy, dtype=dtype)


@cache
def stack(cell="rnn", activation="tanh"):
    return narrow.from_mlps(random_mlps(1, 1, 2, cell, 2), cell=cell, activation=activation)


def slopes(module, x, **options):
    x = torch.tensor(x, requires_grad=True)
    return torch.autograd.grad(module(x, **options).sum(), x)[0].numpy()


def traced(module, example):
    return torch.jit.trace(module, example)


def exported(module, example):
    return torch.export.export(module, (example,)).module()


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-6), ("float32", 1e-2)])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_slope_is_right_even_on_the_kinks_or_is_refused(strategy, dtype, error):
    module, x = quintic(strategy, dtype).to_torch(), ROUND_NUMBERS.astype(dtype)
    if row(strategy).true_slope:
        np.testing.assert_allclose(slopes(module, x), P.deriv()(x), rtol=0, atol=error)
    else:
        with pytest.raises(rnnir.InputError, match="staged, serial, subdivision or paper"):
            slopes(module, x)
    x = torch.tensor(x)
    assert torch.equal(module(x.clone().requires_grad_()), module(x))


def test_slopes_in_several_variables_and_far_from_zero():
    module = rnnir.compile("a*b^2", {"a": (-1, 1), "b": (-1, 1)}).to_torch()
    a, b = x = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1)
    np.testing.assert_allclose(slopes(module, x.T), np.c_[b**2, 2 * a * b], atol=1e-6)
    module, u = rnnir.compile("(x - 10^6)^2", (10**6, 10**6 + 1)).to_torch(), np.linspace(0, 1, 5)
    np.testing.assert_allclose(slopes(module, 1e6 + u), 2 * u, atol=2e-5)


@pytest.mark.filterwarnings("ignore")
def test_slopes_of_a_pulse_given_as_a_sequence_and_in_forward_mode():
    module, x = quintic().to_torch(), torch.tensor(ROUND_NUMBERS)
    pulses = np.pad(ROUND_NUMBERS[:, None, None], ((0, 0), (0, module.steps), (0, 0)))
    found = slopes(lambda tokens: module(tokens)[:, -1], pulses)[:, 0, 0]
    np.testing.assert_allclose(found, P.deriv()(ROUND_NUMBERS), atol=1e-6)
    _, found = torch.func.jvp(module, (x,), (torch.ones_like(x),))
    np.testing.assert_allclose(found.detach(), P.deriv()(ROUND_NUMBERS), atol=1e-6)
    with pytest.raises(rnnir.InputError, match="staircase"):
        torch.func.jvp(quintic("fold").to_torch(), (x,), (torch.ones_like(x),))


def test_a_staircase_is_found_wherever_its_weights_go(tmp_path):
    fold, smooth = rnnir.compile("x^3", strategy="fold"), rnnir.compile("x^2")
    fold.export(tmp_path / "p.npz")
    for net in (
        paper.compose(fold, smooth),
        paper.compose(smooth, fold),
        paper.hold(paper.compose(smooth, fold)),
        paper.map_input(fold, [[0.5]]),
        paper.hold(paper.hold(rnnir.compile("1e20*x^3", strategy="fold", tol=1e19))),
        fold.optimize("full"),
        compiled("pieces"),
        rnnir.load(tmp_path / "p.npz"),
        rnnir.from_weights(**fold.to_dense().to_dict()),
    ):
        with pytest.raises(rnnir.InputError, match="staircase"):
            slopes(net.to_torch(), [0.3] * np.ones(1), steps=6)
    composed = paper.compose(smooth, smooth).to_torch()
    np.testing.assert_allclose(slopes(composed, np.array([0.5, 1])), [0.5, 4], atol=1e-6)


def test_large_coefficients_are_no_staircase():
    net = rnnir.compile("1e20*(x^3 - x/2)", strategy="paper")
    imported = rnnir.from_weights(**net.to_dense().to_dict())
    held = paper.hold(rnnir.compile("1e20*(x^3 - x/2) - 1"))
    for whole, steps in ((net, None), (imported, net.default_steps()), (held, None)):
        assert whole.to_dense().A_h.min() < -(2**48)
        found = slopes(whole.to_torch(), np.array([0.3]), steps=steps)
        np.testing.assert_allclose(found, [-2.3e19], rtol=1e-6)


def test_a_staircase_still_trains():
    module = quintic("fold").to_torch()
    module(torch.tensor([0.3], dtype=torch.float64)).sum().backward()
    assert module.readout.bias.grad.item() == 1


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_stack_has_the_slope_of_its_mlp_and_a_lookup_has_none(activation):
    mlp = narrow.MLP(np.array([[1.0, -2]]), np.array([0.3]), np.array([[3.0]]), np.zeros(1))
    x = sequences(2, 1, count=4)
    z = x[:, :, 0] @ mlp.W.T + mlp.b
    wanted = 3 * (z > 0 if activation == "relu" else np.cosh(z) ** -2) * mlp.W
    module = narrow.from_mlps(mlp, length=2, activation=activation).to_torch()
    np.testing.assert_allclose(slopes(module, x)[:, :, 0], wanted, atol=1e-6)
    lookup = narrow.approximate(np.sin, length=2, norm=2, bits=2, tol=None, activation=activation)
    with pytest.raises(rnnir.InputError, match="looks its output up"):
        slopes(lookup.to_torch(), x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("capture", [traced, exported])
def test_a_captured_slope_is_right_or_nan(capture):
    x, example = np.array([0.5, 1]), torch.zeros(2, dtype=torch.float64)
    smooth, stairs = rnnir.compile("x^2").to_torch(), quintic("fold").to_torch()
    assert np.isnan(slopes(capture(smooth, example), x)).all()
    example.requires_grad_()
    np.testing.assert_allclose(slopes(capture(smooth, example), x), 2 * x, atol=1e-6)
    assert np.isnan(slopes(capture(stairs, example), x)).all()


def float32_modules():
    yield quintic().to_torch("float32"), torch.linspace(-1, 1, 9)
    yield quintic("fold", "float32").to_torch(), torch.linspace(-1, 1, 18).reshape(2, 9, 1)
    for kind in [("rnn", "tanh"), ("lstm", "tanh"), ("gru", "tanh"), ("brnn", "relu")]:
        yield stack(*kind).to_torch("float32"), torch.linspace(-1, 1, 8).reshape(4, 2, 1)


@pytest.mark.parametrize("short", [torch.bfloat16, torch.float16])
def test_autocast_changes_nothing(short):
    for module, x in float32_modules():
        wanted, from_short = module(x), module(x.to(short).float())
        with torch.autocast("cpu", short):
            assert torch.equal(module(x), wanted)
            assert torch.equal(module(x.to(short)), from_short)
            assert torch.is_autocast_enabled("cpu")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("capture", [traced, exported])
def test_a_captured_module_is_right_or_nan_under_autocast(capture):
    x = torch.tensor([0.3, 0.7])
    captured = capture(rnnir.compile("x^2").to_torch("float32"), x)
    assert torch.allclose(captured(x), x**2, atol=1e-6)
    with torch.autocast("cpu"):
        y = captured(x).float()
    assert y.isnan().all() or torch.allclose(y, x**2, atol=1e-6)


def precisions():
    """What float32 products and RNNs are computed in, on a GPU and on a CPU."""
    backends = torch.backends
    settings = backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.rnn
    settings += (backends.cudnn.rnn,) * backends.cudnn.enabled
    return [setting.fp32_precision for setting in settings]


@contextmanager
def matmul_precision(name):
    torch.set_float32_matmul_precision(name)
    yield
    assert torch.get_float32_matmul_precision() == name
    torch.set_float32_matmul_precision("highest")
    torch.backends.cuda.matmul.fp32_precision = torch.backends.mkldnn.matmul.fp32_precision = "none"


@pytest.mark.parametrize(
    "mode",
    [
        nullcontext,
        lambda: torch.backends.flags(fp32_precision="tf32"),
        lambda: matmul_precision("high"),
        lambda: matmul_precision("medium"),
    ],
)
def test_tf32_is_off_inside_every_part_and_as_it_was_afterwards(mode):
    outside, seen = precisions(), set()
    with mode():
        before = precisions()
        for module, x in float32_modules():
            for part in list(module.modules())[1:]:
                part.register_forward_hook(lambda *_: seen.update(precisions()))
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(module, [x] * 6))
        assert "tf32" in before and seen and seen <= {"ieee", "none"}
        assert precisions() == before
    assert precisions() == outside


@pytest.mark.parametrize("name", ["staged", "paper", "serial"])
def test_float_is_taken_where_a_float32_export_is(name):
    x, values = points_and_values(name, "float32")
    y = compiled(name).to_torch().float()(torch.tensor(x)).detach()
    np.testing.assert_allclose(y, values, rtol=0, atol=2e-4)


@pytest.mark.parametrize(
    ("net", "cast", "cause"),
    [
        (lambda: quintic("fold"), lambda module: module.float(), "cast to float32, but"),
        (lambda: quintic("fold"), lambda module: module.float().double(), "cast to float32, but"),
        (lambda: stack("rnn", "sigmoid"), lambda module: module.to(torch.float32), "use float64"),
        (quintic, lambda module: module.half(), "shorter than float32"),
        (quintic, lambda module: module.bfloat16().double(), "shorter than float32"),
        (stack, lambda module: torch.nn.Sequential(module).half(), "shorter than float32"),
    ],
)
def test_a_cast_that_loses_the_network_is_refused(net, cast, cause):
    module = cast(pickle.loads(pickle.dumps(copy.deepcopy(net().to_torch()))))
    x = torch.zeros(3, 2, 1, dtype=next(module.parameters()).dtype)
    with pytest.raises(rnnir.InputError, match=cause):
        module(x)


def test_a_wider_type_and_the_meta_device_are_taken():
    module = quintic("fold", "float32").to_torch().double()
    assert module(torch.tensor([0.3], dtype=torch.float64)).item() == pytest.approx(P(0.3), 1e-4)
    x = torch.zeros(4, 2, 1, device="meta")
    assert stack().to_torch("float32").to("meta")(x).shape == x.shape
