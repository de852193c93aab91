"""The HTML report: on a screen, on a phone and on paper."""

import html
import re
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import CHROMIUM, launch
from export_cases import HOSTILE, compiled, one_neuron
from pictures import needs_dot
from support import random_chebyshev

import rnnir
from rnnir import paper
from rnnir.constructions import strategies
from rnnir.constructions.block_kinds import BLOCK_KINDS

pytest.importorskip("matplotlib")

from rnnir.reporting import explaining, summary
from rnnir.reporting.sampling import sample, span_of

pytestmark = pytest.mark.filterwarnings("error")

RUNS = ["Output over the domain", "Output over time"]
ERRORS = ["Error over the domain", "Error over time"]
NEURONS = ["Signs of the weights", "Neurons over time"]
ARRAYS = ["A_h", "A_x", "b_h", "A_o", "b_o"]
SIZES = ["Size after each pass"]
CLIPPED = """[...document.querySelectorAll('header *, main div, figure')]
    .filter(box => getComputedStyle(box).display != 'inline' && !box.matches('.diagram div'))
    .filter(box => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 4)
    .map(box => box.outerHTML.slice(0, 60))"""


def sampled(net):
    return sample(net.lowered(), span_of(net.lowered()))


def imported(net):
    return rnnir.from_weights(*(getattr(net.to_dense(), name) for name in ARRAYS), net.domain)


def written(net, folder, name="r.html", steps=None):
    net.report(folder / name, steps)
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


@pytest.mark.parametrize("width", [1280, 640, 360])
def test_chromium_shows_the_report_with_no_request_and_no_complaint(browser, report, width):
    visit = browser.open(report, width)
    assert (visit.requests, visit.messages) == ([], [])
    decoded = "[...document.images].filter(image => image.naturalWidth).map(image => image.alt)"
    assert browser.evaluate(decoded) == RUNS + ERRORS + NEURONS + SIZES
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate(CLIPPED) == []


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


@needs_dot
def test_the_page_holds_the_diagram(report):
    assert re.search('<figure class="diagram">.*>mul3</text>', report.read_text("utf-8"), re.S)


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
        (
            lambda: rnnir.compile("x^5", strategy="fold"),
            RUNS + ERRORS + NEURONS + SIZES,
            "residual",
        ),
        (
            lambda: rnnir.compile(rnnir.Piecewise([-1, 0, 2], ["-x", "1 + x^2"])),
            RUNS + ERRORS + NEURONS + SIZES,
            "before each jump",
        ),
        (
            lambda: rnnir.compile("x*y*z", dict.fromkeys("xyz", (0, 1))),
            RUNS + ERRORS + NEURONS + SIZES,
            "Not shown: z, which also varies",
        ),
        (paper.clock, RUNS + NEURONS + SIZES, "No known polynomial"),
        (overflowing, RUNS + NEURONS + SIZES, "An input without a domain is sampled on [-1, 1]"),
        (
            lambda: rnnir.approximate("exp(x)", domain=(0, 1), tol=1e-3),
            RUNS + ERRORS + NEURONS + SIZES,
            "y ≈ exp(x)",
        ),
    ],
)
def test_every_kind_of_network_gets_the_figures_that_apply(build, figures, said, tmp_path):
    page = written(build(), tmp_path)
    assert re.findall('<img alt="(.*?)"', page) == figures
    assert said in html.unescape(page)


def test_the_plotted_errors_are_the_networks_own():
    net = paper.square()
    samples = sampled(net)
    for time, errors in zip(samples.times[:12], samples.errors.T, strict=False):
        for x, error in zip(samples.points[::40, 0], errors[::40], strict=True):
            y = net(x, time, backend="csr")
            assert error == float(abs(Fraction(y) - Fraction(x) ** 2))
    assert samples.errors[:, 3].max() == pytest.approx(net.error_bound(3), rel=0.8)


def test_the_report_shows_the_stall_of_the_printed_clock():
    samples = sampled(rnnir.compile([1] * 18, strategy="paper", passes="none"))
    assert samples.errors[:, samples.column].max() > 1e-6 > 1e-12 > samples.bounds[samples.column]


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    net = rnnir.approximate("sin(90x)*exp(x)", (-1, "3/4"), tol=1e-6)
    path = tmp_path_factory.mktemp("long") / "long.html"
    net.report(path)
    return net, path


