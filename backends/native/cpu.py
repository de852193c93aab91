"""The CPU that code is generated for, and the compiler that turns LLVM code into a function."""

import ctypes
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from rnnir.support.array_types import Floats, FloatType
from rnnir.support.threads import COMPILING

CACHE_LINE = 64


@dataclass(frozen=True)
class Cpu:
    """A target in LLVM's terms. Without `cpu` and `features`, any CPU of its architecture."""

    triple: str
    cpu: str = ""
    features: tuple[str, ...] = ()

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def registers(self) -> int:
        """The number of vector registers."""
        return 16 if self.is_x86 and "+avx512f" not in self.features else 32

    @property
    def vector_bytes(self) -> int:
        if "+avx512f" in self.features:
            return 64
        return 32 if "+avx" in self.features else 16

    def lanes(self, dtype: FloatType) -> int:
        return self.vector_bytes // dtype.itemsize

    def prepare(self, module: ir.Module) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
        """Parse a module for this machine, with variables in registers and constants folded."""
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        target = llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=",".join(self.features), opt=1, jit=True
        )
        module.triple, module.data_layout = self.triple, str(target.target_data)
        # In the global context: the garbage collector could free another before its code.
        parsed = llvm.parse_assembly(str(module))
        parsed.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_sccp_pass()
        passes.run(parsed, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
        return parsed, target


@cache
def host() -> Cpu:
    with COMPILING:
        try:
            features = tuple(llvm.get_host_cpu_features().flatten().split(","))
        except RuntimeError:  # LLVM cannot read them on every system
            return Cpu(llvm.get_process_triple())
        return Cpu(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


class CompiledFunction:
    """Machine code that takes integers and contiguous arrays. A call releases the GIL."""

    def __init__(self, function: ir.Function, cpu: Cpu) -> None:
        with COMPILING:
            self._memory = llvm.create_mcjit_compiler(*cpu.prepare(function.module))
            self._memory.finalize_object()
            self.address = self._memory.get_function_address(function.name)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(function.args))
        self._call = signature(self.address)

    def __call__(self, *arguments: Any) -> None:
        self._call(*(a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments))


def aligned_zeros(shape: tuple[int, ...], dtype: FloatType) -> Floats:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = dtype.itemsize * math.prod(shape)
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
