"""What a traced run reports as it goes. Numbers are as the user reads them: costs are not negated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from mdp_engine.model.arrays import ROUNDOFF, Flags, Indices, Number, Numbers
from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.solvers.backup import row_value
from mdp_engine.solvers.problem import Problem


class Term(NamedTuple):
    """One outcome: probability * (reward + discount * value)."""

    probability: Number
    reward: Number
    successor: int
    """A state, or `END`."""
    value: Number


class Working(NamedTuple):
    """One action's arithmetic: the state's reward plus the terms make `value`."""

    row: int
    terms: tuple[Term, ...]
    value: Number


@dataclass(frozen=True)
class Update:
    sweep: int
    state: int
    state_reward: Number
    old: Number
    new: Number
    best: Working
    actions: tuple[Working, ...]


@dataclass(frozen=True, eq=False)
class Sweep:
    sweep: int
    change: Number
    values: Numbers


@dataclass(frozen=True, eq=False)
class Round:
    """A policy was evaluated, and then improved. Policies are rows of the model."""

    sweep: int
    values: Numbers
    policy: Indices
    improved: Indices
    q: Numbers


Event: TypeAlias = Update | Sweep | Round


@dataclass(frozen=True, eq=False)
class Tracer:
    model: Model
    listener: Callable[[Event], None]
    watched: Flags
    """The states whose updates are reported."""

    def runs(self, order: Indices) -> Iterator[Indices]:
        """Cut an order so that each watched state stands alone."""
        places = np.flatnonzero(self.watched[order])
        yield from (run for run in np.split(order, np.union1d(places, places + 1)) if len(run))

    def update(
        self, problem: Problem, sweep: int, state: int, values: Numbers, old: Number, new: Number
    ) -> None:
        """Report a backup that has just turned `old` into `new`, reading the others in `values`."""
        stored, values[state] = values[state], old
        self.listener(explain(self.model, problem, sweep, state, values, new))
        values[state] = stored

    def sweep(self, sweep: int, change: Number, values: Numbers) -> None:
        self.listener(Sweep(sweep, change, as_written(self.model, values)))

    def round(self, sweep: int, values: Numbers, policy: Indices, improved: Indices, q: Numbers) -> None:
        self.listener(
            Round(sweep, as_written(self.model, values), policy, improved, as_written(self.model, q))
        )


def as_written(model: Model, values: Numbers) -> Numbers:
    """From maximised numbers back to rewards or costs, in a new array with no negative zeros."""
    return values + 0 if model.sense > 0 else 0 - values


def explain(model: Model, problem: Problem, sweep: int, state: int, values: Numbers, new: Number) -> Update:
    outcomes, sense = model.outcomes, model.sense

    def term(outcome: int) -> Term:
        successor = int(outcomes.successor[outcome])
        value = 0 if successor == END else sense * values[successor] + 0
        return Term(outcomes.probability[outcome], outcomes.reward[outcome], successor, value)

    def working(row: int) -> Working:
        terms = tuple(map(term, range(outcomes.start[row], outcomes.start[row + 1])))
        return Working(row, terms, sense * row_value(problem.rows, row, values, state, False) + 0)

    actions, new = tuple(map(working, model.rows_of(state))), sense * new + 0
    margin = 0 if model.exact else 16 * ROUNDOFF * max(abs(new), abs(values[state]))
    best = next((action for action in actions if abs(action.value - new) <= margin), actions[0])
    return Update(sweep, state, outcomes.state_reward[state], sense * values[state] + 0, new, best, actions)
