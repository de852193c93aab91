"""Measure a picture: its text from the PDF, and its nodes and arrows from its own source."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")

_POINT = r"\((-?[0-9.]+),(-?[0-9.]+)\)"
_NODE = re.compile(rf"width=([0-9.]+)pt, minimum height=([0-9.]+)pt\] \(n[0-9]+\) at {_POINT}")


def smallest_text(pdf, inches):
    """In points, on the page as it is or, if it is wider, scaled down to this width."""
    command = ["pdftohtml", "-xml", "-stdout", "-zoom", "3", "-noroundcoord", "-i", pdf]
    (page,) = ElementTree.fromstring(subprocess.check_output(command)).iter("page")
    size = min(float(font.get("size")) for font in page.iter("fontspec")) - 0.5  # it is rounded
    return size * min(1 / 3, 72 * inches / float(page.get("width")))


def tikz_marks(source):
    """The nodes as (width, height, x, y), and each arrow's Bézier points."""
    arrows = re.findall(rf"^\\draw.*?({_POINT} \.\. controls.*\.\. {_POINT})", source, re.MULTILINE)
    curves = [np.array(re.findall(_POINT, path), float) for path, *_ in arrows]
    return np.array(_NODE.findall(source), float), curves


def dot_marks(source):
    layout = json.loads(subprocess.check_output(["dot", "-Tjson0"], input=source.encode()))
    nodes = [
        [72 * float(node["width"]), 72 * float(node["height"]), *node["pos"].split(",")]
        for node in layout["objects"]
        if "pos" in node
    ]
    curves = [
        np.array([point.split(",") for point in edge["pos"].split() if point[0] not in "se"], float)
        for edge in layout["edges"]
    ]
    return np.array(nodes, float), curves


def arrows_behind_nodes(nodes, curves):
    """How many curves enter a node. Within 3 points of its ends a curve may touch one."""
    t = np.linspace(0, 1, 100)[:, None]
    bernstein = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    count = 0
    for curve in curves:
        points = np.vstack([bernstein @ curve[n : n + 4] for n in range(0, len(curve) - 1, 3)])
        points = points[np.linalg.norm(points[:, None] - curve[[0, -1]], axis=2).min(axis=1) > 3]
        count += (abs(points[:, None] - nodes[:, 2:]) < nodes[:, :2] / 2).all(axis=2).any()
    return count
