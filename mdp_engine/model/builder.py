"""From outcomes as a file lists them to a `Model`: the one builder behind every table of transitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.model.names import Names
from mdp_engine.model.probabilities import Slack, check_probabilities
from mdp_engine.model.tensors import END, Outcomes, flushed_to_zero
from mdp_engine.support import arrays
from mdp_engine.support.arrays import Flags, Indices, Numbers, accurate_sums
from mdp_engine.support.errors import Position
from mdp_engine.support.limits import Limits

LARGEST_NUMBER = 1e300
"""Beyond this a reward is refused: sums of such numbers overflow."""
RELATIVE_ERROR = 10 * arrays.ROUNDOFF
"""Of an expected reward: 5 roundings in a probability, and 5 in reading, multiplying and summing rewards."""


@dataclass(eq=False, kw_only=True)
class Draft:
    """Rows of outcomes, in any order of states. A state that has no row is terminal."""

    states: Names
    actions: Sequence[str]
    state_of_row: Indices
    action_of_row: Indices
    start: Indices
    """(rows + 1,): where each row's outcomes begin."""
    successor: Indices
    """(outcomes,): the next state, which may repeat, or `END`."""
    probability: Numbers
    """(outcomes,): unchecked."""
    reward: Numbers | None = None
    """(outcomes,)"""
    row_reward: Numbers | None = None
    """(rows,): in place of `reward`, where all of a row's outcomes pay the same."""
    state_reward: Numbers | None = None
    row_start: Indices | None = None
    """(states + 1,): only where the rows are already as `Tensors` keeps them, and none ends the episode."""
    locate: Callable[[int], Position | None] | None = None
    slack: Slack | None = None

    @staticmethod
    def of(model: Model, outcomes: Outcomes | None = None) -> "Draft":
        """A model's rows, with its transitions or else these outcomes, and with no rewards."""
        own = outcomes or model
        return Draft(
            states=model.states,
            actions=model.actions,
            state_of_row=model.state_of_row,
            action_of_row=model.action_of_row,
            start=outcomes.start if outcomes else model.transition_start,
            successor=own.successor,
            probability=own.probability,
        )

    def describe(self, row: int, outcome: int) -> tuple[str, Position | None]:
        state, action = self.states[self.state_of_row[row]], self.actions[self.action_of_row[row]]
        return f"state '{state}', action '{action}'", self.locate(outcome) if self.locate else None


def build(
    draft: Draft, *, normalize: bool, limits: Limits, notes: Sequence[str] = (), **fields: Any
) -> Model:
    """Check and pack a draft, whose arrays become the model's. `fields` are further fields of `Model`."""
    limits.check("states", len(draft.states))
    limits.check("transitions", len(draft.successor))
    if draft.row_start is None:
        checked = check_probabilities(
            draft.probability, draft.start, draft.describe, normalize=normalize, slack=draft.slack
        )
        draft, notes = replace(draft, probability=checked.probability), (*notes, *checked.notes)
        rows = _in_state_order(_with_terminal_rows(_without_impossible(draft)))
        row_start = arrays.starts_from(np.bincount(rows.state_of_row, minlength=len(rows.states)))
        transition_start, successor, probability = merged(*_continuing_outcomes(rows), len(rows.states))
        may_end = _may_end(rows)
    else:
        rows, row_start, may_end = draft, draft.row_start, np.zeros(len(draft.state_of_row), bool)
        transition_start, successor, probability = draft.start, draft.successor, draft.probability
    reward, reward_error = expected_rewards(rows)
    pays_by_row = rows.reward is None and rows.state_reward is None and not np.count_nonzero(may_end)
    # Outcomes are kept where merging changed them, since a trace follows the order that a file lists.
    tensors_suffice = pays_by_row and (successor is rows.successor or rows.row_reward is not None)
    kept = None if tensors_suffice else replace(rows, locate=None, slack=None)  # Without the file's text.
    return Model(
        row_start=row_start,
        transition_start=transition_start,
        successor=successor.astype(arrays.index_type(len(rows.states)), copy=False),
        probability=probability,
        reward=reward,
        may_end=may_end,
        probability_error=RELATIVE_ERROR,
        reward_error=reward_error,
        states=rows.states,
        actions=rows.actions,
        action_of_row=rows.action_of_row.astype(np.int32, copy=False),
        notes=tuple(notes),
        make_outcomes=partial(outcomes_in, kept) if kept else None,
        **fields,
    )


def _kept_starts(kept: Flags, start: Indices) -> Indices:
    """Where each run begins once only the kept elements remain."""
    return arrays.starts_from(kept)[start]


def _without_impossible(draft: Draft) -> Draft:
    if (kept := draft.probability > 0).all():
        return draft
    return _with_outcomes(draft, _kept_starts(kept, draft.start), kept)


def _with_outcomes(draft: Draft, start: Indices, chosen: Indices | Flags) -> Draft:
    successor, probability = draft.successor[chosen], draft.probability[chosen]
    reward = _chosen(draft.reward, chosen)
    return replace(draft, start=start, successor=successor, probability=probability, reward=reward)


def _chosen(numbers: Numbers | None, chosen: Indices | Flags) -> Numbers | None:
    return None if numbers is None else numbers[chosen]


