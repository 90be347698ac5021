"""States that are given by their variables' values, packed into bits as UMB stores them."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdp_engine.model.names import Names, NumberedNames
from mdp_engine.support.arrays import Indices, Numbers

_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""Knuth's multiplicative hash: 2^64 over the golden ratio."""


class Field(NamedTuple):
    """Where a variable stands in a state's bits, which count from the lowest of the first byte."""

    name: str
    kind: Literal["bool", "int", "uint", "double"]
    first: int
    size: int
    """From 1 to 64."""
    offset: int = 0

    def values(self, packed: NDArray[np.uint8]) -> Numbers:
        byte, shift = divmod(self.first, 8)
        bits = packed[:, byte].astype(np.uint64) >> np.uint64(shift)
        for later in range(1, (shift + self.size + 7) // 8):
            bits |= packed[:, byte + later].astype(np.uint64) << np.uint64(8 * later - shift)
        spare = 64 - self.size
        bits <<= np.uint64(spare)
        if self.kind in ("bool", "double"):
            return bits != 0 if self.kind == "bool" else bits.view(float)
        whole = bits.view(np.int64) >> spare if self.kind == "int" else bits >> np.uint64(spare)
        return whole.astype(np.int64) + self.offset


class ValuationNames(Names):
    """Named as a rules world's states are, unless `given` names or, where two are alike, numbers serve."""

    def __init__(
        self, fields: Sequence[Field], packed: NDArray[np.uint8], given: Names | None = None
    ) -> None:
        self._fields, self._packed, self.given = fields, packed, given
        self._template = ",".join(f"{field.name}=%s" for field in fields) if len(fields) > 1 else "%s"

    def __len__(self) -> int:
        return len(self._packed)

    def variables(self, states: Indices) -> dict[str, Numbers]:
        packed = self._packed.take(states, axis=0)
        return {field.name: field.values(packed) for field in self._fields}

    def take(self, states: Indices) -> list[str]:
        if self._other_names:
            return self._other_names.take(states)
        columns = (
            np.where(values, "true", "false") if values.dtype == bool else values
            for values in self.variables(states).values()
        )
        return list(map(self._template.__mod__, zip(*(own.tolist() for own in columns), strict=True)))

    def find(self, name: str) -> int | None:
        if self._other_names:
            return self._other_names.find(name)
        # The table of all names is costly, and a condition is first tried as a name.
        pattern = re.escape(self._template).replace("%s", r"(-?\d[\d.e+-]*|true|false)")
        return super().find(name) if re.fullmatch(pattern, name) else None

    @cached_property
    def _other_names(self) -> Names | None:
        if self.given:
            return self.given
        keys = np.sort(hashes(self._packed))
        return NumberedNames(len(self)) if (keys[1:] == keys[:-1]).any() else None


def hashes(packed: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """One for each state's bits."""
    keys = np.zeros(len(packed), np.uint64)
    for byte in packed.T:
        keys = keys * _MIXER + byte
    return keys
