"""Other rewards on the transitions of a model that is already built."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mdp_engine.model.builder import RELATIVE_ERROR, Draft, expected_rewards, outcomes_in
from mdp_engine.model.model import NO_ACTION, PLAIN, Model
from mdp_engine.model.rewards import weighted
from mdp_engine.model.tensors import END
from mdp_engine.readers.annotations import annotated
from mdp_engine.readers.arrays import axes_of, by_state_and_action, check_rewards, stacked_rewards
from mdp_engine.readers.fractions import each_meant
from mdp_engine.readers.labels import Labels, is_labelled
from mdp_engine.readers.matrices import as_dense, holds_sparse, is_sparse, unmasked
from mdp_engine.support.arrays import Indices, Numbers, owners
from mdp_engine.support.errors import refusal
from mdp_engine.support.limits import USUAL_LIMITS


def paying(model: Model, R: Any, layout: str) -> Model:
    """The model with the rewards R. Where they have the names of the model's own, its weights stay."""
    by_name = R if isinstance(R, Mapping) else {PLAIN: R}
    paid = annotated({name: _paying(model, own, layout) for name, own in by_name.items()}, None, None)
    is_alike = len(by_name) > 1 and model.rewards and model.rewards.by_name.keys() == by_name.keys()
    return weighted(paid, model.weights) if is_alike and model.weights else paid


def _paying(model: Model, R: Any, layout: str) -> Model:
    draft = _draft(model, _in_order(model, R, layout), layout)
    check_rewards(draft)
    by_outcome = draft.reward is not None
    if model.exact:
        draft = replace(draft, reward=_meant(draft.reward), row_reward=_meant(draft.row_reward))
    reward, error = expected_rewards(draft)
    return replace(
        model,
        reward=reward,
        reward_error=error,
        probability_error=model.probability_error + by_outcome * RELATIVE_ERROR,
        make_outcomes=partial(outcomes_in, draft) if by_outcome else None,
        make_outcomes_of=None,
        rewards=None,
        weights=None,
        is_chance=False,
    )


def _meant(numbers: Numbers | None) -> Numbers | None:
    return None if numbers is None else each_meant(numbers)


def _in_order(model: Model, R: Any, layout: str) -> Any:
    """R as plain arrays, with any pandas tables matched to the model by their labels."""
    axes = axes_of(layout)
    if is_labelled(R):
        labels = Labels.of(list(model.states), list(model.actions))
        is_by_row = getattr(R, "shape", ()) == (model.row_count,) != (model.state_count,)
        R = R.to_numpy() if is_by_row else labels.rewards(R, axes)
    return unmasked(R, np.nan)


def _draft(model: Model, R: Any, layout: str) -> Draft:
    states, actions = model.state_count, len(model.actions)
    rows = Draft.of(model)
    stacked = (states * actions, states)
    R = by_state_and_action(R, None, stacked) if layout == "ass" else R
    R = R if is_sparse(R) or holds_sparse(R) else as_dense(R, "R")
    if getattr(R, "shape", ()) == (model.row_count,):
        return replace(rows, row_reward=as_dense(R.toarray() if is_sparse(R) else R, "R").astype(float))
    kind, rewards = stacked_rewards(R, stacked, layout, USUAL_LIMITS)
    if kind == "state_reward":
        return replace(rows, row_reward=rewards[model.state_of_row])
    state, action = model.state_of_row.astype(np.int64), model.action_of_row.clip(0).astype(np.int64)
    place = state * actions + action if layout == "sas" else action * states + state
    if kind == "reward":
        return _by_transition(model, rewards.tocsr() if is_sparse(rewards) else rewards, place)
    by_row = rewards[place]
    by_state = rewards.reshape((states, actions), order="C" if layout == "sas" else "F")
    by_row[model.action_of_row == NO_ACTION] = _terminal_worth(model, by_state[model.terminal])
    return replace(rows, row_reward=by_row)


def _terminal_worth(model: Model, by_action: Numbers) -> Numbers:
    """A terminal state is worth what all its actions pay. The marks of missing ones count as 0."""
    paid = np.where(np.isfinite(by_action), by_action, 0)
    for at in np.flatnonzero((paid != paid[:, :1]).any(axis=1))[:1]:
        name = model.states[np.flatnonzero(model.terminal)[at]]
        cause = f"state '{name}' is terminal, but its actions' rewards differ"
        raise refusal(cause, "give it one reward for all actions, which is its worth")
    return paid[:, 0]


def _by_transition(model: Model, rewards: Any, place: Indices) -> Draft:
    """The draft with a reward for each outcome. `place` is each row's index among those of `rewards`."""
    if model.may_end[model.action_of_row != NO_ACTION].any():
        cause = "some outcomes of this model end the episode, and have no next state to find a reward by"
        raise refusal(cause, "give a reward for each state and action")
    outcomes = replace(model, make_outcomes=None).outcomes
    paid = np.asarray(rewards[place[owners(outcomes.start)], outcomes.successor.clip(0)], float).ravel()
    paid[outcomes.successor == END] = 0
    return replace(Draft.of(model, outcomes), reward=paid)
