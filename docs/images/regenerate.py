"""Draw the diagrams of the README and the docs again: python docs/images/regenerate.py"""

from pathlib import Path

import rnnir

folder = Path(__file__).parent
coefficients = [1] * 17
for strategy in ("staged", "paper"):
    rnnir.compile(coefficients, strategy=strategy).draw(folder / f"{strategy}-16.svg")
