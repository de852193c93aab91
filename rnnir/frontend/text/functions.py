"""The names of functions and constants in an expression, and the `Function` that it stands for."""

from rnnir.frontend.text.syntax import Node
from rnnir.ir import Q
from rnnir.ir.elementary import OPERATIONS
from rnnir.ir.targets.function import Call, Function

_INVERTIBLE = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_ALIASES = {
    **{f"arc{name}": f"a{name}" for name in _INVERTIBLE},
    **{f"{name}f": name for name in (*_INVERTIBLE, "exp", "exp2", "log", "log2", "sqrt", "pow")},
    "arctan2": "atan2",
    "ln": "log",
    "log_2": "log2",
    "log_10": "log10",
    "fabs": "abs",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
    "ceiling": "ceil",
}
ARITIES = {
    name: operation.arity
    for name, operation in OPERATIONS.items()
    if operation.arity is not None and name != "reciprocal"
}


def function_named(word: str) -> str | None:
    """The key in ARITIES of a word such as Sin, arctan or ln."""
    name = _ALIASES.get(word.lower(), word.lower())
    return name if name in ARITIES else None


def as_function(root: Node) -> Function:
    def step(node: Node) -> Q | str | Call:
        if node.kind in ("number", "variable"):
            return node.name or node.value
        return Call("pow" if node.kind == "power" else node.name or node.kind, len(node.operands))

    return Function(tuple(map(step, root.walk())))
