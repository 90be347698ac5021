"""Values to start from, in any of the forms that a user may give them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias, cast

import numpy as np

from mdp_engine.model.builder import LARGEST_NUMBER
from mdp_engine.model.model import Model
from mdp_engine.readers.inputs import by_state
from mdp_engine.readers.inputs.value_maps import read_value_map
from mdp_engine.readers.text.columns import Column
from mdp_engine.readers.text.frames import Frame, is_frame, names_its_states
from mdp_engine.readers.text.headings import ChosenRoles
from mdp_engine.readers.text.json_tables import listed_records
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import Source, read_source
from mdp_engine.readers.text.spelling import respelled
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.errors import Position, WorldError, refusal
from mdp_engine.support.limits import USUAL_LIMITS

_Value: TypeAlias = float | Fraction | str
AnyValues: TypeAlias = _Value | os.PathLike[str] | Mapping[str, _Value] | Sequence[_Value] | Numbers | Frame
"""One number for all, a file, state names to numbers (0 for the rest), or numbers in state order."""


def read_values(given: AnyValues | Source, model: Model, chosen: ChosenRoles | None = None) -> Numbers:
    chosen = chosen or ChosenRoles()
    if is_frame(given) and names_its_states(given):
        given = read_source(given)
    elif _is_labelled_series(given):
        given = cast(Any, given).to_dict()
    if isinstance(given, Mapping):
        entries = _by_name(given, model)
    elif isinstance(given, Source):
        entries = _in_file(given, model, chosen)
    elif isinstance(given, str | os.PathLike) and numeral(os.fspath(given)) is None:
        text = os.fspath(given)
        is_whole = by_state.is_file(text) or re.match(r"state,.*\n", text)
        drawn = read_value_map(Source("<values>", text), model) if "\n" in text.strip() else None
        listed = None if is_whole else drawn or by_state.read_typed(text, model, "value")
        entries = listed or _in_file(read_source(given), model, chosen)
    elif (array := np.asarray(given)).shape not in ((), (model.state_count,)):
        fix = f"give one for all states, or {model.state_count:,} in the order of the states"
        found = f"are {len(array):,} numbers" if array.ndim == 1 else f"have the shape {array.shape}"
        raise refusal(f"the initial values {found}", fix)
    elif not model.exact and array.dtype.kind in "fiu" and (abs(array) <= LARGEST_NUMBER).all():
        return np.full(model.state_count, array, float)
    else:
        column = Column("initial value", list(map(str, array.flat)))
        return np.full(model.state_count, column.numbers(model.exact))
    values, (states, column, _) = np.zeros(model.state_count, model.reward.dtype), entries
    [column] = respelled([replace(column, called="initial value")], may_group=True)
    values[states] = typed = column.numbers(model.exact)
    by_state.check_one_value(model, states, np.array(states, int), typed, column)
    return values


def _is_labelled_series(given: Any) -> bool:
    """Whether this is a pandas series with labels of its own, and not just 0, 1, 2 in order."""
    is_series = hasattr(given, "iloc") and given.ndim == 1
    return is_series and any(label != place for place, label in enumerate(given.index))


def _in_file(source: Source, model: Model, chosen: ChosenRoles) -> by_state.Entries:
    source = listed_records(source)
    if (document := by_state.read_document(source, USUAL_LIMITS)) is not None:
        return _by_name(by_state.section(document, "values"), model, source.position())
    if results := by_state.read_results(source, model, "value"):
        return results
    if sheet := by_state.find_table(source, model, "value", chosen):
        columns, _ = sheet.read()  # No other column can matter, since a state may have only one value.
        return by_state.Entries(by_state.states_named(columns["state"], model), columns["value"])
    try:
        return by_state.read_lines(source, model, "value")
    except WorldError:
        if not (drawn := read_value_map(source, model)):
            raise
    return drawn


def _by_name(given: Mapping[str, _Value], model: Model, place: Position | None = None) -> by_state.Entries:
    states = [model.states.index(name, place) for name in given]
    texts = [str(value).strip() for value in given.values()]
    return by_state.Entries(states, Column("value", texts, lambda _: place))
