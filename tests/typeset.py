"""Run pdflatex, and read what it printed."""

import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)


def article(body, preamble=""):
    return f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def pdflatex(path, source=None):
    """Compile the file, after writing `source` to it, and return the PDF's path."""
    if source is not None:
        path.write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    run = subprocess.run([*command, path.name], cwd=path.parent, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-2000:]
    assert b"Missing character" not in path.with_suffix(".log").read_bytes()
    return path.with_suffix(".pdf")


def printed(pdf):
    return subprocess.check_output(["pdftotext", "-raw", pdf, "-"], encoding="utf-8")
