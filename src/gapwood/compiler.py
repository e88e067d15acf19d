"""Numba's compiler, less the work that gapwood's kernels have no use for.

Numba optimises each helper with all its callees and turns it into machine code, only to do both
again in every caller. Here that happens once, in the kernel, which halves the time to compile.
This overrides parts of numba that are not public, so `compiled` uses it for known releases only.
"""

import gc
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import register_pass
from numba.core.ir import Assign
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering


class _KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # The wrapper that unpacks Python's arguments is long, and spends its time in Python's API.
        for function in module.functions:
            if function.blocks and function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        # Just enough to shrink the code before it is inlined. All passes then run on the kernel.
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = binding.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.run(function, self._codegen._pass_builder())


class _HelperLibrary(_KernelLibrary):
    """Only ever linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Lower(Lower):
    """Without reference counts, an argument needs no place on the stack unless it is rebound.

    Each use of one field would load the whole tuple of arrays from there.
    """

    def init(self) -> None:
        super().init()
        self._arguments: dict[str, Any] = {}
        self._n_bindings = Counter(
            own.target.name for block in self.blocks.values() for own in block.find_insts(Assign)
        )

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if argidx is None or self.context.enable_nrt or self._n_bindings[name] > 1:
            super().storevar(value, name, argidx)
        else:
            self._arguments[name] = value

    def loadvar(self, name: str) -> Any:
        return self._arguments[name] if name in self._arguments else super().loadvar(name)

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:
            super().delvar(name)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "gapwood_lowering"
    lowering_class = _Lower


class _Flags(Flags):
    """The same, but quick to compare, which numba does at each call that it types."""

    def values(self) -> dict[str, Any]:
        return _DEFAULT_FLAGS | self._values


_DEFAULT_FLAGS = Flags().values()


class KernelCompiler(Compiler):
    library = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, text) for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        self.state.flags = _Flags(self.state.flags)
        # Compiling makes millions of objects, which the collector would visit over and over.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class _HelperCompiler(KernelCompiler):
    library = _HelperLibrary

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.flags.no_compile = True
        # Callers look a compiled function up by its entry point, so each needs one of its own.
        result = super().compile_extra(func)._replace(entry_point=partial(func))
        result.target_context.insert_user_function(
            result.entry_point, result.fndesc, [result.library]
        )
        return result


class Helper(CPUDispatcher):
    """A function that only compiled code calls."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, {}, options | {"nopython": True}, _HelperCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Each constant argument would get its own copy. LLVM folds it anyway, once it has inlined.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres
