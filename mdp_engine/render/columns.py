"""Columns of a table, turned into text a block of rows at a time: millions of rows are never held as text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mdp_engine.support.arrays import Indices, Numbers

BLOCK = 1 << 14

Rewrite: TypeAlias = Callable[[Sequence[str]], Sequence[str]]
"""Escapes or pads many texts at once."""


def spans(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(first, min(first + size, count)) for first in range(0, count, size))


def picked(items: Sequence[Any], places: Indices) -> list[Any]:
    chosen: list[Any] = np.fromiter(items, object, len(items))[places].tolist()
    return chosen


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of texts that stand for numbers, such as states' names, worked out on demand."""

    take: Callable[[Indices], Sequence[str]]
    codes: Indices

    @classmethod
    def of(cls, texts: Sequence[str], codes: Indices) -> "Labels":
        table = np.array(texts, object)
        return cls(lambda wanted: table[wanted].tolist(), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, span: slice) -> "Labels":
        return Labels(self.take, self.codes[span])

    def __iter__(self) -> Iterator[str]:
        for span in spans(len(self)):
            yield from self.take(self.codes[span])

    def rewritten(self, rewrite: Rewrite) -> Sequence[str]:
        """Where codes repeat, the work is done once for each."""
        low, high = int(self.codes.min()), int(self.codes.max())
        if 2 * (high - low) >= len(self):
            return rewrite(self.take(self.codes))
        return picked(rewrite(self.take(np.arange(low, high + 1))), self.codes - low)


Cells: TypeAlias = Sequence[str] | Labels | Numbers
"""Text, or an array of numbers, which each format writes in its own way. A masked number is left blank."""


def cells(column: Cells, numbers: Callable[[Numbers], Sequence[str]], words: Rewrite) -> Sequence[str]:
    if isinstance(column, Labels):
        return column.rewritten(words)
    if not isinstance(column, np.ndarray):
        return words(column)
    if not hasattr(column, "mask"):
        return numbers(column)
    texts = np.full(len(column), "", object)
    is_filled = ~np.ma.getmaskarray(column)
    texts[is_filled] = numbers(np.asarray(column)[is_filled])
    filled: list[str] = texts.tolist()
    return filled


def row_spans(columns: Sequence[Cells]) -> Iterator[slice]:
    """Blocks of fewer rows where there are many columns."""
    return spans(len(columns[0]), max(4 * BLOCK // len(columns), 256))


def rows_of(
    columns: Sequence[Cells], numbers: Callable[[Numbers], Sequence[str]], words: Rewrite
) -> Iterator[Iterator[tuple[str, ...]]]:
    """Block by block, each row's cells."""
    for span in row_spans(columns):
        yield zip(*(cells(column[span], numbers, words) for column in columns), strict=True)
