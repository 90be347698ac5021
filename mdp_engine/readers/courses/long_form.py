"""What matrices, workbooks and JSON are rewritten as: one outcome a row, and whatever stood beside them."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from mdp_engine.readers.text.grids import Grid
from mdp_engine.readers.text.located import Source


class LongForm(NamedTuple):
    source: Source
    rewards: Sequence[Grid] = ()
    goal: Mapping[str, Any] = MappingProxyType({})
    """The fields of `Goal` that the file sets."""
    start: Sequence[str] = ()
