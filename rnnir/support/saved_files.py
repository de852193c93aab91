"""Tell a file that `rnnir.load` reads from a polynomial, without loading a numerical library."""

from rnnir.support.json_file import holds_network


def is_saved(path: str) -> bool:
    """A JSON file with the key A_h is a network, and any other holds coefficients."""
    if path.lower().endswith(".json"):
        return holds_network(path)
    return path.lower().endswith((".rnnir", ".npz", ".safetensors"))
