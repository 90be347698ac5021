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
_FLAWED, _OUT_OF_SHAPE = 1, 2


class Packed(NamedTuple):
    """Rows in CSR form."""

    probability: Numbers
    successor: Indices
    start: Indices
    is_tidy: bool
    """Whether each row has ascending successors, and probabilities above 0 that now sum to 1."""


def packed(matrix: Matrix, order: Indices | None) -> Packed:
    """The matrix's rows, in that order if one is given. A dense one loses its zeros."""
    row_count, states = matrix.shape
    if isinstance(matrix, np.ndarray):
        (entries,) = (flat := matrix.ravel()).nonzero()
        start = entries.searchsorted(np.arange(0, len(flat) + 1, states))
        column, number = entries % states, flat[entries]
    else:
        start, column, number = matrix.indptr, matrix.indices, matrix.data
    source = unsigned(start, frozen=True), unsigned(column, frozen=True), number.astype(float, copy=False)
    rows = np.empty(0, np.int64) if order is None else order
    new_start = np.empty(row_count + 1, index_type(len(number)))
    size = _lay_end_to_end.sized(row_count)(source[0], min(len(column), len(number)), rows, new_start)
    if size >= 0:
        copies = np.empty(size), np.empty(size, index_type(states)), new_start
        copy = partial(_copy_rows.sized(3 * size), *source, rows, states, *copies)
        if (fault := max(in_shares(copy, row_count, size))) != _OUT_OF_SHAPE:
            return Packed(*copies, not fault)
    raise refusal("P has an index outside its shape", "build the matrix again")


def grouped(state: Indices, states: int) -> tuple[Indices, Indices] | None:
    """Where each state's rows begin, and each row's place among them. None unless `state` ascends."""
    row_start, place = np.empty(states + 1, index_type(len(state))), np.empty(len(state), np.int32)
    return (row_start, place) if _group.sized(len(state))(state, row_start, place) else None


@Kernel
def _group(state: Indices, row_start: Indices, place: Indices) -> bool:
    current, first = -1, 0
    for row in range(len(state)):
        if state[row] != current or not row:
            if not current < state[row] < len(row_start) - 1:
                return False
            row_start[current + 1 : state[row] + 1] = row
            current, first = int(state[row]), row
        place[row] = row - first
    row_start[current + 1 :] = len(state)
    return True


@Kernel
def _lay_end_to_end(start: Indices, entries: int, order: Indices, new_start: Indices) -> int:
    """Returns the number of entries, or -1 if `start` does not ascend within them."""
    size = new_start[0] = 0
    for new_row in range(len(new_start) - 1):
        row = order[new_row] if len(order) else new_row
        if not 0 <= start[row] <= start[row + 1] <= entries:
            return -1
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
    """Returns the worst fault that it met, or 0."""
    is_tidy = fits = True
    for new_row in range(first, stop):
        row = order[new_row] if len(order) else new_row
        new, previous, coarse, rest = np.uint64(new_start[new_row]), -1, 0.0, 0.0
        for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            chance, target = number[entry], int(column[entry])
            probability[new], fits = chance, fits & (0 <= target < states)
            successor[new] = target if fits else 0
            is_tidy &= (chance > 0) & (target > previous)
            part = chance + _PIVOT - _PIVOT
            coarse, rest, previous, new = coarse + part, rest + (chance - part), target, new + np.uint64(1)
        total = coarse + rest
        if not abs(total - 1) < SILENT_MISS:
            is_tidy = False
        elif abs(total - 1) > ROUNDED_MISS:
            for transition in range(new_start[new_row], new_start[new_row + 1]):
                probability[transition] /= total
    return _OUT_OF_SHAPE if not fits else 0 if is_tidy else _FLAWED
