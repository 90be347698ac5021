"""What a grid's cells are called."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdp_engine.model.layout import Axis, Layout
from mdp_engine.model.names import Names
from mdp_engine.support.arrays import Indices, Numbers, index_type

_CELL = re.compile(r"\((\d{1,12}),(\d{1,12})\)|(\d{1,18})", re.ASCII)


@dataclass(frozen=True, eq=False)
class CellNames(Names):
    coordinates: str
    state_at: Indices
    """(rows, columns): each cell's state, and a negative number where it is none."""

    def __len__(self) -> int:
        return len(self.cell_of_state)

    @cached_property
    def cell_of_state(self) -> Indices:
        return np.flatnonzero(self.state_at >= 0).astype(index_type(self.state_at.size))

    def take(self, states: Indices) -> list[str]:
        if self.coordinates == "index":
            return list(map(str, self.cell_of_state[states].tolist()))
        pair = map(np.ndarray.tolist, self.parts(states).values())
        return [f"({first},{second})" for first, second in zip(*pair, strict=True)]

    def parts(self, states: Indices) -> dict[str, Numbers]:
        row, column = np.divmod(self.cell_of_state[states], self.state_at.shape[1])
        if self.coordinates in ("matrix", "index"):
            return {"row": row, "column": column}
        return {"x": column + self._origin, "y": self._top - row}

    def find(self, name: str) -> int | None:
        if not (match := _CELL.fullmatch(name)):
            return None
        height, width = self.state_at.shape
        if match[3]:
            row, column = divmod(int(match[3]), width)
        elif self.coordinates == "matrix":
            row, column = int(match[1]), int(match[2])
        else:
            row, column = self._top - int(match[2]), int(match[1]) - self._origin
        state = int(self.state_at[row, column]) if 0 <= row < height and 0 <= column < width else -1
        return state if state >= 0 and self[state] == name else None

    def layout(self, moves: dict[str, tuple[int, int]]) -> Layout:
        rows, columns = map(range, self.state_at.shape)
        down, across = Axis("row", list(map(str, rows))), Axis("column", list(map(str, columns)))
        if self.coordinates not in ("matrix", "index"):
            down = Axis("y", [str(self._top - row) for row in rows])
            across = Axis("x", [str(column + self._origin) for column in columns])
        return Layout(self.state_at[np.newaxis], down, across, moves=moves)

    @property
    def _origin(self) -> int:
        return int(self.coordinates == "aima")

    @property
    def _top(self) -> int:
        return len(self.state_at) - 1 + self._origin
