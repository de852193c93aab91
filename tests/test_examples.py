"""Every example, and all the manual's Python, runs as a user would run it."""

import re
import runpy
from pathlib import Path

import pytest

from rnnir.ir import MissingDependencyError

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STATED = re.compile(r"^(?!\w+ = )(\S.*?)  # (-?[0-9.]+)(?:, to rounding)?$", re.MULTILINE)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    try:
        runpy.run_path(str(script), run_name="__main__")
    except MissingDependencyError as error:
        pytest.skip(str(error))
    assert capsys.readouterr().out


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
