"""What a caller gives beside the arrays of a model: the names of its rewards, its start and its labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from mdp_engine.expressions.parser import is_name
from mdp_engine.model.model import PLAIN, Model, Start
from mdp_engine.model.probabilities import check_probabilities
from mdp_engine.model.rewards import joined
from mdp_engine.readers.fractions import start_in_fractions
from mdp_engine.readers.matrices import as_dense
from mdp_engine.support.arrays import Flags, flagged
from mdp_engine.support.errors import refusal


def annotated(models: Mapping[str, Model], start: object, labels: Mapping[str, ArrayLike] | None) -> Model:
    """One model with named rewards, a start and labels, from a model for each reward."""
    if list(models) == [PLAIN] and start is None and not labels:
        return models[PLAIN]
    if not models or not all(isinstance(name, str) and is_name(name) for name in models):
        fix = "give a mapping such as {'cost': costs}, with names of letters, digits and underscores"
        raise refusal(f"R has the names {list(models)}", fix)
    first, *others = models.values()
    if not all(map(first.has_rows_of, others)):
        raise refusal("the rewards do not agree on which actions are missing", "mark the same ones in each")
    model = joined(models)
    sets = {str(name): _label(model, str(name), states) for name, states in (labels or {}).items()}
    return replace(
        model, start=None if start is None else _start(model, start), make_labels=partial(dict, sets)
    )


def _state(model: Model, state: object) -> int:
    """The state with this name or, failing that, with this index."""
    is_place = isinstance(state, Integral) and 0 <= int(state) < model.state_count
    if is_place and not _is_named(model, state):
        return int(str(state))
    return model.states.index(str(state))


def _is_named(model: Model, state: object) -> bool:
    return model.states.find(str(state)) is not None


def _start(model: Model, given: object) -> Start:
    if isinstance(given, str | Integral) or (isinstance(given, tuple) and _is_named(model, given)):
        return Start.evenly(np.array([_state(model, given)]), model.exact)
    if hasattr(given, "items"):  # A mapping or a pandas series goes by its labels.
        by_state = {_state(model, state): chance for state, chance in given.items()}
        given = [by_state.get(state, 0) for state in range(model.state_count)]
    chances = as_dense(given, "start").astype(float)
    if chances.shape != (count := model.state_count,):
        raise refusal(f"start has the shape {chances.shape}", f"give a state, or {count:,} probabilities")
    chances, _ = check_probabilities(
        chances, np.array([0, count]), lambda *_: ("the start", None), normalize=False
    )
    start = Start(np.flatnonzero(chances), chances[chances > 0])
    return start_in_fractions(start) if model.exact else start


def _label(model: Model, name: str, given: ArrayLike) -> Flags:
    listed = np.array(list(given) if isinstance(given, set | frozenset) else given, ndmin=1)
    if listed.dtype != bool:
        return flagged(np.array([_state(model, state) for state in listed.tolist()], int), model.state_count)
    if listed.shape != (model.state_count,):
        fix = f"give a list of states, or {model.state_count:,} truth values"
        raise refusal(f"the label '{name}' has the shape {listed.shape}", fix)
    return listed
