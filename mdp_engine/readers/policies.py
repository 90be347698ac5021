"""A policy, or values to start from, in any of the forms that a user may give them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from mdp_engine.model.arrays import Flags, Indices, Numbers
from mdp_engine.model.builder import LARGEST_NUMBER
from mdp_engine.model.errors import Fault, Position, raise_faults, refusal, suggestion
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.readers.by_state import Entry, read_by_state
from mdp_engine.readers.numerals import numeral
from mdp_engine.readers.sources import STANDARD_INPUT, Source, read_source
from mdp_engine.readers.world import World

AnyPolicy: TypeAlias = str | os.PathLike[str] | Mapping[str, str] | Sequence[int] | Indices
"""A file, an action's name, `uniform`, an expression, state names to action names, or `Solution.policy`."""
AnyValues: TypeAlias = float | Fraction | str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any] | Numbers
"""One number for all, a file, state names to numbers (0 for the rest), or numbers in state order."""

UNIFORM = "uniform"
_UNKNOWN = -2


def read_policy(policy: AnyPolicy, world: World) -> Flags:
    """The rows among which the policy picks evenly: one a state, except under `uniform`."""
    model = world.model
    if isinstance(policy, str) and policy in model.actions:
        return _rows_of_actions(model, np.full(model.state_count, model.actions.index(policy)), strict=False)
    if isinstance(policy, str) and policy.lower() == UNIFORM:
        return np.ones(model.row_count, bool)
    if isinstance(policy, Mapping):
        return _rows_of_entries(model, _entries(model, policy), None)
    if not isinstance(policy, str | os.PathLike):
        return _rows_of_indices(model, np.asarray(policy))
    if _is_file(policy):
        source = read_source(policy, world.settings.limits)
        return _rows_of_entries(model, read_by_state(source, model, "policy", "action"), source)
    text = os.fspath(policy)
    actions = (
        None if _looks_like_a_file(text) else world.definition.actions_chosen_by(text, model, world.settings)
    )
    if actions is not None:
        return _rows_of_actions(model, actions, strict=False)
    raise refusal(
        f"the policy '{text}' is neither a file nor an action", suggestion(text, [*model.actions, UNIFORM])
    )


def read_values(given: AnyValues, model: Model) -> Numbers:
    source = None
    if isinstance(given, Mapping):
        entries = _entries(model, given)
    elif isinstance(given, str | os.PathLike) and numeral(os.fspath(given)) is None:
        source = read_source(given)
        entries = read_by_state(source, model, "values", "value")
    elif np.ndim(given) == 0:  # type: ignore[arg-type]
        return np.full(model.state_count, _number(Entry(0, str(given), 0), None), model.reward.dtype)
    elif (array := np.asarray(given)).shape != (model.state_count,):
        raise refusal(
            f"the initial values have the shape {array.shape}", f"give {model.state_count:,}, one a state"
        )
    elif not model.exact and array.dtype.kind in "fiu" and (abs(array) <= LARGEST_NUMBER).all():
        return array.astype(float)
    else:
        entries = [Entry(state, str(value), 0) for state, value in enumerate(array)]
    values = np.zeros(model.state_count, model.reward.dtype)
    values[[entry.state for entry in entries]] = [_number(entry, source) for entry in entries]
    return values


def _number(entry: Entry, source: Source | None) -> int | Fraction:
    if (number := numeral(entry.text)) is None or not -LARGEST_NUMBER <= number <= LARGEST_NUMBER:
        fix = "give a finite number, with a point for decimals"
        raise refusal(f"the initial value '{entry.text}' is not a usable number", fix, _place(entry, source))
    return number


def _place(entry: Entry, source: Source | None) -> Position | None:
    return source.position(entry.line) if source else None


def _is_file(policy: str | os.PathLike[str]) -> bool:
    # Path's own test raises on an expression too long to be a file's name.
    return policy == STANDARD_INPUT or os.path.exists(policy)  # noqa: PTH110


def _looks_like_a_file(text: str) -> bool:
    return text.lower().endswith((".json", ".csv", ".txt"))


def _entries(model: Model, by_name: Mapping[str, Any]) -> list[Entry]:
    return [Entry(model.states.index(str(name)), str(text), 0) for name, text in by_name.items()]


def _rows_of_indices(model: Model, indices: Indices) -> Flags:
    if indices.shape != (model.state_count,) or indices.dtype.kind not in "iu":
        raise refusal(
            "a policy array needs one whole number for each state", f"give {model.state_count:,} of them"
        )
    indices = np.where(model.terminal, 0, indices)
    for state in np.flatnonzero((indices < 0) | (indices >= np.diff(model.row_start)))[:1]:
        fix = f"its actions count from 0 to {len(model.rows_of(state)) - 1}"
        raise refusal(f"state '{model.states[state]}' has no action number {indices[state]}", fix)
    rows = np.zeros(model.row_count, bool)
    rows[model.row_start[:-1] + indices] = True
    return rows


def _rows_of_entries(model: Model, entries: list[Entry], source: Source | None) -> Flags:
    known = {name.lower(): index for index, name in enumerate(model.actions)}
    if len(known) < len(model.actions):
        known = {}
    known |= {name: index for index, name in enumerate(model.actions)}
    actions, by_state = np.full(model.state_count, NO_ACTION), {}
    for entry in entries:
        if entry.text:
            # `--output cs747` puts the value before the action.
            value, _, last = entry.text.replace("\t", " ").rpartition(" ")
            text = last if entry.text not in known and numeral(value) is not None else entry.text
            action = known.get(text, known.get(text.lower(), _UNKNOWN))
            if actions[entry.state] not in (NO_ACTION, action):
                cause = f"state '{model.states[entry.state]}' is given two different actions"
                raise refusal(cause, "keep one", _place(entry, source))
            actions[entry.state], by_state[entry.state] = action, entry
    return _rows_of_actions(model, actions, strict=True, entries=by_state, source=source)


def _rows_of_actions(
    model: Model,
    actions: Indices,
    strict: bool,
    entries: Mapping[int, Entry] | None = None,
    source: Source | None = None,
) -> Flags:
    """A state with no choice to make needs no action; unless `strict`, it may even be given another."""
    rows: Flags = model.action_of_row == actions[model.state_of_row]
    excused = (np.diff(model.row_start) == 1) & ((actions == NO_ACTION) | (not strict)) | model.terminal
    if model.opponent is not None:
        excused |= model.opponent
    lacking = ~np.logical_or.reduceat(rows, model.row_start[:-1])

    def faults() -> Iterator[Fault]:
        for state in np.flatnonzero(lacking & ~excused).tolist():
            entry, offered = (entries or {}).get(state), model.action_names(np.array(model.rows_of(state)))
            wanted = entry.text if entry else [*model.actions, ""][actions[state]]
            problem = f"does not offer the action '{wanted}'" if wanted else "is given no action"
            position = source.position(entry.line if entry else 0) if source else None
            yield Fault(f"state '{model.states[state]}' {problem}", suggestion(wanted, offered), position)

    raise_faults(faults())
    rows[model.row_start[:-1][lacking]] = True
    return rows
