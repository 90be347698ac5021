"""The model's own copy of a caller's matrix, made and checked in one pass over it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mdp_engine.model.probabilities import ROUNDED_MISS, SILENT_MISS
from mdp_engine.readers.matrices import Matrix
from mdp_engine.support.arrays import Indices, Numbers, index_type, unsigned
from mdp_engine.support.errors import refusal
from mdp_engine.support.kernels import Kernel
from mdp_engine.support.threads import in_shares

_PIVOT = 4.0
"""As in `accurate_sums`, for rows that sum to about 1."""
_MOSTLY_ZEROS = 4
"""With fewer than one entry in so many, NumPy picks them out, which may spare us loading compiled code."""
_FLAWED, _OUT_OF_SHAPE = 1, 2


class Packed(NamedTuple):
    """Rows in CSR form."""

    probability: Numbers
    successor: Indices
    start: Indices
    is_tidy: bool
    """Whether each row has ascending successors, and probabilities above 0 that now sum to 1."""


class Groups(NamedTuple):
    row_start: Indices
    place: Indices
    """Of each row, among those of its state."""
    is_complete: bool
    """Whether every state has a row."""


def packed(matrix: Matrix, order: Indices | None) -> Packed:
    """The matrix's rows, in that order if one is given. A dense one loses its zeros."""
    row_count, states = matrix.shape
    if not isinstance(matrix, np.ndarray):
        start, column, number, drops_zeros = matrix.indptr, matrix.indices, matrix.data, False
    else:
        number, start = matrix.ravel(), np.arange(0, matrix.size + 1, states)
        column = np.empty(0, np.int64)
        count = int(np.count_nonzero(kept := number != 0))
        drops_zeros = len(number) > count >= len(number) / _MOSTLY_ZEROS
        if count < len(number) and not drops_zeros:
            (entries,) = kept.nonzero()
            start, column, number = entries.searchsorted(start), entries % states, number[entries]
    source = unsigned(start, frozen=True), unsigned(column, frozen=True), number.astype(float, copy=False)
    rows = np.empty(0, np.int64) if order is None else order
    new_start = np.empty(row_count + 1, index_type(len(number)))
    lay = _lay_end_to_end.sized(len(number) if drops_zeros else row_count)
    size = lay(*source, rows, new_start, drops_zeros)
    if size >= 0:
        copies = np.empty(size), np.empty(size, index_type(states)), new_start
        copy = partial(_copy_rows.sized(3 * size), *source, rows, states, *copies)
        if (fault := max(in_shares(copy, row_count, size))) != _OUT_OF_SHAPE:
            return Packed(*copies, not fault)
    raise refusal("P has an index outside its shape", "build the matrix again")


def grouped(state: Indices, states: int) -> Groups | None:
    """Where each state's rows begin, given the state of each row. None unless those ascend."""
    row_start, place = np.empty(states + 1, index_type(len(state))), np.empty(len(state), np.int32)
    occupied = _group.sized(len(state))(state, row_start, place)
    return Groups(row_start, place, occupied == states) if occupied else None


@Kernel
def _group(state: Indices, row_start: Indices, place: Indices) -> int:
    """Returns the number of states that have rows, or 0 if they are out of order."""
    current, first, occupied = -1, 0, 0
    for row in range(len(state)):
        if state[row] != current or not row:
            if not current < state[row] < len(row_start) - 1:
                return 0
            row_start[current + 1 : state[row] + 1] = row
            current, first, occupied = int(state[row]), row, occupied + 1
        place[row] = row - first
    row_start[current + 1 :] = len(state)
    return occupied


@Kernel
def _lay_end_to_end(
    start: Indices, column: Indices, number: Numbers, order: Indices, new_start: Indices, drops_zeros: bool
) -> int:
    """Returns the number of entries, or -1 if `start` does not ascend within them."""
    size = new_start[0] = 0
    for new_row in range(len(new_start) - 1):
        row = order[new_row] if len(order) else new_row
        if not 0 <= start[row] <= start[row + 1] <= min(len(number), len(column) or len(number)):
            return -1
        if drops_zeros:
            for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                size += int(number[entry] != 0)
        else:
            size += int(start[row + 1] - start[row])
        new_start[new_row + 1] = size
    return size


@Kernel
def _copy_rows(
    start: Indices,
    column: Indices,
    number: Numbers,
    order: Indices,
    states: int,
    probability: Numbers,
    successor: Indices,
    new_start: Indices,
    first: int,
    stop: int,
) -> int:
    """Returns the worst fault that it met, or 0. With no `column` it is dense, and loses its zeros."""
    is_tidy = fits = True
    for new_row in range(first, stop):
        row = order[new_row] if len(order) else new_row
        new, previous, coarse, rest = np.uint64(new_start[new_row]), -1, 0.0, 0.0
        begin = np.uint64(start[row])
        for entry in range(begin, np.uint64(start[row + 1])):
            chance = number[entry]
            if len(column):
                target = int(column[entry])
                fits, is_tidy = fits & (0 <= target < states), is_tidy & (target > previous)
                successor[new], previous = target if fits else 0, target
            elif chance == 0:
                continue
            else:
                successor[new] = entry - begin
            probability[new], is_tidy = chance, is_tidy & (chance > 0)
            part = chance + _PIVOT - _PIVOT
            coarse, rest, new = coarse + part, rest + (chance - part), new + np.uint64(1)
        total = coarse + rest
        if not abs(total - 1) < SILENT_MISS:
            is_tidy = False
        elif abs(total - 1) > ROUNDED_MISS:
            for transition in range(np.uint64(new_start[new_row]), new):
                probability[transition] /= total
    return _OUT_OF_SHAPE if not fits else 0 if is_tidy else _FLAWED
