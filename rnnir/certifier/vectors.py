"""Write LLVM code as plain arithmetic on vectors of float64.

Each operator becomes one IEEE operation, rounded to nearest: nothing is fused or reordered. The
native backend has a builder too, but a checker should share no code with what it checks.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

LANES = 16
_CACHE_LINE = 64
_WHOLE, _REAL = ir.IntType(64), ir.DoubleType()
_VECTOR, _BITS = ir.VectorType(_REAL, LANES), ir.VectorType(_WHOLE, LANES)

Records = NDArray[np.void]


def layout(vectors: str = "", reals: str = "", wholes: str = "") -> np.dtype[np.void]:
    """A record with these fields. One with vectors fills whole cache lines."""
    fields: list[Any] = [(name, float, LANES) for name in vectors.split()]
    fields += [(name, float) for name in reals.split()]
    fields += [(name, np.int64) for name in wholes.split()]
    if vectors and (spare := -np.dtype(fields).itemsize % _CACHE_LINE):
        fields.append(("padding", np.uint8, spare))
    return np.dtype(fields)


def records(count: int, dtype: np.dtype[np.void]) -> Records:
    """Zeros that start on a cache line."""
    memory = np.zeros(count * dtype.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + count * dtype.itemsize].view(dtype)


def _operator(on_reals: str, on_wholes: str, *relation: str) -> Callable[[Value, Any], Value]:
    def apply(left: Value, right: Any) -> Value:
        name = on_reals if left.raw.type == _VECTOR else on_wholes
        return left.new(getattr(left.builder, name)(*relation, left.raw, left.like(right).raw))

    return apply


class Value:
    """A vector of reals, a whole number, or their truth values. A comparison with NaN is false."""

    def __init__(self, builder: ir.IRBuilder, raw: Any) -> None:
        self.builder, self.raw = builder, raw

    def new(self, raw: Any) -> Value:
        return Value(self.builder, raw)

    def like(self, other: Value | float) -> Value:
        """A Python number as a constant of this value's type."""
        return other if isinstance(other, Value) else self.new(self.raw.type(other))

    __add__ = __radd__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "sdiv")
    __mod__ = _operator("frem", "srem")
    __lt__ = _operator("fcmp_ordered", "icmp_signed", "<")
    __le__ = _operator("fcmp_ordered", "icmp_signed", "<=")
    __gt__ = _operator("fcmp_ordered", "icmp_signed", ">")
    __and__ = _operator("and_", "and_")
    __or__ = _operator("or_", "or_")
    equals = _operator("fcmp_ordered", "icmp_signed", "==")

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __invert__(self) -> Value:
        return self.new(self.builder.not_(self.raw))

    def __abs__(self) -> Value:
        return self._real(self._bits & (2**63 - 1))

    def __bool__(self) -> bool:
        raise TypeError("this value is not known until the code runs: use `Routine.when`")

    def any(self) -> Value:
        return ~self.new(self.builder.bitcast(self.raw, ir.IntType(LANES))).equals(0)

    def lowest_bit(self) -> Value:
        """The largest power of two that divides a positive normal number."""
        bits = self._bits
        is_power = (bits & (2**52 - 1)).equals(0)
        return where(is_power, self, self - self._real(bits & (bits - 1)))

    @property
    def _bits(self) -> Value:
        return self.new(self.builder.bitcast(self.raw, _BITS))

    def _real(self, bits: Value) -> Value:
        return self.new(self.builder.bitcast(bits.raw, _VECTOR))


def where(condition: Value, chosen: Value | float, otherwise: Value) -> Value:
    select = otherwise.builder.select
    return otherwise.new(select(condition.raw, otherwise.like(chosen).raw, otherwise.raw))


def least(value: Value, other: Value | float) -> Value:
    """The smaller of the two, and `value` if either is NaN."""
    return where(value > other, other, value)


def greatest(value: Value, other: Value | float) -> Value:
    return where(value < other, other, value)


