"""Files that give something for each state: `solve`'s own JSON or CSV, or one entry a line."""

import csv
import json
import re
from typing import NamedTuple

from mdp_engine.model.errors import Position, refusal
from mdp_engine.model.model import Model
from mdp_engine.model.spreadsheets import unguarded
from mdp_engine.readers.sources import Source

_SEPARATORS = ",;\t"
_HEADER_WITHIN = 50


class Entry(NamedTuple):
    state: int
    text: str
    line: int


def read_by_state(source: Source, model: Model, field: str, column: str) -> list[Entry]:
    """The JSON's `field`, the CSV's `column`, or else the lines in state order."""
    if source.text.lstrip().startswith("{"):
        return _from_json(source, model, field)
    for number, line in enumerate(source.lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            headings = [heading.strip(' "').lower() for heading in line.split(separator)]
            headings = [column if heading == field else heading for heading in headings]
            if "state" in headings and column in headings:
                return _from_csv(
                    source, model, number, separator, (headings.index("state"), headings.index(column))
                )
    return _from_lines(source, model, column)


def _from_json(source: Source, model: Model, field: str) -> list[Entry]:
    # After a trace, the result is the last line.
    text = source.text.rstrip().rpartition("\n")[2] if source.text.startswith('{"event"') else source.text
    try:
        found = json.loads(text, parse_float=str, parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        position = source.position(getattr(error, "lineno", 0), getattr(error, "colno", 0))
        raise refusal("this is not valid JSON", "write it with `mdp solve --output json`", position) from None
    by_name = found[field] if isinstance(found.get(field), dict) else found
    return [
        Entry(model.states.index(name, source.position()), str(text), 0) for name, text in by_name.items()
    ]


def _from_csv(
    source: Source, model: Model, header: int, separator: str, places: tuple[int, int]
) -> list[Entry]:
    records, entries = csv.reader(source.lines[header:], delimiter=separator, skipinitialspace=True), []
    try:
        for cells in records:
            line = header + records.line_num
            name, text = (unguarded(cells[place].strip()) if place < len(cells) else "" for place in places)
            if not (name or text) or (name.startswith("#") and model.states.find(name) is None):
                continue
            if (state := model.states.find(name)) is None:
                state = model.states.index(name, source.position(line))
            entries.append(Entry(state, text, line))
    except csv.Error as error:
        raise refusal(
            f"cannot read this row: {error}", "check its quotes", source.position(header + records.line_num)
        ) from None
    return entries


def _from_lines(source: Source, model: Model, column: str) -> list[Entry]:
    stripped = (
        (number, line.strip().rstrip(_SEPARATORS).strip('"')) for number, line in enumerate(source.lines, 1)
    )
    lines = [(number, text) for number, text in stripped if text and not re.match(r"#( |$)", text)]
    states = list(range(model.state_count))
    if len(lines) != len(states) and column == "action":
        states = [state for state in states if not model.terminal[state]]
    if len(lines) != len(states):
        raise refusal(
            f"this file has {len(lines):,} entries, but the world has {model.state_count:,} states",
            f"give one {column} a line for every state, or a CSV file with the columns state and {column}",
            Position(source.file),
        )
    return [Entry(state, text, number) for state, (number, text) in zip(states, lines, strict=True)]