def _with_terminal_rows(draft: Draft) -> Draft:
    terminal = np.flatnonzero(np.bincount(draft.state_of_row, minlength=len(draft.states)) == 0)
    if not len(terminal):
        return draft

    def extended(array: Numbers, filler: int) -> Numbers:
        return np.append(array, np.full(len(terminal), filler, array.dtype))

    return replace(
        draft,
        state_of_row=np.append(draft.state_of_row, terminal),
        action_of_row=extended(draft.action_of_row, NO_ACTION),
        start=arrays.starts_from(extended(np.diff(draft.start), 1)),
        successor=extended(draft.successor, END),
        probability=extended(draft.probability, 1),
        reward=None if draft.reward is None else extended(draft.reward, 0),
        row_reward=None if draft.row_reward is None else extended(draft.row_reward, 0),
    )


def _in_state_order(draft: Draft) -> Draft:
    if (draft.state_of_row[1:] >= draft.state_of_row[:-1]).all():
        return draft
    order = np.argsort(draft.state_of_row, kind="stable")
    return replace(
        _with_outcomes(draft, *arrays.pick_runs(draft.start, order)),
        state_of_row=draft.state_of_row[order],
        action_of_row=draft.action_of_row[order],
        row_reward=_chosen(draft.row_reward, order),
    )


def expected_rewards(rows: Draft) -> tuple[Numbers, float]:
    """Each row's, and their `reward_error`."""
    total = _zeros(rows, len(rows.state_of_row)) if rows.row_reward is None else rows.row_reward
    if rows.reward is None and rows.state_reward is None:
        return total + 0, 0.0  # A copy, with no negative zeros.
    magnitude = np.abs(total)
    if rows.reward is not None:
        for some, terms, start in arrays.blocks_of_runs(rows.start):
            total[some], magnitude[some] = _means(rows.reward[terms], rows.probability[terms], start)
    if rows.state_reward is not None:
        own = rows.state_reward[rows.state_of_row]
        total, magnitude = total + own, magnitude + np.abs(own)
    return flushed_to_zero(total, magnitude)


def _means(reward: Numbers, probability: Numbers, start: Indices) -> tuple[Numbers, Numbers]:
    """Each row's expected reward, and the sum of its terms' sizes."""
    terms = probability * reward
    magnitude = arrays.reduce_runs(np.add, np.abs(terms), start)
    least, most = (arrays.reduce_runs(extreme, reward, start) for extreme in (np.minimum, np.maximum))
    uniform = least == most
    total = np.where(uniform, least, accurate_sums(terms, start, magnitude))
    return total, np.where(uniform, np.abs(least), magnitude)


def _may_end(rows: Draft) -> Flags:
    ending = np.searchsorted(rows.start, np.flatnonzero(rows.successor == END), "right") - 1
    return arrays.flagged(ending, len(rows.state_of_row))


def _continuing_outcomes(rows: Draft) -> tuple[Indices, Indices, Numbers]:
    start = arrays.starts_from(np.diff(rows.start))
    if (goes_on := rows.successor != END).all():
        return start, rows.successor, rows.probability
    return _kept_starts(goes_on, start), rows.successor[goes_on], rows.probability[goes_on]


def merged(
    start: Indices, successor: Indices, probability: Numbers, states: int
) -> tuple[Indices, Indices, Numbers]:
    """Rows of transitions with those to the same next state added up, to within about one rounding."""
    if all(_ascend(own_start, successor[own]) for _, own, own_start in arrays.blocks_of_runs(start)):
        return start, successor, probability
    starts, successors, sums = np.zeros_like(start), np.empty_like(successor), np.empty_like(probability)
    for rows, own, own_start in arrays.blocks_of_runs(start):
        block = _merged_block(own_start, successor[own], probability[own], states)
        starts[rows.start : rows.stop + 1] = block[0] + starts[rows.start]
        filled = slice(starts[rows.start], starts[rows.stop])
        successors[filled], sums[filled] = block[1:]
    return starts, successors[: starts[-1]], sums[: starts[-1]]


def _ascend(start: Indices, successor: Indices) -> bool:
    rises = np.ones(len(successor) + 1, bool)
    rises[1:-1] = successor[1:] > successor[:-1]
    rises[start] = True
    return bool(rises.all())


def _merged_block(
    start: Indices, successor: Indices, probability: Numbers, states: int
) -> tuple[Indices, Indices, Numbers]:
    states = max(states, int(successor.max(initial=0)) + 1)  # A share leads to states beyond its own.
    keys = np.repeat(np.arange(len(start) - 1) * states, np.diff(start)) + successor
    order = np.argsort(keys, kind="stable")
    if (is_new := np.diff(keys.take(order), prepend=-1) > 0).all():
        return start, successor.take(order), probability.take(order)
    firsts, sums = summed_groups(probability, order, is_new)
    return _kept_starts(is_new, start), successor.take(firsts), sums


def summed_groups(probability: Numbers, order: Indices, is_new: Flags) -> tuple[Indices, Numbers]:
    """Each group's first element and its total, where `is_new` marks the groups' beginnings in `order`."""
    starts = np.flatnonzero(np.append(is_new, True))
    firsts, several = order.take(starts[:-1]), np.flatnonzero(np.diff(starts) > 1)
    packed, members = arrays.pick_runs(starts, several)
    sums = probability.take(firsts)
    sums[several] = accurate_sums(probability.take(order.take(members)), packed)
    return firsts, sums


def outcomes_in(rows: Draft) -> Outcomes:
    reward = rows.reward
    if reward is None:
        by_row = _zeros(rows, len(rows.state_of_row)) if rows.row_reward is None else rows.row_reward
        reward = np.repeat(by_row, np.diff(rows.start))
    own = _zeros(rows, len(rows.states)) if rows.state_reward is None else rows.state_reward
    return Outcomes(rows.start, rows.successor, rows.probability, reward, own)


def _zeros(rows: Draft, count: int) -> Numbers:
    return np.zeros(count, rows.probability.dtype)
