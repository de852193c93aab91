"""Turn what a user types, saves or passes into exact polynomials, numbers and points."""

from rnnir.frontend.domains import read_interval
from rnnir.frontend.files.points import read_points
from rnnir.frontend.pieces import Piecewise
from rnnir.frontend.sources import Source, read_source
from rnnir.frontend.text.numerals import read_number, read_positive

__all__ = [
    "Piecewise",
    "Source",
    "read_interval",
    "read_number",
    "read_points",
    "read_positive",
    "read_source",
]
