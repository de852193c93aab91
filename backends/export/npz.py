"""The arrays as numpy's compressed `.npz`. A single-layer network has its five and no more."""

from pathlib import Path

from rnnir.backends.export.deployment import Deployment, StackDeployment
from rnnir.support.npz_file import write_npz


def write(net: Deployment, path: Path) -> None:
    if isinstance(net, StackDeployment):
        write_npz(path, net.arrays() | net.facts(), {})
    else:  # the equations can be far longer than a zip's comment
        write_npz(path, net.arrays(), {k: v for k, v in net.facts().items() if k != "equations"})
