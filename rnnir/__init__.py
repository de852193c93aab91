"""rnnir: a compiler from polynomials to small ReLU recurrent networks.

>>> import rnnir
>>> net = rnnir.compile("1 - 2x + 3x^4")
>>> round(float(net(0.5)), 12)
0.1875
"""

import lazy_loader

__version__ = "0.2.0"

# __init__.pyi lists the names. Each is imported on first use, so `rnnir --help` loads no numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
