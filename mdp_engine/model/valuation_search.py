"""A state that is given by its variables, as in `{"stock": 0, "week": 3}` or `week=3, stock=0`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdp_engine.support.arrays import Flags, Numbers
from mdp_engine.support.errors import listing, refusal

_BEFORE_AN_ASSIGNMENT = re.compile(r",(?=\s*[^\W\d]\w*\s*=)")
_NEAR = 1e-12
"""Relatively, how far a point of a grid may be from the double that a caller has worked out for it."""


def assignments_in(name: str) -> dict[str, str]:
    """Empty unless the whole name is a list such as `a=1,b=[0,0]`, in which no variable repeats."""
    parts = [part.replace(" ", "").partition("=") for part in _BEFORE_AN_ASSIGNMENT.split(name)]
    assigned = {variable: value for variable, _, value in parts if variable.isidentifier() and value}
    return assigned if len(assigned) == len(parts) else {}


def spelled(value: object) -> str:
    """As in a state's name: `true`, `[0,1]`, `(2,3)`."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        inside = ",".join(map(spelled, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    return str(value).lower() if isinstance(value, bool) else str(value)


def state_with(given: Mapping[str, object], columns: Mapping[str, Numbers]) -> int | None:
    """The state in which the columns have these values. Every variable must be given."""
    cells = dict(cell for name, value in given.items() for cell in _cells(name, value, columns))
    if cells.keys() != columns.keys():
        strange, missing = cells.keys() - columns.keys(), columns.keys() - cells.keys()
        cause = f"there is no variable '{min(strange)}'" if strange else f"'{min(missing)}' is given no value"
        raise refusal(cause, f"a state is given by {listing(columns)}")
    (first, value), *others = cells.items()
    states = np.flatnonzero(_equal(columns[first], value))
    for name, value in others:
        states = states[_equal(columns[name][states], value)]
    return int(states[0]) if len(states) == 1 else None


def _cells(name: str, value: object, columns: Mapping[str, Numbers]) -> Iterator[tuple[str, object]]:
    if name in columns or not isinstance(value, list | tuple | np.ndarray):
        yield name, value
    else:
        for index, item in enumerate(value):
            yield from _cells(f"{name}[{index}]", item, columns)


def _equal(column: Numbers, value: object) -> Flags:
    text, found = spelled(value), np.zeros(len(column), bool)
    if column.dtype == object:
        found = column == text
    else:
        with suppress(ValueError, ArithmeticError):  # It is no number, so no state has it.
            number = Fraction({"true": "1", "false": "0"}.get(text.lower(), text))
            found = column == (int(number) if number.denominator == 1 else float(number))
            if column.dtype == float and not found.any():
                found = abs(column - float(number)) <= _NEAR * abs(column).max(initial=0)
    return found
