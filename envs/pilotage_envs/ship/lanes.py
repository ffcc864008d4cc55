"""Loops over `LANES` ships at once, which the compiler turns into vector instructions.

It does so only where it can prove that a store changes nothing that the loop reads. So such a loop
writes to a table on the stack, which cannot overlap any array.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.sphere import Vector

LANES = 32
F: Any = np.float32
U: Any = np.uint64  # such an index spares the check for a negative one


@intrinsic(prefer_literal=True)
def table(typing_context: Any, rows: Any, columns: Any, dtype: Any) -> Any:
    """An unfilled array that lasts until its function returns. Its sizes must be constants."""
    kind, count, width = (
        numba.types.Array(dtype.dtype, 2, "C"),
        rows.literal_value,
        columns.literal_value,
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        data = cgutils.alloca_once(builder, item, size=count * width)
        data.align, size = 64, context.get_abi_sizeof(item)
        array = context.make_array(kind)(context, builder)
        shape, strides = (
            [cgutils.intp_t(n) for n in pair] for pair in ((count, width), (width * size, size))
        )
        layout = {"shape": shape, "strides": strides, "itemsize": size}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return kind(rows, columns, dtype), generate


@intrinsic
def two_cells(typing_context: Any, array: Any, index: Any) -> Any:
    """Elements `index` and `index + 1` of a contiguous 16-bit array, as the halves of one load."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]], inbounds=True)
        return builder.load(builder.bitcast(address, ir.IntType(32).as_pointer()), align=2)

    return numba.int32(array, index), generate


@intrinsic
def one_at_a_time(typing_context: Any) -> Any:
    """Keeps its loop from being vectorised. A vector of scattered loads is the slower on AMD."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return numba.void(), generate


@inlined
def vector_in(rows: Array, first: int, lane: int) -> Vector:
    return rows[first, lane], rows[first + 1, lane], rows[first + 2, lane]


@inlined
def put_in(rows: Array, first: int, lane: int, v: Vector) -> None:
    rows[first, lane], rows[first + 1, lane], rows[first + 2, lane] = v


@inlined
def single(v: Vector) -> Vector:
    return F(v[0]), F(v[1]), F(v[2])
