"""Allocations: cells that hold values and their poison."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Codes, Value
from goldtest.semantics.model.types import UINT4, UINT8, ValueType
from goldtest.semantics.outcome import unsupported

Address: TypeAlias = Value
"""The position of an element in an allocation, or an array of them."""

_MOST_DENSE_TERMS = 1 << 21
_MOST_DENSE_NUMBERS = 1 << 24
_MOST_DENSE_NUMBERS_IN_BULK = 1 << 26
_PAGE = 8
# Finding an element's page takes as long as so many operations.
_PAGE_COST = 50
# A mark is a poison code with its lowest bit flipped, so that fresh zeros mean "never written".
_DEFINED = 1


class Memory:
    """An allocation of `size` bytes, which starts out uninitialised.

    Its cells have the type of the first access. Once it is accessed in elements of another size,
    they are bytes, or halves of those. A large one holds only the pages that were touched. If it
    `is_huge`, no run can fill it, and finding its pages counts against the budget, so that trying
    ends soon.

    `inputs` names the parameters of the entry function from which its contents derive. A
    constant of the module `is_constant`: every call shares it, so nothing may store to it.
    """

    def __init__(self, execution: Execution, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self.inputs: frozenset[str] = frozenset()
        self.is_constant = False
        self.is_huge = False
        # What the search for races needs to know.
        self.scope = "global"
        self.is_volatile = False
        self.depth = 0
        self.read_only = False
        self.private_to_thread = False
        self.movable: object = None
        #: An earlier allocation that lay at this address.
        self.reuses: Memory | None = None

        self.execution = execution
        self._arithmetic = execution.arithmetic
        self._cell: ValueType | None = None
        self._values: Array = np.empty(0)
        self._marks: Array | None = None
        self._pages: _PageTable | None = None

    @property
    def cell(self) -> ValueType | None:
        """The type of what it holds. None until it is first accessed."""
        return self._cell

    def fill(self, kind: ValueType, values: Array) -> None:
        """Initialises all of it with `values`, which is flat and is given up by the caller."""
        self._cell, self._values, self._marks, self._pages = kind.scalar, values, None, None

    def read(self, kind: ValueType, address: Address) -> tuple[Value, Codes | None]:
        """The elements of the scalar type `kind` at `address`, and their poison if any."""
        cell = self._cell if self._cell is kind else self._prepare(kind)
        assert cell is not None
        if cell.bits != kind.bits:
            parts, codes = self.read(cell, _parts_of(address, kind, cell))
            codes = None if codes is None else codes.max(axis=-1)
            return self._arithmetic.from_parts(parts, kind, cell), codes
        if self._pages is not None:
            address = self._slots(address)
        value = self._arithmetic.loaded(self._values[address], cell)
        if cell is not kind:
            value = self._arithmetic.reinterpret(value, cell, kind)
        if self._marks is None:
            return value, None
        codes = self._marks[address] ^ _DEFINED
        is_poisoned = np.count_nonzero(codes) if codes.ndim else codes
        return value, codes if is_poisoned else None

    def write(self, kind: ValueType, address: Address, value: Value, codes: Codes | None) -> None:
        """`value` and `codes` broadcast to the shape of `address`."""
        cell = self._cell if self._cell is kind else self._prepare(kind)
        assert cell is not None
        if cell.bits != kind.bits:
            codes = None if codes is None else np.asarray(codes)[..., None]
            parts = self._arithmetic.to_parts(value, kind, cell)
            self.write(cell, _parts_of(address, kind, cell), parts, codes)
            return
        if self._pages is not None:
            address = self._slots(address)
        if cell is not kind:
            value = self._arithmetic.reinterpret(value, kind, cell)
        self._values[address] = self._arithmetic.stored(value, cell)
        if codes is not None and self._marks is None:
            self._marks = np.full(len(self._values), _DEFINED, np.int64)
        if self._marks is not None:
            self._marks[address] = _DEFINED if codes is None else codes ^ _DEFINED

    def _prepare(self, kind: ValueType) -> ValueType | None:
        """Makes the cells fit for an access of type `kind`, and returns their type."""
        self._arithmetic.dtype(kind)
        if self._cell is None:
            self._clear(kind)
        elif not self._can_hold(kind):
            part = smallest_part(kind, self._cell)
            if self._cell is not part:
                self._break_into(part)
        return self._cell

    def _can_hold(self, kind: ValueType) -> bool:
        assert self._cell is not None
        if "float" in (kind.kind, self._cell.kind):
            self._refuse_wide_floats()
        return self._cell.bits == kind.bits and self._cell.kind != "bool"

    def _refuse_wide_floats(self) -> None:
        if self._arithmetic.wide:
            raise unsupported("memory that holds several types, with floats widened")

    def _clear(self, kind: ValueType) -> None:
        count = max(-(-self.size * 8 // kind.bits), 1)
        self._cell = kind
        most = _MOST_DENSE_TERMS if self.execution.symbolic else _MOST_DENSE_NUMBERS
        if self.execution.settings.in_bulk:
            most = _MOST_DENSE_NUMBERS_IN_BULK
        self._pages = _PageTable() if count > most else None
        if self._pages is not None:
            count = _PAGE
        # The system gives a large array its memory where it is touched.
        self.execution.spend(count // 16 if count <= _MOST_DENSE_TERMS else 0)
        self._values = np.zeros(count, self._arithmetic.cell_dtype(kind))
        self._marks = np.zeros(count, np.int64)

    def _break_into(self, part: ValueType) -> None:
        kind = self._cell
        assert kind is not None
        address = np.arange(len(self._values)) if self._pages is None else self._pages.addresses()
        self.execution.spend(len(address) * kind.bits // part.bits)
        value, codes = self.read(kind, address)
        parts = self._arithmetic.to_parts(value, kind, part)
        self.size = max(self.size, len(address) * kind.bits // 8)
        self._clear(part)
        codes = None if codes is None else codes[:, None]
        self.write(part, _parts_of(address, kind, part), parts, codes)

    def _slots(self, address: Address) -> Address:
        assert self._pages is not None and self._marks is not None
        if self.is_huge:
            self.execution.spend(_PAGE_COST * np.size(address))
        slots = self._pages.slots(address)
        missing = len(self._pages) * _PAGE - len(self._values)
        if missing > 0:
            more = max(missing, len(self._values))
            self.execution.spend(more)
            self._values = np.concatenate([self._values, np.zeros(more, self._values.dtype)])
            self._marks = np.concatenate([self._marks, np.zeros(more, np.int64)])
        return slots


class _PageTable:
    """Numbers the pages of a large allocation in the order in which they are first touched."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def slots(self, address: Address) -> Address:
        numbers = self._numbers
        if not isinstance(address, np.ndarray):
            return numbers.setdefault(address // _PAGE, len(numbers)) * _PAGE + address % _PAGE
        pages, inverse = np.unique(address // _PAGE, return_inverse=True)
        found = [numbers.setdefault(page, len(numbers)) for page in pages.tolist()]
        starts = np.array(found, np.int64)[inverse.reshape(address.shape)] * _PAGE
        return starts + address % _PAGE

    def addresses(self) -> Array:
        starts = np.array(list(self._numbers), np.int64) * _PAGE
        return (starts[:, None] + np.arange(_PAGE)).ravel()


def smallest_part(first: ValueType, second: ValueType) -> ValueType:
    """The unsigned type of which elements of both types are made."""
    return UINT4 if min(first.bits, second.bits) < 8 else UINT8


def _parts_of(address: Address, kind: ValueType, part: ValueType) -> Address:
    count = kind.bits // part.bits
    return np.asarray(address)[..., None] * count + np.arange(count)