@pytest.mark.parametrize("width", [640, 360])
def test_no_term_of_a_long_polynomial_is_hidden_on_a_small_screen(browser, long_report, width):
    net, path = long_report
    browser.open(path, width)
    assert browser.evaluate(CLIPPED) == []
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert str(net.polynomial) in browser.evaluate("document.body.innerText")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
@pytest.mark.parametrize("paper_size", [(8.27, 11.69), (8.5, 11)])
def test_the_printed_report_holds_every_term_and_strands_no_heading(
    browser, long_report, paper_size
):
    net, path = long_report
    browser.open(path)
    text = subprocess.run(
        ["pdftotext", "-layout", "-", "-"],
        input=browser.print(*paper_size),
        capture_output=True,
        check=True,
    ).stdout.decode()
    assert net.polynomial.degree > 80
    assert "".join(str(net.polynomial).split()) in "".join(text.split())
    pages = text.split("\f")[:-1]
    for said in ["y ≈ sin(90x)*exp(x)", "x in [-1, 0.75]", "The staged strategy"]:
        assert said in " ".join(pages[0].split())
    headings = re.findall("<h2>(.*?)</h2>", path.read_text("utf-8"))
    assert set(headings) <= {line.strip() for line in text.splitlines()}
    assert not {page.strip().splitlines()[-1].strip() for page in pages} & set(headings)
    assert len(pages) <= 5


def test_a_fit_is_told_apart_from_the_function(long_report):
    net, path = long_report
    page = html.unescape(path.read_text("utf-8"))
    assert page.count(f"not the function's, which differ from them by {net.fit_error:.2g}") == 2


def test_the_head_says_which_kind_each_figure_is(report):
    head = html.unescape(report.read_text("utf-8").partition("<main>")[0])
    assert "a theorem about the way the network was built, in exact arithmetic" in head
    assert "the rounding of float64, which is why it can exceed the bound" in head
    assert 'role="alert"' not in head


def test_the_page_explains_itself_to_a_newcomer(tmp_path):
    net = rnnir.compile("x^3 - x", strategy="serial")
    page = html.unescape(written(net, tmp_path))
    assert "h[t] = relu(A_h h[t-1] + A_x x[t] + b_h)" in page
    assert strategies.row("serial").summary in page
    assert {k for k, line in BLOCK_KINDS.items() if line in page} == {
        block.kind for block in net.graph.blocks
    }
    assert "A Quantifier-Reversal Approximation Paradigm" in page
    for term in ("contract", "non-zeros", "pass", "rank", "sampled", "float64", "backend"):
        assert f"<th>{term}</th>" in page
    assert "<th>float32</th>" not in page
    assert "the paper proves it for its own network" in page


@pytest.mark.parametrize("name", strategies.STRATEGIES)
def test_every_strategy_has_its_paragraph(name):
    *_, card = explaining.how_it_works(compiled("line").graph, name)
    assert len(strategies.row(name).summary) > 200
    assert strategies.row(name).summary in html.unescape(card)


def test_every_kind_of_block_that_a_construction_makes_has_its_line():
    folder = Path(strategies.__file__).parent
    sources = (
        file.read_text("utf-8") for file in folder.rglob("*.py") if "narrow" not in file.parts
    )
    kinds = {k for text in sources for k in re.findall(r'\.block\(\s*[^,]+,\s*"([\w-]+)"', text)}
    assert len(kinds) > 10 and kinds - BLOCK_KINDS.keys() == set()


def test_a_fit_opens_with_its_function():
    net = rnnir.approximate("sqrt(x)", (0, 1), tol=1e-3, strategy="fold")
    pieces, degree = len(net.polynomial.pieces), net.polynomial.degree
    assert summary.head_lines(net.graph) == [
        "y ≈ sqrt(x)",
        "x in [0, 1]",
        f"through a fit by {pieces} polynomial pieces of degree {degree}",
    ]


