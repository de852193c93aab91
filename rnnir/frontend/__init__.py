"""Turn what a user types, saves or passes into exact polynomials, numbers and points."""

from rnnir.frontend.domains import read_interval
from rnnir.frontend.numerals import read_number
from rnnir.frontend.points import read_points
from rnnir.frontend.sources import Source, read_source

__all__ = ["Source", "read_interval", "read_number", "read_points", "read_source"]
