"""Array types, and the few operations on runs of a flat array that sparse rows need."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Number: TypeAlias = float | Fraction
Numbers: TypeAlias = NDArray[Any]
"""Doubles or, in an exact model, objects that are fractions and integers."""
Indices: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

ROUNDOFF = 2.0**-53
"""The largest relative error of one operation on doubles."""
_UNSIGNED = np.dtype(np.uint32)
_BLOCK = 1 << 17
"""So many elements stay in the processor's cache, and their temporary arrays need no fresh memory."""


def index_type(largest: int) -> type[np.signedinteger[Any]]:
    return np.int32 if largest < 2**31 else np.int64


def largest(numbers: Number | Numbers) -> float:
    """Of one number or of an array. For one number, NumPy's own takes as long as a small sweep."""
    return float(numbers.max() if isinstance(numbers, np.ndarray) else numbers)


def magnitude(numbers: Numbers) -> float:
    """The largest absolute value, or NaN if there is one. `argmax` starts up three times as fast as `max`."""
    return float(max(numbers[numbers.argmax()], -numbers[numbers.argmin()])) if len(numbers) else 0.0


def flagged(places: Indices, count: int) -> Flags:
    flags = np.zeros(count, bool)
    flags[places] = True
    return flags


def starts_from(lengths: Indices | Flags) -> Indices:
    """Where each run begins, and lastly where they all end."""
    starts = np.zeros(len(lengths) + 1, index_type(int(lengths.sum(dtype=np.int64))))
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: Indices) -> Indices:
    """For each element, the run that it belongs to."""
    return np.repeat(np.arange(len(starts) - 1, dtype=index_type(len(starts))), np.diff(starts))


def pick_runs(starts: Indices, runs: Indices) -> tuple[Indices, Indices]:
    """The starts of the chosen runs once laid end to end, and where their elements come from."""
    first = starts[runs]
    lengths = starts[runs + 1] - first
    packed = starts_from(lengths)
    return packed, np.repeat(first - packed[:-1], lengths) + np.arange(packed[-1], dtype=packed.dtype)


def sampled_elements(starts: Indices) -> tuple[Indices, Indices]:
    """About a hundred evenly spaced elements, and the run that each belongs to."""
    elements = np.arange(0, starts[-1], starts[-1] // 101 + 1, dtype=starts.dtype)
    return elements, np.searchsorted(starts, elements, "right") - 1


def blocks_of_runs(starts: Indices) -> Iterator[tuple[slice, slice, Indices]]:
    """All the runs, some at a time: which runs, which elements, and the runs' starts among those."""
    marks = np.arange(_BLOCK, starts[-1], _BLOCK, dtype=starts.dtype)
    cuts = sorted({0, *np.searchsorted(starts, marks).tolist(), len(starts) - 1})
    for first, stop in pairwise(cuts):
        yield slice(first, stop), slice(starts[first], starts[stop]), starts[first : stop + 1] - starts[first]


def reduce_runs(operation: np.ufunc, elements: NDArray[Any], starts: Indices, empty: Any = 0) -> NDArray[Any]:
    """Sum, or otherwise reduce, each run; a run without elements gives `empty`."""
    filled = starts[1:] > starts[:-1]
    if filled.all():
        return operation.reduceat(elements, starts[:-1])
    reduced = np.full(len(filled), empty, elements.dtype)
    reduced[filled] = operation.reduceat(elements, starts[:-1][filled])
    return reduced


def unsigned(indices: Indices, frozen: bool = False) -> Indices:
    """A view for kernels, which are spared a test for negative indices on every read.

    Numba compiles anew for read-only arrays, so `frozen` makes one kind of an array that may be either.
    """
    view: Indices = indices.view(_UNSIGNED) if indices.itemsize == 4 else indices.view()
    if frozen:
        view.setflags(write=False)
    return view


def accurate_sums(terms: Numbers, starts: Indices, sizes: Numbers | None = None) -> Numbers:
    """Each run's sum, within about one rounding of the sum of its terms' sizes.

    Adding and removing a large pivot splits each term into a coarse part, which adds up exactly,
    and a tiny rest (Rump, Ogita and Oishi, "Accurate floating-point summation", 2008).
    `sizes` are the sums of the terms' absolute values; leave it out where no term is negative.
    """
    if terms.dtype == object:
        return reduce_runs(np.add, terms, starts)
    sums = np.empty(len(starts) - 1)
    for runs, elements, own_starts in blocks_of_runs(starts):
        sums[runs] = _split_sums(terms[elements], own_starts, None if sizes is None else sizes[runs])
    return sums


def _split_sums(terms: Numbers, starts: Indices, sizes: Numbers | None) -> Numbers:
    pivot = np.repeat(4 * (reduce_runs(np.add, terms, starts) if sizes is None else sizes), np.diff(starts))
    part = terms + pivot
    part -= pivot
    coarse = reduce_runs(np.add, part, starts)
    sums: Numbers = coarse + reduce_runs(np.add, np.subtract(terms, part, out=part), starts)
    return sums