@pytest.fixture(scope="module", params=["staged", "paper"])
def degree_64(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("degree64") / "r.html"
    rnnir.compile([1] * 65, strategy=request.param).report(path)
    return path


@needs_dot
@pytest.mark.skipif(not shutil.which("pdftohtml"), reason="needs Poppler's pdftohtml")
def test_a_large_diagram_prints_at_six_points_or_more(browser, degree_64):
    browser.open(degree_64)
    pdf = degree_64.with_suffix(".pdf")
    pdf.write_bytes(browser.print(8.27, 11.69))
    command = ["pdftohtml", "-xml", "-stdout", "-zoom", "3", "-noroundcoord", "-i", pdf]
    pages = ElementTree.fromstring(subprocess.check_output(command))
    assert min(float(font.get("size")) for font in pages.iter("fontspec")) - 0.5 >= 3 * 6
    texts = ["".join(page.itertext()) for page in pages.iter("page")]
    (whole,) = [text for text in texts if "Architecture" in text]
    assert "in [−1, 1]" in whole and "timing does not" in whole  # its top and its foot


@needs_dot
def test_a_large_diagram_scrolls_on_a_phone(browser, degree_64):
    browser.open(degree_64, 360)
    sizes = """[...document.querySelectorAll('.diagram text')]
        .map(text => text.getAttribute('font-size') * text.getScreenCTM().d)"""
    assert min(browser.evaluate(sizes)) >= 10
    scroll = (
        "(box => (box.scrollLeft = 50, box.scrollLeft))(document.querySelector('.diagram div'))"
    )
    assert browser.evaluate(scroll) == 50
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_audits_findings_are_shown(tmp_path):
    page = html.unescape(written(rnnir.compile([1] * 17), tmp_path))
    assert "needs at least 4 neurons" in page and "vary continuously" in page
    assert "own network (Theorem 33) first falls below this network's error bound" in page


def test_a_contradicted_contract_comes_first_and_its_bound_is_not_called_proved(tmp_path):
    graph = rnnir.compile("x^3").graph
    page = written(rnnir.Network(replace(graph, outputs=(graph.outputs[0] + 5,))), tmp_path)
    assert page.index("The weights contradict") < page.index('<div class="equations">')
    stated = facts(page)
    assert "contradicted bound" in stated and "proved bound, exact arithmetic" not in stated
    assert stated["sampled error, float64"] == "5"


@pytest.mark.parametrize(
    "build",
    [
        lambda: rnnir.compile([1] * 9, (0, 2)),
        lambda: rnnir.compile("x^5 - x", dtype="float32"),
        lambda: rnnir.compile("x^3", strategy="paper"),
        lambda: rnnir.compile("x^3", strategy="subdivision"),
        lambda: rnnir.compile(random_chebyshev(128), strategy="serial"),
        lambda: rnnir.compile("2x + 1"),
    ],
)
def test_imported_weights_are_read_where_they_settle(build):
    net = build()
    step, x = span_of(imported(net).lowered()).step, np.linspace(*net.domain, 9)
    assert step <= 2 * net.default_steps()
    tolerance = 1e-4 if net.dtype == "float32" else 1e-10
    assert net(x, step) == pytest.approx(net(x), rel=tolerance, abs=tolerance)


def test_the_page_says_where_imported_weights_settle_or_that_they_do_not(tmp_path):
    net = rnnir.compile([1] * 9)
    page = written(imported(net), tmp_path)
    assert f"settles at step {net.default_steps()}," in page
    counter = rnnir.from_weights([[1]], [[1]], [1], [[1]], [0])
    page = written(counter, tmp_path)
    assert facts(page)["steps"] == "not settled" and "has not settled by step 4,096" in page


def test_the_step_to_read_can_be_chosen(tmp_path):
    net = rnnir.compile("x^2")
    page = written(net, tmp_path, steps=3)
    assert facts(page)["steps"] == "3" and f"default is step {net.default_steps()}" in page
    assert 1e-3 < float(facts(page)["sampled error, float64"]) < 1.1 * net.error_bound(3)


def test_a_run_of_over_100_000_steps_gives_a_small_page(tmp_path):
    page = written(rnnir.compile("x^3", strategy="serial"), tmp_path, steps=110_000)
    assert float(facts(page)["sampled error, float64"]) < 1e-12
    assert len(page) < 10**6 and "on the native backend" in page


def test_what_cannot_be_written_is_refused(tmp_path):
    for name, steps, message in [
        ("r.pdf", None, "choose from .html"),
        ("r.html", -1, "at least 0"),
        ("r.html", 2.5, "whole number"),
        ("r.html", 10**9, "ask for fewer steps"),
    ]:
        with pytest.raises(rnnir.InputError, match=message):
            compiled("line").report(tmp_path / name, steps)
    assert not list(tmp_path.iterdir())
