"""A text as the blocks that stand in it one below another, each a header over rows of labels and numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from mdp_engine.readers.text import discounts, records
from mdp_engine.readers.text.headings import IGNORE, ChosenRoles, Headings
from mdp_engine.readers.text.located import Source
from mdp_engine.readers.text.rewritten import Origin
from mdp_engine.readers.text.sheets import COMMENT, RULER, TOTALS
from mdp_engine.readers.text.spelling import is_number
from mdp_engine.support.errors import refusal

KEYS = ("state", "action", "next_state")
BLANKS = frozenset(("", "-", "\u2013", "\u2014", "NA", "N/A", "n/a", "None"))
_CORNERS = ("state", "states", "reward", "rewards", "cost", "costs")
"""Words that begin a header, though numbers follow them."""
_LINES_SAMPLED, _CELLS_SAMPLED = 200, 30
"""Enough to tell a separator, and what a column holds."""

is_amount = lru_cache(maxsize=4096)(is_number)


class Row(NamedTuple):
    cells: list[str]
    """Up to the last that is filled."""
    origin: Origin

    @property
    def first(self) -> int:
        """The place of the first cell that is filled."""
        return next(at for at, cell in enumerate(self.cells) if cell)

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


@dataclass(eq=False)
class Grid:
    top: Row
    """Its header, as it stands."""
    title: str
    sheet: str
    separator: str
    headings: Headings
    rows: list[Row] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    """The first filled cell of each row."""

    @cached_property
    def header(self) -> list[str]:
        """R and pandas may leave out the cell over the labels."""
        cells = self.top.cells
        lacks_corner = cells[0] in self.labels and all(len(row.cells) > len(cells) for row in self.rows)
        return ["", *cells] if lacks_corner else cells

    @cached_property
    def first(self) -> int:
        """The place of the labels, after any margin and any column of row numbers."""
        first = min(row.first for row in self.rows)
        own, beside = [*self.header[first:], "", ""][:2]
        is_unheaded = not own or self.headings.role(own) == IGNORE
        counts_rows = all(row.cell(first).isdecimal() for row in self.rows)
        return first + (is_unheaded and counts_rows and self.headings.role(beside) in KEYS)

    @property
    def corner(self) -> str:
        return "".join(self.header[self.first : self.first + 1])

    @cached_property
    def keys(self) -> dict[str, int]:
        """The places of the columns of names, by role. The first holds states, unless headed otherwise."""
        role = self.headings.role(self.corner)
        is_square = not set(self.column(self.first)).isdisjoint(self.header[self.first + 1 :])
        keys = {role if role in KEYS and not is_square else "state": self.first}
        for place, heading in enumerate(self.header[self.first + 1 :], self.first + 1):
            role = self.headings.role(heading)
            if role in KEYS and role not in keys and self._holds_names(place, role, keys.get("state")):
                keys[role] = place
        return keys

    def _holds_names(self, place: int, role: str, of_states: int | None) -> bool:
        """A heading such as `a`, `s1` or `target` may also be a state, with its chances below it."""
        heading, states = self.header[place], set(() if of_states is None else self.column(of_states))
        cells = set(self.column(place)[:_LINES_SAMPLED]) - BLANKS
        if self.headings.chosen.role(heading) or heading in states:
            return heading not in states
        if role == "next_state":
            return not states.isdisjoint(cells) or (bool(cells) and not any(map(is_amount, cells)))
        return role in heading.lower() or all(cell.isdecimal() or not is_amount(cell) for cell in cells)

    def column(self, place: int) -> list[str]:
        return [row.cell(place) for row in self.rows]

    def checked_rows(self) -> Iterator[Row]:
        for row in self.rows:
            if len(row.cells) > len(self.header):
                cause = f"this row has more cells than the header's {len(self.header)}"
                fix = "head every column, write decimals with a point, and leave out thousands separators"
                raise refusal(cause, fix, row.origin.position)
            yield row

    @cached_property
    def filled(self) -> list[str]:
        """The cells of its header that are."""
        return list(filter(None, self.top.cells))

    def is_wide(self) -> bool:
        return {"state", "action"} <= set(map(self.headings.role, self.filled[:3]))

    def is_ended_by(self, row: Row) -> bool:
        """Whether this row, of several cells, is the header of the next block."""
        label, *rest = filled = list(filter(None, row.cells))
        if not any(cell in BLANKS or is_amount(cell) for cell in rest):
            # A state and an action alone are a row, in which every chance is blank.
            return len(rest) > 1 or bool(self.headings.role(label)) or not (self.rows and self.is_wide())
        if len(set(rest)) < len(rest) or not all(cell.isdecimal() or not is_amount(cell) for cell in rest):
            return False
        # Where the states are numbered, so is a header.
        is_indented = bool(self.rows) and row.first > self.rows[0].first
        is_no_row = bool(self.rows) and (label in self.labels or label not in self.filled or is_indented)
        is_same = filled == self.filled or rest in (self.filled, self.filled[1:])
        return (is_same and is_no_row) or (label.lower() in _CORNERS and label not in self.filled[1:])


def grids_in(
    source: Source, chosen: ChosenRoles, sheet: str = "", is_a_row: Callable[[list[str]], bool] | None = None
) -> tuple[list[Grid], list[Row]]:
    """With the rows that belong to none: titles, comments and remarks.

    Where the first `is_a_row` of rewards already, they get the usual header for their number of cells.
    """
    optional = ("reward", "cost", "done", "discount")
    headings = Headings((*KEYS, "probability"), optional, "total sum check rowsum", chosen)
    separator = max(records.SEPARATORS, key=lambda mark: _sense(source, mark))
    grids, remarks, title = list[Grid](), list[Row](), ""
    for row in _rows(source, separator):
        grid, label = grids[-1] if grids else None, row.cells[row.first]
        if is_a_row and not (grid and grid.rows) and is_a_row(row.cells) and not _heads(grid, row):
            remarks += [grids.pop().top] if grid else []
            usual = Row([*KEYS[: len(row.cells) - 1], "reward"], row.origin)
            grids.append(grid := Grid(usual, title, sheet, separator, headings))
        is_alone, is_about_the_goal = row.first == len(row.cells) - 1, _is_about_the_goal(row)
        is_doubtful = is_alone or is_about_the_goal or COMMENT.match(label) or TOTALS.fullmatch(label)
        if is_doubtful and not (grid and label in grid.filled[1:] and label not in grid.labels):
            remarks.append(row)
            title = title if is_about_the_goal or TOTALS.fullmatch(label) else row.text.lstrip("# ")
        elif grid is None or (not is_alone and grid.is_ended_by(row)):
            if grid and not grid.rows:
                _drop_last(grids, remarks)
                title = title or (grid.top.text if len(grid.filled) == 2 else grid.title)
            grids.append(Grid(row, title, sheet, separator, headings))
            title = ""
        else:
            if title and label in grid.labels and not grid.is_wide():  # One header serves several blocks.
                grids.append(grid := Grid(grid.top, title, sheet, separator, headings))
            grid.title, title = grid.title if grid.rows else title or grid.title, ""
            grid.rows.append(row)
            grid.labels.add(label)
    if grids and not grids[-1].rows:
        _drop_last(grids, remarks)
    return grids, remarks


def _drop_last(grids: list[Grid], remarks: list[Row]) -> None:
    """A header over nothing was a title in several cells, or else a row that has words for its numbers."""
    row, above = grids.pop().top, grids[-1] if grids else None
    label = row.cells[row.first]
    is_a_title = above is None or above.headings.role(label.rstrip(":")) or label.endswith(":")
    if above and not is_a_title and len(row.cells) == len(above.top.cells):
        above.rows.append(row)
    else:
        remarks.append(row)


def _heads(grid: Grid | None, row: Row) -> bool:
    """Whether the row above is wide enough to be this one's header."""
    return grid is not None and len(grid.top.cells) >= len(row.cells)


