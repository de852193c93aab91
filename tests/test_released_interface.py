"""Every name, parameter, command and flag of a release is still there, and means the same.

`python tests/test_released_interface.py > tests/releases/COMMIT.json` records a release.
"""

import inspect
import json
from pathlib import Path

import pytest
import typer

import rnnir
from rnnir.cli import app

RELEASES = sorted((Path(__file__).parent / "releases").glob("*.json"))


def parameters(function):
    """Each as [name, kind, default]. A default that has no plain text is only noted."""

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, str | int | float | tuple | None) else "optional"

    listed = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, default(p.default)] for p in listed if p.name != "self"]


def members(name, owner):
    """The public attributes: parameters for a function, and None for anything else."""
    for key in getattr(owner, "__all__", None) or dir(owner):
        if key.startswith("_") and key not in ("__call__", "__getitem__"):
            continue
        value, path = inspect.getattr_static(owner, key, None), f"{name}.{key}"
        value = getattr(owner, key) if inspect.ismodule(owner) else value
        value = getattr(value, "__func__", value)
        ours = getattr(value, "__module__", "").startswith("rnnir") and callable(value)
        failure = inspect.isclass(value) and issubclass(value, Exception)
        yield path, parameters(value) if ours and not failure else None
        if inspect.ismodule(value) or (ours and inspect.isclass(value) and not failure):
            yield from members(path, value)


def returned_records():
    """What the functions return, under the expression that gives it."""
    net = rnnir.compile("x^3")
    stack = rnnir.narrow.from_mlps([rnnir.narrow.MLP([[1]], [0], [[1]], [0])])
    audit, stack_audit = rnnir.audit(net), rnnir.audit(stack)
    records = {
        "audit(net)": audit,
        "audit(net).bounds[0]": audit.bounds[0],
        "audit(stack)": stack_audit,
        "net.trace(x)": net.trace(0.5),
        "net.to_dense()": net.to_dense(),
        "stack.to_dense()": stack.to_dense(),
        "stack.to_dense().layers[0]": stack.to_dense().layers[0],
    }
    for name, record in records.items():
        yield from ((f"{name}.{key}", None) for key in dir(record) if not key.startswith("_"))
    for name in ("audit(net)", "audit(stack)"):
        yield from ((f"{name}.to_dict()[{key}]", None) for key in records[name].to_dict())


def commands():
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for position, p in enumerate(arguments):
            yield f"rnnir {name} #{position}", {"values": p.nargs, "required": p.required}
        for p in command.params:
            for flag in () if p in arguments else p.opts:
                values = 0 if p.is_flag else p.nargs
                yield f"rnnir {name} {flag}", {"values": values, "required": p.required}


def interface():
    return dict([*members("rnnir", rnnir), *returned_records(), *commands()])


def accepts(now, then):
    """Whether each call that was valid then is valid now. A default of None is decided inside."""
    if then is None or now is None:
        return then is None
    if isinstance(then, dict):
        return now["values"] == then["values"] and now["required"] <= then["required"]
    named = {name: (kind, default) for name, kind, default in now}
    takes_any = any(kind == "VAR_KEYWORD" for kind, _ in named.values())
    for position, (name, kind, default) in enumerate(then):
        if kind == "POSITIONAL_OR_KEYWORD" and now[position : position + 1] != [
            [name, kind, named.get(name, ("", ""))[1]]
        ]:
            return False
        if kind == "VAR_KEYWORD" and takes_any:
            continue
        if name not in named or not (default == "required" or named[name][1] in (default, "None")):
            return False
    old = {name for name, _, _ in then}
    return all(d != "required" or "VAR" in k for n, (k, d) in named.items() if n not in old)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_a_program_written_against_the_release_still_works(release):
    now, then = interface(), json.loads(release.read_text())
    assert [name for name in then if name not in now] == []
    assert [name for name in then if not accepts(now[name], then[name])] == []


def test_breaking_changes_are_noticed():
    then = parameters(lambda a, b=1, *, c="x": None)
    assert RELEASES
    assert accepts(parameters(lambda a, b=1, d=2, *, c="x", e=3: None), then)
    for broken in (
        lambda a, *, b=1, c="x": None,
        lambda a, b=2, *, c="x": None,
        lambda a, b, *, c="x": None,
        lambda a, d=2, b=1, *, c="x": None,
        lambda a, b=1: None,
        lambda a, b=1, *, c="x", e: None,
    ):
        assert not accepts(parameters(broken), then)


if __name__ == "__main__":
    entries = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in interface().items())
    print("{\n" + ",\n".join(entries) + "\n}")
