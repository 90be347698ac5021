"""The compiled world: all that any algorithm sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mdp_engine.model.layout import Layout
from mdp_engine.model.names import Names
from mdp_engine.model.tensors import END, Outcomes, Tensors
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers, pick_runs, reduce_runs, starts_from
from mdp_engine.support.errors import listing, refusal

NO_ACTION = -1
"""The action of a terminal state's row."""
PLAIN = "reward"
"""The name of a reward that was given none."""
Weights: TypeAlias = Mapping[str, Fraction]
"""What each named reward counts for."""


class Reward(NamedTuple):
    by_row: Numbers
    error: float | Numbers
    """As `Tensors.reward_error`."""


class Rewards(NamedTuple):
    """Named rewards. `model/rewards.py` makes the model of any weighting from them."""

    by_name: Mapping[str, Reward]
    outcomes_for: Callable[[Weights], Outcomes] | None = None
    """As `Model.make_outcomes`, for a weighting."""


class Start(NamedTuple):
    states: Indices
    probability: Numbers

    @staticmethod
    def evenly(states: Indices, exact: bool) -> "Start":
        return Start(states, np.full(len(states), Fraction(1, len(states)) if exact else 1 / len(states)))

    def spread(self, tensors: Tensors) -> Numbers:
        """Every state's chance, in the numbers of these tensors."""
        mass = np.zeros(tensors.state_count, tensors.reward.dtype)
        np.add.at(mass, self.states, self.probability)
        return mass

    def mean(self, by_state: Numbers) -> Number:
        """NaN for a gamble between inf and -inf."""
        with np.errstate(invalid="ignore"):
            mean: Number = (self.probability * by_state[self.states]).sum(keepdims=True).tolist()[0]
        return mean


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Tensors):
    """Tensors with names. Rewards stand as written: under `minimize` they are costs."""

    states: Names
    actions: Sequence[str]
    """Every distinct action name."""
    action_of_row: Indices
    """(rows,): an index into `actions`, or `NO_ACTION`."""
    name: str = "model"
    start: Start | None = None
    """Where episodes begin; None for any non-terminal state, uniformly."""
    notes: tuple[str, ...] = ()
    """What the user should hear about how the file was read."""
    make_outcomes: Callable[[], Outcomes] | None = None
    """Works out `outcomes` on first use; None where every outcome pays its row's reward."""
    make_outcomes_of: Callable[[Indices], Outcomes] | None = None
    """The same for some states alone, where that saves work."""
    make_layout: Callable[[], Layout | None] | None = None
    make_labels: Callable[[], Mapping[str, Flags]] | None = None
    make_arguments: Callable[[], Mapping[str, Numbers]] | None = None
    """Each argument's value in every one of `actions`, masked in those that have none of that name."""
    rewards: Rewards | None = None
    """None where the model has only the plain reward that it pays."""
    weights: Weights | None = None
    """The sum of `rewards` that it pays. None where there are several, and none has been chosen."""
    is_chance: bool = False
    """Whether its values are the chances of reaching some states."""

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.state_count:,} states, {self.transition_count:,} transitions>"

    def with_rewards(self, R: Any, *, layout: Literal["ass", "sas"] = "ass") -> "Model":
        """The model that pays `R` in place of its own rewards. The transitions are shared, and not checked.

        `R` has a reward for each state, for each (state, action), for each row or, in the `layout` of
        `from_arrays`, for each transition. It may also be a mapping from names to such rewards.
        """
        from mdp_engine.readers.new_rewards import paying  # Only now, since it stands above the model.

        return paying(self, R, layout)

    @cached_property
    def terminal(self) -> Flags:
        terminal: Flags = self.action_of_row[self.row_start[:-1]] == NO_ACTION
        return terminal

    @cached_property
    def decides(self) -> Flags:
        """The states in which the player picks the action: not terminal, and not an opponent's."""
        return ~self.terminal if self.opponent is None else ~(self.terminal | self.opponent)

    @cached_property
    def layout(self) -> Layout | None:
        return self.make_layout() if self.make_layout else None

    @cached_property
    def labels(self) -> Mapping[str, Flags]:
        """Names for sets of states."""
        return self.make_labels() if self.make_labels else {}

    def check_weighted(self) -> None:
        if self.rewards and self.weights is None:
            first, *_ = names = list(self.rewards.by_name)
            fix = f"say what counts with --optimize {first}, or a sum such as '{first} - 2 * {names[-1]}'"
            raise refusal(f"this world has several rewards: {listing(names)}", fix)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.make_outcomes() if self.make_outcomes else self._outcomes_paying_the_row()

    def outcomes_of(self, states: Indices) -> Outcomes:
        """With the rows of these states only, which are distinct and in order."""
        if len(states) == self.state_count:
            return self.outcomes
        if self.make_outcomes_of:
            return self.make_outcomes_of(states)
        every = self.outcomes
        start, own = pick_runs(every.start, pick_runs(self.row_start, states)[1])
        chosen = every.successor[own], every.probability[own], every.reward[own]
        return Outcomes(start, *chosen, every.state_reward[states])

    def initial_distribution(self, state: int | None = None) -> Start:
        """Where episodes begin: in `state`, as the world says, or else evenly in the non-terminal states."""
        if state is None and self.start:
            return self.start
        if not len(states := np.flatnonzero(~self.terminal) if state is None else np.array([state])):
            cause = "every state of this world is terminal, so there is nothing to play"
            raise refusal(cause, "add an action")
        return Start.evenly(states, self.exact)

    def has_rows_of(self, other: "Model") -> bool:
        """Whether each row is the same state and action in both."""
        return self is other or (
            np.array_equal(self.row_start, other.row_start)
            and np.array_equal(self.action_of_row, other.action_of_row)
            and list(self.actions) == list(other.actions)
            and (self.states is other.states or list(self.states) == list(other.states))
        )

    def find_rows(self, states: Indices, actions: Indices) -> Indices:
        """The row of each state and action, or -1 where the state does not offer it."""
        width = len(self.actions) + 1
        keys = self.state_of_row.astype(np.int64) * width + self.action_of_row
        order, wanted = np.argsort(keys, kind="stable"), states.astype(np.int64) * width + actions
        rows = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
        return np.where((self.state_of_row[rows] == states) & (self.action_of_row[rows] == actions), rows, -1)

    def action_names(self, rows: Indices) -> list[str]:
        """The name of each row's action, and "" for a terminal state's row."""
        names: list[str] = np.array([*self.actions, ""], object)[self.action_of_row[rows]].tolist()
        return names

    def action_name(self, row: int) -> str:
        action = self.action_of_row[row]
        return "" if action == NO_ACTION else self.actions[action]

    def _outcomes_paying_the_row(self) -> Outcomes:
        row_ends = self.transition_start[1:][self.may_end]
        leak = 1 - reduce_runs(np.add, self.probability, self.transition_start)[self.may_end]
        start = starts_from(np.diff(self.transition_start) + self.may_end)
        return Outcomes(
            start=start,
            successor=np.insert(self.successor, row_ends, END),
            probability=np.insert(self.probability, row_ends, leak),
            reward=np.repeat(np.where(self.action_of_row == NO_ACTION, 0, self.reward), np.diff(start)),
            state_reward=np.where(self.terminal, self.reward[self.row_start[:-1]], 0),
        )
