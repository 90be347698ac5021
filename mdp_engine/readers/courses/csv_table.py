"""One outcome a row, under a header that names the columns."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, islice
from typing import Any

from mdp_engine.model.errors import Fault, Position, raise_faults, refusal
from mdp_engine.model.limits import Limits
from mdp_engine.model.names import ListedNames
from mdp_engine.readers.columns import Column, coded, numbering, together, unguarded
from mdp_engine.readers.courses.spelling import respelled
from mdp_engine.readers.listing import Listing, gathered_rows
from mdp_engine.readers.sources import Source

_SPELLINGS = {
    "state": ("state", "idstatefrom", "fromstate", "statefrom", "currentstate"),
    "action": ("action", "idaction"),
    "next_state": ("nextstate", "idstateto", "tostate", "stateto"),
    "probability": ("probability", "prob"),
    "reward": ("reward",),
    "idoutcome": ("idoutcome",),
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings}
_REQUIRED = ("state", "action", "next_state", "probability")
_SEPARATORS = ",;\t|"
_BLOCK = 2000
_MOST_TITLES = 1000


def is_header(line: str) -> bool:
    named = set(_header(line)[1])
    return len(named) >= 2 and bool(named & {"next_state", "probability"}) and "#action" not in line.lower()


def read_csv(source: Source, limits: Limits) -> Listing:
    limits.check("transitions", source.text.count("\n") - 1, source.position())
    sheet = _find_sheet(source)
    columns = sheet.columns()
    if len(set(columns["idoutcome"].texts if "idoutcome" in columns else ())) > 1:
        cause = "the column 'idoutcome' has several values, so the file describes several models"
        raise refusal(cause, "keep the rows of one of them", source.position(sheet.header_line))
    typed = [columns["probability"]]
    if "reward" in columns:
        typed.append(replace(columns["reward"], texts=[text or "0" for text in columns["reward"].texts]))
    probability, *reward = respelled(typed, usual_mark="," if sheet.separator == ";" else "")
    states, actions = numbering(), numbering()
    state, successor = coded(columns["state"].texts, states), coded(columns["next_state"].texts, states)
    action = coded(columns["action"].texts, actions)
    together(
        lambda: raise_faults(_unnamed(columns) if "" in states or "" in actions else ()),
        *(column.numbers for column in (probability, *reward)),
    )
    return Listing(
        states=ListedNames(unguarded(list(states))),
        actions=unguarded(list(actions)),
        rows=gathered_rows(state, action),
        successor=successor,
        probability=probability,
        reward=reward[0] if reward else None,
        notes=_likely_typos(list(states), int(state.max()) + 1),
    )


def _likely_typos(states: list[str], with_rows: int) -> list[str]:
    by_letters = {
        name.casefold().rstrip("."): name for name in (states[:with_rows] if states[with_rows:] else ())
    }
    return [
        f"'{name}' has no rows, so it is a terminal state; it is not the same as '{meant}'"
        for name in states[with_rows:]
        if (meant := by_letters.get(name.casefold().rstrip(".")))
    ][:3]


def _unnamed(columns: dict[str, Column]) -> Iterator[Fault]:
    for name in _REQUIRED[:3]:
        for entry in (entry for entry, text in enumerate(columns[name].texts) if not text):
            fix = "fill it in; a next state that has no rows of its own is terminal"
            yield columns[name].fault(entry, f"this row has no {name}", fix)


def _header(line: str) -> tuple[str, list[str]]:
    """The separator under which the line names the most columns, and those columns."""
    named = {mark: [name for name in map(_column_name, line.split(mark)) if name] for mark in _SEPARATORS}
    separator = max(named, key=lambda mark: len(named[mark]))
    return separator, named[separator]


def _column_name(heading: str) -> str:
    return _COLUMNS.get(re.sub(r"""[\s_\-"']""", "", heading).lower(), "")


def _find_sheet(source: Source) -> "_Sheet":
    """The header is the line near the top that names the most columns: a title may name some too."""
    lines = [line[:10_000] for line in source.lines[:_MOST_TITLES]]
    if headers := [line for line in lines if is_header(line) and not line.lstrip().startswith("#")]:
        header = max(headers, key=lambda line: len(set(_header(line)[1])))
        return _Sheet(source, lines.index(header) + 1, _header(header)[0])
    fix = "begin with the line state,action,next_state,probability,reward"
    raise refusal("no line of this file names the columns", fix, source.position())


