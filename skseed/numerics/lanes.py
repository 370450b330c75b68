"""A vector register as a value in compiled code.

Numba keeps a short array of running sums in memory, which makes a sparse product three times
slower than it is with the sums in a register.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

#: The size of a register: 8 lanes in single precision, or 4 in double.
BYTES = 32


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, 8 * BYTES // lanes.dtype.bitwidth))


register_model(_Lanes)(_Model)


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _load(typing_context: Any, array: Any, position: Any) -> Any:
    """Return the lanes that start at a flat `position` of a C-ordered array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return (_Lanes(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


def _store(typing_context: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Write lanes from a flat `position` of a C-ordered array on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=1)

    signature = types.void(array, types.intp, _Lanes(array.dtype))
    return (signature, generate) if array.layout == "C" and array.mutable else None


def _add_scaled(typing_context: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """Return `total` + `factor`·`lanes`, for a scalar `factor`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = arguments[0].type, ir.IntType(32)
        first = builder.insert_element(vector(None), arguments[1], index(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(index, vector.count)(None))
        return builder.fadd(arguments[0], builder.fmul(factors, arguments[2]))

    return total(total, total.dtype, total), generate


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
add_scaled: Any = intrinsic(_add_scaled)
