"""Models from arrays in pymdptoolbox's and QuantEcon's layouts, or with one sparse row for each action."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mdp_engine.model.builder import LARGEST_NUMBER, Draft, build
from mdp_engine.model.goal import Goal
from mdp_engine.model.model import Model, Start
from mdp_engine.model.names import ListedNames, NumberedNames
from mdp_engine.model.probabilities import shortest_slack
from mdp_engine.readers.labels import Axis, Labels, is_labelled
from mdp_engine.readers.matrices import LAYOUTS, as_dense, as_matrix, as_stacked, holds_sparse, unmasked
from mdp_engine.readers.offered import offered_rows
from mdp_engine.readers.world import Compiled, Settings
from mdp_engine.support.arrays import Indices, Numbers, index_type, owners, pick_runs, starts_from
from mdp_engine.support.errors import refusal, suggestion
from mdp_engine.support.limits import Limits

_AXES: dict[str, tuple[Axis, Axis]] = {"ass": ("action", "state"), "sas": ("state", "action")}


def read_arrays(
    P: Any,
    R: Any,
    state_of_row: ArrayLike | None,
    action_of_row: ArrayLike | None,
    layout: str,
    names: tuple[Iterable[object] | None, Iterable[object] | None],
    settings: Settings,
) -> Draft:
    """`names` are those of the states and of the actions, where they are given."""
    limits, missing = settings.limits, np.inf if settings.objective == "minimize" else -np.inf
    if layout not in _AXES:
        raise refusal(f"there is no layout '{layout}'", suggestion(str(layout), _AXES))
    axes: tuple[Axis, ...] = _AXES[layout] if state_of_row is None else ("row",)
    labels = Labels(*(None if given is None else list(map(str, given)) for given in names))
    P = labels.transitions(P, axes) if is_labelled(P) else P
    R = labels.rewards(R, axes) if is_labelled(R) else R
    P, R = unmasked(P, 0), unmasked(R, missing)
    if state_of_row is None:
        matrix, state, action = _stacked_rows(P, layout, limits)
        R = _by_state(R, P, matrix.shape) if layout == "ass" else R
        rewards = _stacked_rewards(R, matrix, state, action, layout, limits)
    else:
        numbers = labels.by_row(state_of_row, "state_of_row"), labels.by_row(action_of_row, "action_of_row")
        matrix, state, action = _given_rows(P, *numbers, limits)
        rewards = _row_rewards(R, matrix, limits)
    return _named(
        _draft(matrix, state, action, rewards, missing), labels.names("state"), labels.names("action")
    )


def _named(draft: Draft, states: Iterable[object] | None, actions: Iterable[object] | None) -> Draft:
    if states is not None:
        draft = replace(draft, states=ListedNames(_names(states, len(draft.states), "states")))
    if actions is not None:
        draft = replace(draft, actions=_names(actions, len(draft.actions), "actions"))
    return draft


def built(draft: Draft, settings: Settings, name: str, start: Start | None = None) -> Model:
    """The model of numbers that were made in Python, and so may be anything."""
    _check_rewards(draft)
    model = build(
        draft, normalize=settings.normalize, limits=settings.limits, goal=Goal(1.0), name=name, start=start
    )
    return Compiled(model).compile(settings)


def _by_state(R: Any, P: Any, shape: tuple[int, int]) -> Any:
    """A list of vectors has one for each action, like the matrices of P. It becomes R[state, action]."""
    states, actions = shape[1], shape[0] // shape[1]
    if not isinstance(R, list) or len(R) != actions or any(getattr(r, "shape", 0) != (states,) for r in R):
        return R
    stacked = as_dense([r.toarray() if sparse.issparse(r) else r for r in R], "R")
    if states == actions and not isinstance(P, list) and not np.array_equal(stacked, stacked.T):
        cause = f"R is a list of {actions} vectors, which may be one for each action or one for each state"
        raise refusal(cause, "give np.column_stack(R) if they are the actions', and np.array(R) if not")
    return stacked.T


def _stacked_rows(P: Any, layout: str, limits: Limits) -> tuple[sparse.csr_array, Indices, Indices]:
    matrix, shape = as_stacked(P, "P", limits)
    if shape[layout.index("s")] != shape[2]:
        cause = f"P has the shape {shape}, which does not fit the layout '{layout}'"
        raise refusal(cause, f"give {LAYOUTS}")
    outer, inner = np.divmod(np.arange(matrix.shape[0], dtype=index_type(matrix.shape[0])), shape[1])
    return (matrix, outer, inner) if layout == "sas" else (matrix, inner, outer)


def _stacked_rewards(
    R: Any, matrix: sparse.csr_array, state: Indices, action: Indices, layout: str, limits: Limits
) -> dict[str, Numbers]:
    states, actions = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
    full = (states, actions, states) if layout == "sas" else (actions, states, states)
    if holds_sparse(R):
        rewards, shape = as_stacked(R, "R", limits)
    else:
        rewards = R if sparse.issparse(R) else as_dense(R, "R")
        shape = rewards.shape
    if shape == full:
        return {"reward": _at_entries(rewards.reshape(matrix.shape), matrix)}
    if shape in ((states,), (states, actions)):
        small = (rewards.toarray() if sparse.issparse(rewards) else rewards).astype(float)
        return {"state_reward": small} if small.ndim == 1 else {"row_reward": small[state, action]}
    fix = f"for this P it must be {(states,)}, {(states, actions)} or {full}"
    raise refusal(f"R has the shape {shape}", fix)


def _at_entries(rewards: Any, matrix: sparse.csr_array) -> Numbers:
    if not matrix.nnz:
        return np.zeros(0)
    rewards = rewards.tocsr() if sparse.issparse(rewards) else rewards
    return np.asarray(rewards[owners(matrix.indptr), matrix.indices], float).ravel()


def _given_rows(
    P: Any, state_of_row: ArrayLike, action_of_row: ArrayLike | None, limits: Limits
) -> tuple[sparse.csr_array, Indices, Indices]:
    matrix = as_matrix(P, "P", limits)
    rows, states = matrix.shape
    state = _indices(state_of_row, rows, states, "state_of_row")
    if action_of_row is None:
        action = np.empty(rows, np.int32)
        counts = np.bincount(state, minlength=states)
        first = np.repeat(starts_from(counts)[:-1], counts)
        action[np.argsort(state, kind="stable")] = np.arange(rows) - first
        return matrix, state, action
    action = _indices(action_of_row, rows, max(rows, 1 << 20), "action_of_row")
    pairs = np.sort(state.astype(np.int64) << 32 | action)
    if len(repeated := pairs[1:][pairs[1:] == pairs[:-1]]):
        cause = f"state {repeated[0] >> 32} has two rows for action {repeated[0] & 0xFFFFFFFF}"
        raise refusal(cause, "give each (state, action) pair one row")
    return matrix, state, action


def _indices(given: ArrayLike, count: int, bound: int, called: str) -> Indices:
    values = as_dense(unmasked(given, np.nan), called)
    if values.shape != (count,):
        fix = f"give one number for each of P's {count:,} rows"
        raise refusal(f"{called} has the shape {values.shape}", fix)
    if not (0 <= values.min() <= values.max() < bound and (values == np.floor(values)).all()):
        raise refusal(f"{called} must hold whole numbers from 0 to {bound - 1}", "count from 0")
    return values.astype(index_type(bound))


def _row_rewards(R: Any, matrix: sparse.csr_array, limits: Limits) -> dict[str, Numbers]:
    rewards = as_matrix(R, "R", limits) if sparse.issparse(R) else as_dense(R, "R")
    if rewards.shape == matrix.shape:
        return {"reward": _at_entries(rewards, matrix)}
    if rewards.shape == matrix.shape[:1]:
        return {"row_reward": rewards.astype(float)}
    fix = f"for this P it must be {matrix.shape[:1]} or {matrix.shape}"
    raise refusal(f"R has the shape {rewards.shape}", fix)


def _draft(
    matrix: sparse.csr_array, state: Indices, action: Indices, rewards: dict[str, Any], missing: float
) -> Draft:
    states, action_count = matrix.shape[1], int(action.max()) + 1
    if not 0 <= matrix.indices.min(initial=0) <= matrix.indices.max(initial=0) < states:
        raise refusal("P has a column index outside its shape", "build the matrix again")
    offered = offered_rows(matrix, state, action, rewards, missing)
    if "reward" in rewards and offered is None:
        matrix = matrix.copy()
    else:
        # One pass makes the model's own copy, drops the missing actions and puts the rows in order.
        rows = np.argsort(state, kind="stable")
        rows = rows if offered is None else rows[offered[rows]]
        if "row_reward" in rewards:
            rewards = {"row_reward": rewards["row_reward"][rows]}
        elif "reward" in rewards:
            rewards = {"reward": rewards["reward"][pick_runs(matrix.indptr, rows)[1]]}
        matrix, state, action = matrix[rows], state[rows], action[rows]
    probability = matrix.data.astype(float, copy=False)
    return Draft(
        states=NumberedNames(states),
        actions=list(map(str, range(action_count))),
        state_of_row=state,
        action_of_row=action,
        start=matrix.indptr,
        successor=matrix.indices.astype(index_type(states), copy=False),
        probability=probability,
        slack=partial(_single_precision_slack, probability) if matrix.dtype == np.float32 else None,
        **rewards,
    )


def _single_precision_slack(probability: Numbers, outcomes: Indices) -> Numbers:
    """Room for rows that were normalised in single precision, besides that of their decimals."""
    chosen = probability[outcomes]
    return shortest_slack(np.round(chosen, 7)) + 16 * 2.0**-24 * chosen


def _names(given: Iterable[object], count: int, called: str) -> list[str]:
    names = list(map(str, given))
    if len(names) != count or len(set(names)) != count:
        raise refusal(f"{called} must be {count:,} different names", "give one for each, in order")
    return names


def _check_rewards(draft: Draft) -> None:
    for rewards in (draft.reward, draft.row_reward, draft.state_reward):
        if rewards is None or not len(wrong := np.flatnonzero(~(np.abs(rewards) <= LARGEST_NUMBER))):
            continue
        first = int(wrong[0])
        row = int(np.searchsorted(draft.start, first, "right")) - 1 if rewards is draft.reward else first
        is_own = rewards is draft.state_reward
        where = f"state '{draft.states[first]}'" if is_own else draft.describe(row, 0)[0]
        fix = "give a finite number; a mask or -inf (+inf for costs) marks a whole action as missing"
        raise refusal(f"{where} has the reward {rewards[first]}", fix)
