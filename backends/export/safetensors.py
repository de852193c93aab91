"""The arrays as a safetensors file, with the facts as its metadata."""

from pathlib import Path

from rnnir.backends.export.deployment import Deployment
from rnnir.support.safetensors_file import write_safetensors


def write(net: Deployment, path: Path) -> None:
    write_safetensors(path, net.arrays(), net.facts())
