"""Every example, and all the manual's Python, runs as a user would run it."""

import re
import runpy
from pathlib import Path

import pytest

from rnnir import MissingDependencyError

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STATED = re.compile(r"^(?!\w+ = )(\S.*?)  # (-?[0-9.]+)(?:, to rounding)?$", re.MULTILINE)


def near(*values, within=1e-12):
    return lambda found: found == pytest.approx(values, abs=within)


def below(limit, count=1):
    return lambda found: len(found) == count and max(found) < limit


FIGURES = {
    "approximate_function": {r"fit error, sampled: +#": below(1e-9), r"seen: +#": below(1e-9)},
    "export_and_draw": {r"p\(1.5\) = #": near(1 - 2 * 1.5 + 3 * 1.5**4)},
    "figure1_composition": {r"62  #": near((2 / 3) ** 2), r"62  \S+  #": below(1e-18)},
    "figure2_sixteenth_power": {r"at 0.9 is #,": near(0.9**16)},
    "figure3_powers": {r"x\^\d+ += +#": near(*((-0.9) ** n for n in range(1, 17)))},
    "narrow_approximate": {r"fresh points: #": below(0.02), r"right: #": near(1, within=0.01)},
    "narrow_from_mlps": {r"width #,": near(7, 6, 7, 7), r"sampled error #": below(1e-9, count=4)},
    "pade_approximant": {
        r"Pade: .*\n.*exp: +#": near(1.1e-7, within=1e-8),  # e - 2721/1001
        r"Taylor: .*\n.*exp: +#": near(3.1e-6, within=1e-7),  # e - Σ 1/k! for k ≤ 8
        r"zero at x = #": near(2),
    },
    "shrink_trained_rnn": {
        r"training: #": below(1e-3),
        r"24 neurons became #": below(24),
        r"500 steps: #": below(1e-12),
    },
    "thermocouple": {r"# mV at 500": near(*[27.393] * 3, within=5e-4)},  # from NIST's table
}
"""For each example: patterns of its output, where # is a number, and tests of those numbers."""


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    try:
        runpy.run_path(str(script), run_name="__main__")
    except MissingDependencyError as error:
        pytest.skip(str(error))
    output = capsys.readouterr().out
    for pattern, are_right in FIGURES[script.stem].items():
        found = re.findall(pattern.replace("#", r"(-?[0-9][0-9.e+-]*)"), output)
        assert are_right([float(number) for number in found]), f"{pattern} gave {found}"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_every_python_block_of_the_manual(page, tmp_path, monkeypatch):
    """The blocks of a page run in order. A line that ends in `# NUMBER` must give that number."""
    monkeypatch.chdir(tmp_path)
    names = {"approx": pytest.approx}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        try:
            exec(STATED.sub(r"assert (\1) == approx(\2)", code), names)
        except (MissingDependencyError, ModuleNotFoundError) as error:
            pytest.skip(str(error))


def test_links_between_the_docs_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
