"""The classes of networks. They hold a graph, and hand it to the services below them."""

from rnnir.network.common import BaseNetwork
from rnnir.network.single_layer import Network, Trace

__all__ = ["BaseNetwork", "Network", "Trace"]
