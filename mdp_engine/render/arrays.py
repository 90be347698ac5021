"""A table as a dict of NumPy arrays, from which pandas and Polars make a frame."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mdp_engine.render.blocks import Table
from mdp_engine.render.columns import Cells, Labels, row_spans
from mdp_engine.support.arrays import Numbers


class Columns(dict[str, Any]):
    """A dict that makes each array when it is first asked for, so that unread names cost nothing.

    It has to be a `dict`, since pandas takes any other mapping for a list of its keys.
    """

    if not TYPE_CHECKING:  # Unlike a dict's own methods, these go through `__getitem__`.
        get, items, values = Mapping.get, Mapping.items, Mapping.values

    @staticmethod
    def of(table: Table) -> "Columns":
        return Columns(zip(table.header, table.columns, strict=True))

    def __getitem__(self, heading: str) -> Numbers:
        self[heading] = array = _array(super().__getitem__(heading))
        return array

    def __iter__(self) -> Iterator[str]:
        """With an iterator of its own, `dict(columns)` and `**columns` go through `__getitem__` too."""
        return super().__iter__()

    def pop(self, heading: str, *default: Any) -> Any:
        self.get(heading)
        return super().pop(heading, *default)

    def __repr__(self) -> str:
        return repr(dict(self))


def _array(column: Cells) -> Numbers:
    """Text is an array of objects. A blank is "" among texts, and NaN among numbers."""
    if isinstance(column, np.ma.MaskedArray):
        blank = np.ma.getmaskarray(column)
        return np.where(blank, np.nan, column.data) if blank.any() else column.data
    if isinstance(column, np.ndarray):
        return column
    texts = np.empty(len(column), object)
    for span in row_spans([column]):
        texts[span] = part.rewritten(list) if isinstance(part := column[span], Labels) else part
    return texts
