"""Turn records of arrays into bytes and back. Unlike a pickle, the bytes cannot run code."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from xxhash import xxh3_64

from skseed._typing import Array

#: Far below SQLite's limit of a gigabyte for one value.
PART_BYTES = 1 << 22
_SPARSE = {
    kind.__name__: kind for kind in (sp.csr_array, sp.csr_matrix, sp.csc_array, sp.csc_matrix)
}


def pack(value: Any) -> Iterator[bytes | memoryview]:
    """Yield a JSON outline of `value`, the bytes of its arrays in parts, and a checksum."""
    arrays: list[Array] = []
    parts: list[bytes | memoryview] = [json.dumps(_outline(value, arrays)).encode()]
    for array in arrays:
        data = array.view(np.uint8).data
        parts += [data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)]
    checksum = xxh3_64()
    yield from _summed(parts, checksum)
    yield checksum.digest()


def unpack(parts: Iterator[bytes]) -> Any:
    """Undo `pack`. Parts that are missing or damaged, or a changed record, raise ValueError."""
    checksum = xxh3_64()
    summed = _summed(parts, checksum)
    try:
        value = _rebuilt(json.loads(next(summed)), summed)
    except (StopIteration, LookupError, TypeError, AttributeError, ValueError) as error:
        raise ValueError("The stored arrays are incomplete, or not of this version.") from error
    if next(parts, None) != checksum.digest():
        raise ValueError("The stored arrays are damaged.")
    return value


def _summed(parts: Iterable[Any], checksum: xxh3_64) -> Iterator[Any]:
    for part in parts:
        checksum.update(part)
        yield part


def _fields(kind: Any) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.init]
    return list(kind._fields)


def _outline(value: Any, arrays: list[Array]) -> list[Any]:
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic):
        # The order in memory is kept, since it decides the last digits of a product.
        order = "F" if np.isfortran(np.asarray(value)) else "C"
        arrays.append(np.ravel(value, order))  # type: ignore[call-overload]
        return ["array", value.dtype.str, value.shape, order]
    if value is None or isinstance(value, int | float | str):
        return ["plain", value]
    if kind in _SPARSE.values():
        members = value.data, value.indices, value.indptr
        return ["sparse", kind.__name__, value.shape, _outline(members, arrays)]
    if kind in (tuple, list):
        return [kind.__name__, [_outline(member, arrays) for member in value]]
    if kind is dict:
        return ["dict", _outline([*value.items()], arrays)]
    fields = {name: getattr(value, name) for name in _fields(kind)}
    return ["record", kind.__module__, kind.__name__, _outline(fields, arrays)]


def _rebuilt(outline: list[Any], parts: Iterator[bytes]) -> Any:
    match outline:
        case ["plain", value]:
            return value
        case ["array", dtype, shape, order] if np.dtype(dtype).kind in "biuf":
            array = np.empty(shape, dtype, order)
            data = array.reshape(-1, order=order).view(np.uint8).data
            for start in range(0, len(data), PART_BYTES):
                data[start : start + PART_BYTES] = next(parts)
            return array if shape else array[()]
        case ["sparse", name, shape, members]:
            matrix = _SPARSE[name](_rebuilt(members, parts), shape=shape)
            matrix.check_format()
            return matrix
        case ["tuple" | "list" as name, members]:
            values = [_rebuilt(member, parts) for member in members]
            return tuple(values) if name == "tuple" else values
        case ["dict", items]:
            return dict(_rebuilt(items, parts))
        case ["record", module, name, fields] if module.startswith("skseed."):
            kind, values = getattr(sys.modules[module], name), _rebuilt(fields, parts)
            if [*values] == _fields(kind):
                return kind(**values)
    raise ValueError(f"Unknown kind of stored value: {outline!r:.80}.")
