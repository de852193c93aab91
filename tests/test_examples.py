"""Every example, and the README's Python, runs as a user would run it."""

import re
import runpy
from pathlib import Path

import pytest

from rnnir.ir import MissingDependencyError

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    try:
        runpy.run_path(str(script), run_name="__main__")
    except MissingDependencyError as error:
        pytest.skip(str(error))
    assert capsys.readouterr().out


def test_the_readmes_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        exec(code, names)
    assert names["net"](0.5) == pytest.approx(0.1875)


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