class Fields:
    """Named places in memory, read and written as attributes. A lone real fills every lane."""

    def __init__(self, builder: ir.IRBuilder, place: Callable[[str], tuple[Any, Any]]) -> None:
        vars(self).update(_builder=builder, _place=place)

    def __getattr__(self, name: str) -> Value:
        builder, (pointer, kind) = vars(self)["_builder"], vars(self)["_place"](name)
        raw = builder.load(pointer, typ=kind, align=8)
        if kind == _REAL:
            first = builder.insert_element(_VECTOR(ir.Undefined), raw, _WHOLE(0))
            raw = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return Value(builder, raw)

    def __setattr__(self, name: str, value: Value | float) -> None:
        builder, (pointer, kind) = vars(self)["_builder"], vars(self)["_place"](name)
        builder.store(value.raw if isinstance(value, Value) else kind(value), pointer, align=8)


class Routine:
    """A function of named arrays of records, while it is being written."""

    def __init__(self, **tables: np.dtype[np.void]) -> None:
        signature = ir.FunctionType(ir.VoidType(), [ir.PointerType()] * len(tables))
        self._function = ir.Function(ir.Module(), signature, "routine")
        self._builder = ir.IRBuilder(self._function.append_basic_block())
        self._layouts = tables
        self._pointers = dict(zip(tables, self._function.args, strict=True))

    def at(self, table: str, index: Value | int = 0) -> Fields:
        dtype: Any = self._layouts[table]
        start = self._constant(index * dtype.itemsize)

        def place(name: str) -> tuple[Any, Any]:
            field, offset = dtype.fields[name]
            kind = _VECTOR if field.shape else _REAL if field.kind == "f" else _WHOLE
            base, indices = self._pointers[table], [(start + offset).raw]
            return self._builder.gep(base, indices, source_etype=ir.IntType(8)), kind

        return Fields(self._builder, place)

    def variables(self, **initial: Value | float) -> Fields:
        """Values that loops and branches may change. A Python float starts a vector."""
        places = {}
        for name, value in initial.items():
            raw = self._constant(value).raw
            with self._builder.goto_entry_block():
                self._builder.position_at_start(self._function.entry_basic_block)
                places[name] = self._builder.alloca(raw.type), raw.type
            self._builder.store(raw, places[name][0])
        return Fields(self._builder, places.__getitem__)

    def when(self, condition: Value) -> AbstractContextManager[None]:
        block: AbstractContextManager[None] = self._builder.if_then(condition.raw)
        return block

    @contextmanager
    def loop(self, start: Value | int, stop: Value) -> Iterator[Value]:
        """`for index in range(start, stop)`"""
        builder, counter = self._builder, self.variables(index=start)
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch((counter.index < stop).raw, body, after)
        builder.position_at_end(body)
        yield counter.index
        counter.index += 1
        builder.branch(test)
        builder.position_at_end(after)

    def return_if(self, condition: Value) -> None:
        with self.when(condition):
            self._builder.ret_void()

    def compiled(self) -> Callable[..., None]:
        """Machine code for this CPU, which takes the arrays by name and releases the GIL."""
        self._builder.ret_void()
        engine = _engine(self._function.module)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(self._layouts))

        def call(**arrays: Records) -> None:
            function = signature(engine.get_function_address("routine"))
            function(*(arrays[name].ctypes.data for name in self._layouts))

        return call

    def _constant(self, value: Value | float) -> Value:
        if isinstance(value, Value):
            return value
        return Value(self._builder, (_VECTOR if isinstance(value, float) else _WHOLE)(value))


def _engine(module: ir.Module) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = {}
    with suppress(RuntimeError):  # LLVM cannot read the features on every system
        cpu = {"features": llvm.get_host_cpu_features().flatten(), "cpu": llvm.get_host_cpu_name()}
    module.triple = llvm.get_process_triple()
    target = llvm.Target.from_triple(module.triple).create_target_machine(**cpu, opt=1, jit=True)
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # variables go into registers
    passes.run(parsed, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(parsed, target)
    engine.finalize_object()
    return engine
