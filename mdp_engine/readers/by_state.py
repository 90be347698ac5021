"""Files that give something for each state: `solve`'s own JSON or CSV, or one entry a line."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from mdp_engine.model.errors import Position, refusal
from mdp_engine.model.model import Model
from mdp_engine.model.spreadsheets import plain_name, unguarded
from mdp_engine.readers.columns import Column
from mdp_engine.readers.sheets import Headings, Sheet
from mdp_engine.readers.sources import Source

_NAME_AND_ENTRY = re.compile(r'(?:"([^"]+)"|(.+?))\s*(?:->|[:=,;\s])\s*"?([^\s:=,;"()]+(?:\(.*\))?)')
_BEGINS_WITH_A_DECIMAL = re.compile(r"\d+,\d+$|\d+\.\d{6}\s")
"""A value with a decimal comma, or a line of `--output cs747`."""


class ByState(NamedTuple):
    states: list[int]
    column: Column
    """An entry for each of `states`."""


def read_by_state(source: Source, model: Model, field: str, called: str) -> ByState:
    """The JSON's `field`, the CSV's column of either name, or else the lines."""
    if source.text.lstrip().startswith("{"):
        return by_name(_from_json(source, field), model, called, source.position())
    if sheet := Headings({"state": "state", called: f"{called} {field}"}, ("state", called)).find(source):
        return _from_sheet(replace(sheet, states=model.states), model, called)
    return _from_lines(source, model, called)


def by_name(given: Mapping[str, Any], model: Model, called: str, place: Position | None = None) -> ByState:
    states = [model.states.index(str(name), place) for name in given]
    return ByState(states, Column(called, [str(text).strip() for text in given.values()], lambda _: place))


def _from_json(source: Source, field: str) -> Any:
    # After a trace, the result is the last line.
    text = source.text[source.text.rfind("\n{") + 1 :] if source.text.startswith('{"event"') else source.text
    try:
        found = json.loads(text, parse_float=str, parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        position = source.position(getattr(error, "lineno", 0), getattr(error, "colno", 0))
        raise refusal("this is not valid JSON", "write it with `mdp solve --output json`", position) from None
    return found[field] if isinstance(found.get(field), dict) else found


def _from_sheet(sheet: Sheet, model: Model, called: str) -> ByState:
    columns = sheet.columns()
    names, given = columns["state"], columns[called]
    states = [
        model.states.index(name, names.locate(entry)) if (state := _state(model, name)) is None else state
        for entry, name in enumerate(map(unguarded, names.texts))
    ]
    return ByState(states, replace(given, texts=list(map(unguarded, given.texts))))


def _from_lines(source: Source, model: Model, called: str) -> ByState:
    """Each line has a state's name and its entry, or all have just the entry, in the order of the states."""
    stripped = enumerate((line.strip().rstrip(",;") for line in source.lines), 1)
    lines = {number: text for number, text in stripped if text and not re.match(r"#( |$)", text)}
    numbers, texts = list(lines), [text.strip('"') for text in lines.values()]
    states = list(range(model.state_count))
    if len(lines) != len(states) and called == "action":
        states = [state for state in states if not model.terminal[state]]
    if named := _named_lines(list(lines.values()), model):
        states, texts = list(named), list(named.values())
    elif len(lines) != len(states):
        raise refusal(
            f"this file has {len(lines):,} entries, but the world has {model.state_count:,} states",
            f"give one {called} a line for every state, or a CSV file with the columns state and {called}",
            source.position(),
        )
    return ByState(states, Column(called, texts, lambda entry: source.position(numbers[entry])))


def _named_lines(lines: list[str], model: Model) -> dict[int, str]:
    """From lines such as `cool: fast`. Empty unless each names another state."""
    named: dict[int, str] = {}
    for line in lines:
        match = (
            None if _BEGINS_WITH_A_DECIMAL.match(line) else _NAME_AND_ENTRY.fullmatch(line[:1000].rstrip('"'))
        )
        state = _state(model, match[1] or match[2]) if match else None
        if match is None or state is None or state in named or line in model.actions:
            return {}
        named[state] = match[3]
    return named


def _state(model: Model, name: str) -> int | None:
    return state if (state := model.states.find(name)) is not None else model.states.find(plain_name(name))
