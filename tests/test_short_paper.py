"""The example that is a paper builds, and prints what its script made."""

import re
import runpy
from pathlib import Path

import pytest
from pictures import needs_dot
from typeset import needs_latex, pdflatex, printed

SCRIPT = Path(__file__).parent.parent / "examples" / "short_paper" / "build.py"


@needs_dot
@needs_latex
def test_the_short_paper_builds(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    made = runpy.run_path(str(SCRIPT), run_name="__main__")
    assert made["error"] < 1e-12
    source = tmp_path / made["folder"] / "paper.tex"
    pdflatex(source)  # the second run knows the references
    text = " ".join(printed(pdflatex(source)).split())
    assert not re.search("Overfull|undefined", source.with_suffix(".log").read_text("latin-1"))
    assert f"The result has {made['net'].hidden_size} neurons" in text
    for part in ("positive weight", "subdivision", "second g", "Theorem 33", "square/threshold"):
        assert part in text
