"""Draw the diagrams of the README and the docs again: python docs/images/regenerate.py"""

from pathlib import Path

import rnnir
from rnnir import paper

folder = Path(__file__).parent
nets = {strategy: rnnir.compile([1] * 17, strategy=strategy) for strategy in ("staged", "paper")}
for strategy, net in nets.items():
    net.draw(folder / f"{strategy}-16.svg")
paper.square().draw(folder / "square.svg", detail="neurons")
nets["paper"].draw(folder / "only.svg", detail="neurons", only="square8")
