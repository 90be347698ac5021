"""A table as a dict of NumPy arrays, from which pandas and Polars make a frame."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np

from mdp_engine.render.blocks import Table
from mdp_engine.render.columns import Cells, Labels, row_spans
from mdp_engine.support.arrays import Numbers


class Columns(MutableMapping[str, Numbers], dict[str, Any]):
    """A dict that makes each array when it is first asked for, so that unread names cost nothing.

    It has to be a `dict`, since pandas takes any other mapping for a list of its keys.
    """

    __setitem__, __delitem__ = dict.__setitem__, dict.__delitem__
    __len__, __contains__ = dict.__len__, dict.__contains__

    @staticmethod
    def of(table: Table) -> "Columns":
        return Columns(zip(table.header, table.columns, strict=True))

    def __getitem__(self, heading: str) -> Numbers:
        self[heading] = array = _array(dict.__getitem__(self, heading))
        return array

    def __iter__(self) -> Iterator[str]:
        """With an iterator of its own, `dict(columns)` and `**columns` go through `__getitem__` too."""
        return dict.__iter__(self)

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
