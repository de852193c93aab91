"""The graph IR. It imports nothing else of rnnir, and none of the heavy libraries.

`__init__.pyi` lists its names. Each is imported on first use, since the help text needs the tables
in this folder and none of the graph.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
