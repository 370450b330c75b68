"""Ask the processor for memory ahead of its use, which Numba has no function for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch(typing_context: Any, array: Any, position: Any) -> Any:
    """Start loading `array[position]` into the cache. A position out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        # The flags say: to be read, into every level of the cache, as data.
        values = [address, *(cgutils.int32_t(flag) for flag in (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), values
        )

    return types.void(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
