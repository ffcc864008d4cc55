"""Numba decorators whose disk cache cannot go stale.

Numba checks only the file that defines a function, so a caller would keep the old code of a callee
from another file. Here the cache folder is named after all the kernel files of the world.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable, typeof_impl

from pilotage_envs.files import cache_folder
from pilotage_envs.numba_internals import PartCompiler, QuickCache, WholeCompiler

# Fast maths, less the flags that assume away infinities and NaNs.
_FAST = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _cache_for(folder: Path) -> str:
    own = [Path(file).read_bytes() for file in (__file__, inspect.getfile(WholeCompiler))]
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    digest = hashlib.sha256(b"".join(own + [s for s in sources if b"pilotage_envs.jit" in s]))
    return str(cache_folder() / "kernels" / digest.hexdigest()[:16])


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    before = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_for(Path(inspect.getfile(function)).parent)
    try:
        decorator = numba.njit(nogil=True, pipeline_class=WholeCompiler, **_OPTIONS, **options)
        dispatcher = decorator(function)
        dispatcher._cache = QuickCache(function)
        return cast(F, dispatcher)
    finally:
        numba.config.CACHE_DIR = before


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile with strict floating point. The function may allocate arrays."""
    return _compile(function, _nrt=True, fastmath=False)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile for a hot loop: no allocation, hence no reference counting, and fast maths."""
    return _compile(function, _nrt=False, fastmath=_FAST, forceinline=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A part of kernels, which is merged into them. Called from Python, it is not compiled."""
    options = {"_nrt": False, "fastmath": _FAST, "forceinline": True, **_OPTIONS}
    return cast(F, register_jitable(pipeline_class=PartCompiler, **options)(function))


class _Pretyped(tuple[Any, ...]):
    def __init__(self, fields: Any) -> None:
        vars(self).update(fields._asdict(), _numba_type_=numba.typeof(fields))


typeof_impl.register(_Pretyped, lambda value, context: value._numba_type_)


def pretyped[T: tuple[Any, ...]](fields: T) -> T:
    """A named tuple's items and fields, and its Numba type, which is slow to work out."""
    return cast(T, _Pretyped(fields))


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading element `index` of a contiguous array into the cache, without waiting."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        manner = 0, 1, 1  # for reading, into the outer cache, as data
        builder.call(function, [address, *map(cgutils.int32_t, manner)])

    return numba.void(array, index), generate