@dataclass(frozen=True, eq=False)
class _Sheet:
    source: Source
    header_line: int
    separator: str

    def columns(self) -> dict[str, Column]:
        records = self._records()
        try:
            headings = next(records)
            places = self._places(headings)
            texts: dict[str, list[str]] = {name: [] for name in places}
            width = max(place for place, heading in enumerate(headings) if heading.strip()) + 1
            # A block at a time stays in the processor's cache, and leaves unused cells to be freed.
            last = headings
            while block := list(islice(records, _BLOCK)):
                last = block[-1]
                cells = self._cells(block, width, places["state"], headings)
                for name, place in places.items():
                    texts[name] += map(str.strip, cells[place::width])
        except csv.Error as error:
            position = self.source.position(self.header_line + records.line_num - 1)
            raise refusal(f"this row cannot be read as CSV: {error}", "close every quote", position) from None
        if last:  # Only an open quote swallows the empty line that `_records` adds.
            position = self.source.position(max(self._lines, default=self.header_line))
            raise refusal("a quote in this row is never closed", "close it, or remove it", position)
        if not texts["state"]:
            position = self.source.position(self.header_line)
            raise refusal("there are no rows under this header", "add one for each outcome", position)
        return {name: self._column(name, texts[name], place) for name, place in places.items()}

    def _records(self) -> Any:
        lines = map("{}\n".format, self.source.lines) if '"' in self.source.text else self.source.lines
        return csv.reader(
            chain(islice(lines, self.header_line - 1, None), ["\n"]),
            delimiter=self.separator,
            skipinitialspace=True,
        )

    def _places(self, headings: list[str]) -> dict[str, int]:
        names = list(map(_column_name, headings))
        position = self.source.position(self.header_line)
        unknown = [heading.strip() for heading, name in zip(headings, names, strict=True) if not name]
        faults = [
            Fault(
                f"the header has no column '{name}'",
                f"name the columns {', '.join(_REQUIRED)}, reward",
                position,
            )
            for name in _REQUIRED
            if name not in names
        ]
        faults += [
            Fault(f"the header has two columns for '{name}'", "remove one", position)
            for name in _SPELLINGS
            if names.count(name) > 1
        ]
        if "reward" not in names and (near := _like_a_reward(unknown)):
            fix = "rename it 'reward' (for costs, also pass --objective minimize), or remove it"
            faults.append(Fault(f"the column '{near}' would be ignored, leaving no rewards", fix, position))
        raise_faults(faults)
        return {name: place for place, name in enumerate(names) if name}

    def _cells(self, block: list[list[str]], width: int, key: int, headings: list[str]) -> list[str]:
        """The block's outcomes, `width` cells each, without empty rows, comments and repeated headers."""
        if set(map(len, block)) == {width}:
            cells = list(chain.from_iterable(block))
            if {"", headings[key]}.isdisjoint(cells[key::width]) and "#" not in "".join(cells[::width]):
                return cells
        rows = [row for row in block if _is_outcome(row, headings)]
        if any("".join(row[width:]).strip() for row in rows):
            raise_faults(self._overlong(width))
        return list(chain.from_iterable((row + [""] * width)[:width] for row in rows))

    def _overlong(self, width: int) -> Iterator[Fault]:
        fix = "put a name that has a comma in quotes, and write decimals with a point"
        for line, row in self._outcomes():
            if "".join(row[width:]).strip():
                yield Fault(
                    f"this row has more cells than the header's {width}", fix, self.source.position(line)
                )

    def _outcomes(self) -> Iterator[tuple[int, list[str]]]:
        records = self._records()
        headings = next(records)
        line = self.header_line + records.line_num
        for row in records:
            if _is_outcome(row, headings):
                yield line, row
            line = self.header_line + records.line_num

    @cached_property
    def _lines(self) -> list[int]:
        return [line for line, _ in self._outcomes()]

    def _column(self, name: str, texts: list[str], place: int) -> Column:
        def locate(entry: int) -> Position:
            line = self._lines[entry]
            text = self.source.lines[line - 1]
            unquoted = re.sub(r'"[^"]*"', lambda quoted: "_" * len(quoted[0]), text).split(self.separator)
            column = min(sum(len(cell) + 1 for cell in unquoted[:place]), len(text)) + 1
            return self.source.position(line, column, len("".join(unquoted[place : place + 1])))

        return Column(name, texts, locate)


def _is_outcome(row: list[str], headings: list[str]) -> bool:
    """A row that begins with # is a comment, unless it is filled in as a state called `#1` would be."""
    filled = [cell for cell in map(str.strip, row) if cell]
    if filled and filled[0].startswith("#"):
        return len(filled) >= len(_REQUIRED) and not filled[0].startswith("# ")
    return bool(filled) and row != headings


def _like_a_reward(headings: list[str]) -> str:
    for heading in headings:
        lower = heading.lower()
        if (
            lower in ("r", "cost", "costs", "payoff")
            or "reward" in lower
            or get_close_matches(lower, ["reward"], cutoff=0.8)
        ):
            return heading
    return ""
