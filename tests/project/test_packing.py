import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp

from skseed.project import _packing
from skseed.project._packing import pack, unpack


@dataclass
class Record:
    __module__ = _packing.__name__
    first: Any
    second: Any


@pytest.fixture(autouse=True)
def parts(monkeypatch):
    monkeypatch.setattr(_packing, "Record", Record, raising=False)
    monkeypatch.setattr(_packing, "PART_BYTES", 16)
    return [*map(bytes, pack(Record(np.arange(9), 2)))]


def test_arrays_matrices_and_numbers_come_back_as_they_were():
    dense = np.asfortranarray(np.arange(12, dtype=np.float32).reshape(3, 4))
    plain = {"a": (1, 2.5, None, True, "b", [np.float32(0.1)])}
    value = Record(
        [dense, dense[::2, 1:], dense[:0], dense > 3], Record(sp.csr_array(dense), plain)
    )
    back = unpack(map(bytes, pack(value)))
    for ours, theirs in zip(back.first, value.first, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert back.first[0].flags.f_contiguous
    assert isinstance(back.second.first, sp.csr_array)
    np.testing.assert_array_equal(back.second.first.toarray(), dense)
    assert back.second.second == plain


def test_a_missing_or_changed_part_is_noticed(parts):
    for i, part in enumerate(parts):
        for changed in [], [part[:-1] + bytes([part[-1] ^ 1])]:
            with pytest.raises(ValueError, match="stored arrays"):
                unpack(iter([*parts[:i], *changed, *parts[i + 1 :]]))


def test_a_record_whose_fields_changed_is_refused(parts, monkeypatch):
    @dataclass
    class Longer(Record):
        third: int = 0

    monkeypatch.setattr(_packing, "Record", Longer)
    with pytest.raises(ValueError, match="not of this version"):
        unpack(iter(parts))


@pytest.mark.parametrize(
    "outline",
    [
        ["record", "builtins", "dict", ["dict", ["list", []]]],
        ["record", "skseed.project._packing", "pack", ["dict", ["list", []]]],
        ["array", "O", [1], "C"],
    ],
)
def test_only_data_is_ever_rebuilt(outline):
    with pytest.raises(ValueError, match="not of this version"):
        unpack(iter([json.dumps(outline).encode(), bytes(8)]))
