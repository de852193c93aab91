"""A builder of one LLVM function that computes on vectors of floats."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from rnnir.support.array_types import FloatType

Value = Any
"""An LLVM value. An index or a count may also be a Python int."""

INDEX = ir.IntType(64)
WORD = ir.IntType(32)
POINTER = ir.PointerType()

FLUSH_TO_ZERO = 1 << 15
"""The bit of x86's MXCSR register that turns subnormal results into zero."""


class Code:
    """A function of the named arrays and then the named counts, which `self[name]` looks up.

    Indices count scalars. A vector has `lanes` of them, and LLVM spreads it over as many registers
    as that takes.
    """

    def __init__(
        self, arrays: Sequence[str], counts: Sequence[str], dtype: FloatType, lanes: int
    ) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.scalar = ir.DoubleType() if dtype.itemsize == 8 else ir.FloatType()
        self.vector = ir.VectorType(self.scalar, lanes)
        signature = ir.FunctionType(ir.VoidType(), [POINTER] * len(arrays) + [INDEX] * len(counts))
        self.function = ir.Function(ir.Module(), signature, "kernel")
        self.function.attributes.add("nounwind")
        self._arguments = dict(zip([*arrays, *counts], self.function.args, strict=True))
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self._first_lane = ir.VectorType(WORD, lanes)([0] * lanes)
        # Against a zero that it can see, LLVM compiles ReLU to two instructions in place of one.
        self._hidden_true = self.builder.icmp_signed(">=", self[counts[-1]], INDEX(0))
        self._hidden_zero = self.builder.uitofp(self.builder.not_(self._hidden_true), self.scalar)
        self._hidden_zeros = self.broadcast(self._hidden_zero)

    def __getitem__(self, name: str) -> Value:
        return self._arguments[name]

    def finish(self) -> ir.Function:
        self.builder.ret_void()
        return self.function

    # Control

    @contextmanager
    def loop(self, stop: Value, start: Value = 0) -> Iterator[Value]:
        """`for index in range(start, stop)`"""
        builder, before = self.builder, self.builder.block
        start, stop = _index(start), _index(stop)
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", start, stop), body, after)
        builder.position_at_end(body)
        index = builder.phi(INDEX)
        index.add_incoming(start, before)
        yield index
        following = self.index(index, 1)
        index.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("!=", following, stop), body, after)
        builder.position_at_end(after)

    @contextmanager
    def once(self) -> Iterator[int]:
        """A loop of one turn. It keeps its code apart: LLVM is slow on long unbroken stretches."""
        with self.builder.if_then(self._hidden_true, likely=True):
            yield 0

    def call(self, address: Value, *arguments: Value) -> None:
        """Call the compiled function that lies at an address."""
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        number = self.builder.ptrtoint(address, INDEX)
        self.builder.call(self.builder.inttoptr(number, signature.as_pointer()), arguments)

    def variable(self, initial: Value) -> Value:
        """A place for a value that a loop changes. It ends up in a register."""
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.function.entry_basic_block)
            place = self.builder.alloca(initial.type)
        self.builder.store(initial, place)
        return place

    @contextmanager
    def flushing_subnormals(self) -> Iterator[None]:
        """On x86 only: flush results inside the block, and restore the caller's mode after it."""
        mode = self.variable(WORD(0))
        self._intrinsic("llvm.x86.sse.stmxcsr", ir.VoidType(), mode)
        flushing = self.builder.or_(self.builder.load(mode), WORD(FLUSH_TO_ZERO))
        self._intrinsic("llvm.x86.sse.ldmxcsr", ir.VoidType(), self.variable(flushing))
        yield
        self._intrinsic("llvm.x86.sse.ldmxcsr", ir.VoidType(), mode)

    # Memory

    def index(self, *terms: Value) -> Value:
        """A sum of indices, in which a tuple stands for a product."""
        total = None
        for term in terms:
            first, *others = map(_index, term if isinstance(term, tuple) else (term,))
            for factor in others:
                first = self.builder.mul(first, factor, flags=["nsw"])
            total = first if total is None else self.builder.add(total, first, flags=["nsw"])
        return total

    def at(self, array: Value, *index: Value) -> Value:
        """The address of an entry in an array of floats."""
        return self.builder.gep(array, [self.index(*index)], True, source_etype=self.scalar)

    def integer(self, array: Value, *index: Value) -> Value:
        """An entry of an array of 32-bit integers."""
        return self.builder.sext(self.builder.load(self._word(array, index), typ=WORD), INDEX)

    def store_integer(self, value: Value, array: Value, *index: Value) -> None:
        self.builder.store(self.builder.trunc(value, WORD), self._word(array, index))

    def _word(self, array: Value, index: Sequence[Value]) -> Value:
        return self.builder.gep(array, [self.index(*index)], True, source_etype=WORD)

    def number(self, array: Value, *index: Value) -> Value:
        return self.builder.load(self.at(array, *index), typ=self.scalar)

    def load(self, array: Value, *index: Value) -> Value:
        return self.builder.load(self.at(array, *index), typ=self.vector, align=self.dtype.itemsize)

    def store(self, value: Value, array: Value, *index: Value) -> None:
        self.builder.store(value, self.at(array, *index), align=self.dtype.itemsize)

    # Arithmetic

    def constant(self, number: float) -> Value:
        return self.vector([float(number)] * self.lanes if number else None)

    def broadcast(self, scalar: Value) -> Value:
        first = self.builder.insert_element(self.vector(ir.Undefined), scalar, WORD(0))
        return self.builder.shuffle_vector(first, first, self._first_lane)

    def multiply_add(self, left: Value, right: Value, addend: Value) -> Value:
        """One fused operation where the CPU has it, otherwise two."""
        return self.apply("fmuladd", left, right, addend)

    def add_term(
        self, total: Value | None, operand: Value, weight: float, factor: Callable[[float], Value]
    ) -> Value:
        """total + weight·operand. A weight other than ±1 is fetched by `factor(weight)`."""
        builder = self.builder
        if weight == 1:
            return operand if total is None else builder.fadd(total, operand)
        if weight == -1:
            return builder.fsub(self.constant(0) if total is None else total, operand)
        if total is None:
            return builder.fmul(factor(weight), operand)
        return self.multiply_add(factor(weight), operand, total)

    def larger_words(self, left: Value, right: Value) -> Value:
        """The larger in each place of two vectors of unsigned 32-bit integers."""
        return self._intrinsic(f"llvm.umax.v{left.type.count}i32", left.type, left, right)

    def apply(self, name: str, *vectors: Value) -> Value:
        """One of LLVM's built-in functions of vectors."""
        suffix = f"v{self.lanes}f{8 * self.dtype.itemsize}"
        return self._intrinsic(f"llvm.{name}.{suffix}", self.vector, *vectors)

    def relu(self, value: Value) -> Value:
        """NaN stays NaN, as in numpy."""
        zero = self._hidden_zeros if value.type == self.vector else self._hidden_zero
        return self.builder.select(self.builder.fcmp_ordered("<", value, zero), zero, value)

    def _intrinsic(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        module = self.function.module
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(result, [a.type for a in arguments]), name)
        return self.builder.call(module.globals[name], arguments)


def _index(value: Value) -> Value:
    return INDEX(value) if isinstance(value, int) else value
