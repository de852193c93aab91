"""`rnnir narrow`: build a deep narrow network from a function or from shallow networks."""

import pkgutil
import runpy
import sys
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import AsJson, argument, option, output_option, switch
from rnnir.ir import FileError, InputError
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import listed

_TARGET_HELP = (
    "module:function, which maps arrays (batch, length, dx) to (batch, length, dy) or (batch, dy). "
    "Or an .npz of MLPs: W1, b1, V1, c1, W2, ... for each output time, or W, b, V, c for a vector."
)


def narrow(
    target: Annotated[str, argument("TARGET", _TARGET_HELP)],
    length: Annotated[int | None, option("N", "Tokens in a sequence.")] = None,
    dx: Annotated[int | None, option("N", "Numbers in a token. Default: 1.")] = None,
    dy: Annotated[int | None, option("N", "Numbers in an output. Default: 1.")] = None,
    domain: Annotated[tuple[str, str], option("LO HI", "Of x. Default: -1 1.")] = ("-1", "1"),
    cell: Annotated[str, option("NAME", "rnn (default), lstm, gru or brnn.")] = "rnn",
    activation: Annotated[
        str, option("NAME", f"{listed(ACTIVATIONS)}, as in the MLPs of an .npz. Default: tanh.")
    ] = "tanh",
    tol: Annotated[
        str | None,
        option("E", "The error to meet. Default: 0.01*min(1, max|f|); none with --neurons/--bits."),
    ] = None,
    norm: Annotated[str | None, option("P", "sup (default), or a number p.")] = None,
    method: Annotated[
        str | None, option("NAME", "With sup: delay-line, borrowed, linear-sum or time-dependent.")
    ] = None,
    neurons: Annotated[int | None, option("M", "With sup: neurons for each time.")] = None,
    bits: Annotated[int | None, option("M", "With p: bits for each coordinate.")] = None,
    zero_outside: Annotated[
        bool, switch("--zero-outside", "With p and relu: be 0 outside the domain.")
    ] = False,
    seed: Annotated[int | None, option("N", "Seeds the samples and the fit. Default: 0.")] = None,
    as_json: AsJson = False,
    output: Annotated[Path | None, output_option("Write the network, as .rnnir.")] = None,
) -> None:
    """Build and audit a deep narrow RNN, LSTM, GRU or BRNN."""
    from rnnir.narrow import approximate, from_mlps
    from rnnir.narrow.mlp_file import load_mlps

    if output:
        _require_destination(output)
    shared: dict[str, Any] = {"cell": cell, "activation": activation, "method": method}
    options: dict[str, Any] = {"dx": dx, "dy": dy, "tol": tol, "norm": norm, "seed": seed}
    options |= {"neurons": neurons, "bits": bits, "zero_outside": zero_outside or None}
    given = {name: value for name, value in options.items() if value is not None}

    if target.lower().endswith(".npz"):
        if given:
            flag = next(iter(given)).replace("_", "-")
            raise InputError(f"--{flag} applies to a function, and {target} is copied as it is")
        net = from_mlps(load_mlps(target), length=length, domain=domain, **shared)
    else:
        function = _import_function(target)
        if length is None:
            raise InputError("a function needs --length, the number of tokens in a sequence")
        if neurons is not None or bits is not None:
            given.setdefault("tol", None)
        net = approximate(function, length=length, domain=domain, **shared, **given)

    if output:
        net.save(output)
    terminal.presenter(as_json)(rnnir.audit(net))


def _require_destination(output: Path) -> None:
    """Refuse before the fit, which may take minutes."""
    if output.suffix.lower() != ".rnnir":
        raise InputError(f"{output} must end in .rnnir; `rnnir export` then writes other formats")
    if not output.parent.is_dir():
        raise FileError(f"cannot write {output}: there is no directory {output.parent}")


def _import_function(target: str) -> Any:
    """Import `module:function` or `path/to/module.py:function`, looking here first."""
    module, colon, name = target.rpartition(":")
    if not (module and colon and name):
        raise InputError(f"the target must be module:function or an .npz file, not {target!r}")
    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).resolve().parent if is_file else Path.cwd()))
    try:
        if is_file:
            return attrgetter(name)(SimpleNamespace(**runpy.run_path(module)))
        return pkgutil.resolve_name(target)
    except Exception as error:
        raise InputError(f"cannot import {target}: {type(error).__name__}: {error}") from error