def _rows(source: Source, separator: str) -> Iterator[Row]:
    for line, record in records.numbered_records(source, separator):
        cells = records.filled_cells(record)
        if any(map(records.open_brackets, cells[:_CELLS_SAMPLED])) and not records.open_brackets(
            "".join(cells)
        ):
            cells = records.rejoined(cells, separator)
        if cells and not (RULER.fullmatch(cells[-1]) and all(map(RULER.fullmatch, filter(None, cells)))):
            yield Row(cells, Origin(source, line))


def _is_about_the_goal(row: Row) -> bool:
    """As `discount,0.9` is. A word follows `objective`, and there may be an `=` in a cell of its own."""
    words = row.cells[row.first].lower().lstrip("# ")
    return len(row.cells) - row.first <= 3 and words.startswith((*discounts.WORDS, "beta"))


def _sense(source: Source, separator: str) -> int:
    """How many cells of the first lines are numbers if they are cut here, less those still joined."""
    lines = (line for line in source.lines[:_LINES_SAMPLED] if separator in line)
    cells = (
        cell.strip(' "') for line in lines for cell in line.split(separator, _CELLS_SAMPLED)[:_CELLS_SAMPLED]
    )
    return sum(1 if is_amount(cell) else -any(mark in cell for mark in ";\t|") for cell in cells if cell)
