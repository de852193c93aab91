"""The arguments that commands share, and how they become a network."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rnnir
from rnnir.cli import terminal
from rnnir.cli.flags import option, switch
from rnnir.constructions.strategies import STRATEGY_HELP
from rnnir.ir.errors import listed
from rnnir.ir.number_types import NUMBER_TYPES, number_type

if TYPE_CHECKING:
    from rnnir.network import BaseNetwork

_TABLES = (".csv", ".tsv", ".txt", ".json", ".dat", ".tab")
_FILE_OPTIONS = ("-o", "--output", "--input", "--plot")
_MINUS_FIRST = re.compile(r"-(?!-|$|[ho]$|o.*\.[A-Za-z]+$)")  # but not -h, -o or -oFILE.ext


def shielded(arguments: Sequence[str]) -> list[str]:
    """Put a space before -0.5 or -x^2, so that they are not taken for options."""

    def is_value(before: str, word: str) -> bool:
        return bool(_MINUS_FIRST.match(word)) and before not in _FILE_OPTIONS

    pairs = zip(["", *arguments], arguments, strict=False)
    return [f" {word}" if is_value(before, word) else word for before, word in pairs]


@dataclass(frozen=True)
class CompileOptions:
    """What was typed. None stands for an option that was left out."""

    domain: Annotated[
        tuple[str, str] | None, option("LO HI", "The interval of x. Default: -1 1.")
    ] = None
    var: Annotated[
        list[str] | None, option("NAME=LO:HI", "One of several variables; repeat it for each.")
    ] = None
    also: Annotated[list[str] | None, option("SOURCE", "A further output; repeat it for each.")] = (
        None
    )
    order: Annotated[
        str | None,
        option("ORDER", "lowest-first or highest-first. Default: lowest, or as a file says."),
    ] = None
    tol: Annotated[
        str | None, option("E", "Compile for this absolute error. Default: the least possible.")
    ] = None
    strategy: Annotated[
        str | None,
        option("NAME", STRATEGY_HELP),
    ] = None
    max_steps: Annotated[
        int | None, option("T", "With --strategy smallest: answer by this step.")
    ] = None
    passes: Annotated[
        str | None, option("NAMES", "default, full, none, or pass names joined by commas.")
    ] = None
    dtype: Annotated[str | None, option("TYPE", f"{listed(NUMBER_TYPES)}. Default: float64.")] = (
        None
    )
    no_rescale: Annotated[bool, switch("--no-rescale", "Keep the paper's scales on [-D, D].")] = (
        False
    )

    def keywords(self) -> dict[str, Any]:
        """The arguments for `rnnir.compile` that were given."""
        names = ("order", "tol", "strategy", "max_steps", "passes", "dtype")
        named = {name: getattr(self, name) for name in names}
        named |= {"domain": self._domain(), "rescale": False if self.no_rescale else None}
        return {name: value for name, value in named.items() if value is not None}

    def refuse(self, names: str, reason: str) -> None:
        """Refuse any of these options, so that none is silently ignored."""
        for name in names.split():
            if (given := getattr(self, name)) is not None and given is not False and given != []:
                raise rnnir.InputError(f"--{name.replace('_', '-')} does not apply {reason}")

    def sources(self, source: str) -> Any:
        """The first argument for `rnnir.compile`."""
        sources = [text_or_file(text) for text in (source, *(self.also or ()))]
        return sources if self.also else sources[0]

    def compile(self, source: str) -> rnnir.Network:
        return rnnir.compile(self.sources(source), **self.keywords())

    def network(self, source: str) -> BaseNetwork:
        """The network that NET stands for. A saved one goes through passes only on request."""
        net: BaseNetwork
        if not is_saved(source):
            net = self.compile(source)
        else:
            self.refuse("also order tol strategy max_steps no_rescale", "to a saved network")
            net = rnnir.load(source.removeprefix(" "), self._domain())
            if self.dtype is not None:
                net = _in_number_type(net, self.dtype)
            if self.passes is not None:
                net = net.optimize(self.passes)
        for line in terminal.echo_of(net):
            terminal.tell(line)
        return net

    def _domain(self) -> tuple[str, str] | dict[str, tuple[str, str]] | None:
        if not self.var:
            return self.domain
        self.refuse("domain", "beside --var")
        intervals = {}
        for text in self.var:
            name, _, ends = text.rpartition("=")
            lo, colon, hi = ends.partition(":")
            if not name.strip() or not colon or name.strip() in intervals:
                raise rnnir.InputError(f"--var takes NAME=LO:HI, once for each name, not {text!r}")
            intervals[name.strip()] = lo, hi
        return intervals


_SHARED = inspect.signature(CompileOptions, eval_str=True).parameters


def with_compile_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of CompileOptions as flags, gathered in its `options` argument.

    A flag that the command declares itself keeps the command's meaning.
    """
    own = inspect.signature(command, eval_str=True).parameters
    shared = {name: parameter for name, parameter in _SHARED.items() if name not in own}

    @wraps(command)
    def gathered(**values: Any) -> None:
        options = CompileOptions(**{name: values.pop(name) for name in shared})
        command(options=options, **values)

    parameters = [p for p in (*own.values(), *shared.values()) if p.name != "options"]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    return gathered


def is_saved(source: str) -> bool:
    """Whether this names a file for `rnnir.load`. Other JSON files hold coefficients."""
    from rnnir.support.json_file import holds_network

    if source.lower().endswith(".json"):
        return holds_network(source.removeprefix(" "))
    return source.lower().endswith((".rnnir", ".npz", ".safetensors"))


def _in_number_type(net: BaseNetwork, dtype: str) -> BaseNetwork:
    if not isinstance(net, rnnir.Network):
        raise rnnir.InputError("--dtype applies to a deep narrow network only in an export")
    return rnnir.Network(replace(net.graph, number=number_type(dtype)), net.pass_records)


def text_or_file(source: str) -> str | Path:
    source = source.removeprefix(" ")
    is_file = os.path.exists(source) and not os.path.isdir(source)  # False for a name too long
    return Path(source) if is_file or source.lower().endswith(_TABLES) else source
