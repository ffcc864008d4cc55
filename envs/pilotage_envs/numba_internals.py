"""Every use of Numba's private names, which hold it to one release. They shorten its start, and the
compiling of code that is written as many small functions."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar

import numba.cpython.hashing  # noqa: F401
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.environment import lookup_environment
from numba.core.runtime import rtsys


class QuickCache(FunctionCache):
    """Numba's own first imports all that it could compile, which takes longer than most commands'
    work. Code that is compiled already needs only the runtime, and the keys of `hashing`."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Whole(JITCodeLibrary):
    def _finalize_specific(self) -> None:
        """A part that prints needs the Python environment that it could not note for itself."""
        super()._finalize_specific()
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):
                self._codegen.set_env(variable.name, environment)


class _Part(JITCodeLibrary):
    """Only ever merged into its callers, so it gets no machine code of its own.

    It is still optimised by itself: without that, the worlds step up to 4% slower.
    """

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        """There is no address at which to note its Python environment."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class WholeCompiler(Compiler):
    LIBRARY: ClassVar[type] = _Whole

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.LIBRARY(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(WholeCompiler):
    LIBRARY = _Part
    _done: ClassVar[dict[Any, Any]] = {}
    """Numba would compile a part again for each set of options that its callers have."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        if (key := (function, *self.state.args)) not in self._done:
            self._done[key] = super().compile_extra(function)
        return self._done[key]._replace(metadata={})  # each use files its timings there
