"""MLPs in an `.npz`: W1, b1, V1, c1, W2, ... for each time, or W, b, V, c for a vector."""

from rnnir.constructions.narrow.mlp import MLP
from rnnir.ir import InputError
from rnnir.support.files import PathLike
from rnnir.support.npz_file import read_npz

MAX_BYTES = 2**28

_PARTS = "WbVc"


def load_mlps(path: PathLike) -> MLP | list[MLP]:
    arrays, _ = read_npz(path, MAX_BYTES)
    vector = "W" in arrays
    times = [""] if vector else range(1, max(1, round(len(arrays) / len(_PARTS))) + 1)
    names = [f"{part}{time}" for time in times for part in _PARTS]
    faults = [f"lacks {name}" for name in names if name not in arrays]
    faults += [f"has the unknown array {name!r}" for name in sorted(arrays.keys() - names)]
    if faults:
        raise InputError(
            f"{path} {faults[0]}: it must hold W1, b1, V1, c1, W2 and so on for each output time, "
            "or just W, b, V and c for a vector output"
        )
    mlps = []
    for time in times:
        try:
            mlps.append(MLP(*(arrays[f"{part}{time}"] for part in _PARTS)))
        except InputError as error:
            raise InputError(f"{path}, W{time} to c{time}: {error}") from None
    return mlps[0] if vector else mlps
