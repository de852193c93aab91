"""The HTML report, its figures, and the plot of a sweep."""

import html
import re
import shutil
from fractions import Fraction

import numpy as np
import pytest
from browser import CHROMIUM, launch
from export_cases import HOSTILE, compiled, one_neuron

import rnnir
from rnnir import paper
from rnnir.reporting import plot_sweep
from rnnir.reporting.sampling import sample

Figure = pytest.importorskip("matplotlib.figure").Figure

pytestmark = pytest.mark.filterwarnings("error")

RUNS = ["Output over the domain", "Output over time"]
ERRORS = ["Error over the domain", "Error over time"]
NEURONS = ["Sparsity of A_h", "Neurons over time"]
SIZES = ["Size after each pass"]


def written(net, folder, name="r.html"):
    net.report(folder / name)
    return (folder / name).read_text("utf-8")


def facts(page):
    return dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "r.html"
    compiled("paper").report(path)
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with launch(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.mark.parametrize("width", [1280, 360])
def test_chromium_shows_the_report_with_no_request_and_no_complaint(browser, report, width):
    visit = browser.open(report, width)
    assert (visit.requests, visit.messages) == ([], [])
    decoded = "[...document.images].filter(image => image.naturalWidth).map(image => image.alt)"
    assert browser.evaluate(decoded) == RUNS + ERRORS + NEURONS + SIZES
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_the_browser_notices_requests_and_errors(browser, report, tmp_path):
    faulty = tmp_path / "faulty.html"
    faulty.write_text('<img src="missing.png"><script>console.error("fault")</script>')
    visit = browser.open(faulty)
    assert visit.requests == [(tmp_path / "missing.png").as_uri()]
    assert "fault" in str(visit.messages)
    faulty.write_bytes(report.read_bytes().replace(b"<main>", b'<main><img src="missing.png">'))
    assert "missing.png" in str(browser.open(faulty).messages)


def test_names_stay_text_in_the_browser(browser, tmp_path):
    label = HOSTILE + "$^$</title>"
    written(one_neuron(label), tmp_path, f"{HOSTILE}.html")
    visit = browser.open(tmp_path / f"{HOSTILE}.html")
    assert (visit.requests, visit.messages) == ([], [])
    assert browser.evaluate("document.querySelectorAll('b').length") == 0
    assert f"{label} in [-3, 3]" in browser.evaluate("document.body.innerText")


def test_the_page_states_the_polynomial_the_sizes_and_the_audit(report):
    net, page = compiled("paper"), report.read_text("utf-8")
    stated = facts(page)
    assert "y = 1 - 2*x + 3*x^4" in page and "x in [0.1, 1.3]" in page
    assert int(stated["neurons"]) == net.hidden_size
    bound = net.error_bound(int(stated["steps"]))
    assert bound <= float(stated["proved bound, exact arithmetic"]) < 1.1 * bound
    assert 0 < float(stated["sampled error, float64"]) < 1e-12
    assert f"<td>80N+11</td><td>331</td><td>{net.hidden_size}</td><td>holds</td>" in page


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")
def test_the_page_holds_the_diagram(report):
    assert re.search('<figure class="diagram"><svg.*>mul3</text>', report.read_text("utf-8"), re.S)


def test_without_dot_a_table_of_blocks_stands_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    page = written(rnnir.compile("x^4", strategy="paper", passes="none"), tmp_path)
    assert "<svg" not in page
    assert "<td>level1</td><td>square, identity</td><td>9</td>" in page


def test_the_same_network_gives_the_same_page(report, tmp_path):
    assert written(compiled("paper"), tmp_path) == report.read_text("utf-8")


def overflowing():
    return rnnir.from_weights([[1e20]], [[1, 1]], [1], [[1], [-1]], [0, 0])


@pytest.mark.parametrize(
    ("build", "figures", "said"),
    [
        (lambda: compiled("constant"), RUNS + ERRORS + SIZES, "y = 7"),
        (lambda: compiled("several"), RUNS + ERRORS + NEURONS + SIZES, "y1 = a + b^3"),
        (lambda: paper.powers(2), RUNS + ERRORS + NEURONS + SIZES, "Only the clock's ticks"),
        (paper.multiply, RUNS + ERRORS + NEURONS + SIZES, "do not apply to several variables"),
        (paper.clock, RUNS + NEURONS + SIZES, "No known polynomial"),
        (overflowing, RUNS + NEURONS + SIZES, "An input without a domain is sampled on [-1, 1]"),
        (
            lambda: rnnir.approximate("exp(x)", domain=(0, 1), tol=1e-3),
            RUNS + ERRORS + NEURONS + SIZES,
            "fitted to exp(x)",
        ),
    ],
)
def test_every_kind_of_network_gets_the_figures_that_apply(build, figures, said, tmp_path):
    page = written(build(), tmp_path)
    assert re.findall('<img alt="(.*?)"', page) == figures
    assert said in html.unescape(page)


def test_the_plotted_errors_are_the_networks_own():
    net = paper.square()
    samples = sample(net._lowered())
    for time, errors in zip(samples.times[:12], samples.errors.T, strict=False):
        for x, error in zip(samples.points[::40, 0], errors[::40], strict=True):
            y = net(x, time, backend="csr")
            assert error == float(abs(Fraction(y) - Fraction(x) ** 2))
    assert samples.errors[:, 3].max() == pytest.approx(net.error_bound(3), rel=0.8)


def test_the_report_shows_the_stall_of_the_printed_clock():
    samples = sample(rnnir.compile([1] * 18, strategy="paper", passes="none")._lowered())
    assert samples.errors[:, samples.column].max() > 1e-6 > 1e-12 > samples.bounds[samples.column]


def test_the_sparsity_plot_is_the_sign_of_a_h():
    from rnnir.reporting.neuron_plots import sparsity

    net, axes = compiled("paper"), Figure().add_subplot()
    sparsity(axes, net._lowered())
    drawn = (2 * axes.images[0].get_array() - 1).filled(0)
    np.testing.assert_array_equal(drawn, np.sign(net.to_dense().A_h))


def test_the_sweep_plot_draws_the_sizes_against_both_bounds():
    from rnnir.reporting.size_plots import sweep

    axes = Figure().add_subplot()
    sweep(axes, rnnir.sweep([5, 1, 4], passes="none"))
    curves = [line.get_xydata().tolist() for line in axes.lines]
    assert curves[:3] == [[[4, 331], [5, 411]], [[4, 160], [5, 320]], [[1, 2], [4, 52], [5, 123]]]


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_sweep_is_plotted_in_the_format_of_its_suffix(suffix, start, tmp_path):
    plot_sweep(rnnir.sweep(range(4)), tmp_path / f"s.{suffix}")
    assert (tmp_path / f"s.{suffix}").read_bytes().startswith(start)


def test_what_cannot_be_written_is_refused(tmp_path):
    for attempt, message in [
        (lambda: compiled("line").report(tmp_path / "r.pdf"), "choose from .html"),
        (lambda: plot_sweep([], tmp_path / "s.svg"), "at least one audit"),
        (lambda: plot_sweep(rnnir.sweep([2]), tmp_path / "s.txt"), "choose from .svg"),
    ]:
        with pytest.raises(rnnir.InputError, match=message):
            attempt()
    assert not list(tmp_path.iterdir())
