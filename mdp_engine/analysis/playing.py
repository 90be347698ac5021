"""Episodes under a policy. A return is the discounted sum of R(s) and each outcome's own reward."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.model.arrays import Flags, Indices, Numbers
from mdp_engine.model.dynamics import Dynamics, draw_outcome, draw_start
from mdp_engine.model.kernels import Kernel
from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.solvers.backup import greedy
from mdp_engine.solvers.horizon import stages
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Run
from mdp_engine.solvers.solve import under_policy

ANY_ROW = -1
"""In a plan: pick evenly among the state's rows."""

_FIRST_BATCH, _LARGEST_BATCH = 1 << 11, 1 << 21
_USUAL_LIMIT, _LONGEST_LIMIT = 10_000, 1_000_000
_NEGLIGIBLE = 1e-9
_EPISODE, _STATE, _STEPS = range(3)


def plan_of(model: Model, choices: Flags) -> Indices:
    """A plan is (stages, states): the row to take after so many steps. Its last stage goes on for ever."""
    counts = np.add.reduceat(choices, model.row_start[:-1], dtype=np.int64)
    return np.where(counts > 1, ANY_ROW, Problem.of(model).first(choices)).astype(np.int64)[np.newaxis]


def plan_by_steps_left(model: Model, choices: Flags | None) -> Indices:
    """The best rows by steps left: for both sides or, given the player's, for the opponent."""
    problem, horizon = Problem.of(model), model.horizon or 0
    plan = np.repeat(
        plan_of(model, np.ones(model.row_count, bool) if choices is None else choices), max(horizon, 1), 0
    )
    free = np.ones(model.state_count, bool)
    if choices is not None:
        problem, free = under_policy(problem, choices), free & model.opponent
    for stage in stages(Run(problem, 0), horizon):
        rows = greedy(problem, stage.ahead) - problem.row_start[:-1] + model.row_start[:-1]
        plan[horizon - stage.steps_left, free] = rows[free]
    return plan


def planned_rows(model: Model, stage: Indices) -> Flags:
    rows: Flags = (stage == ANY_ROW)[model.state_of_row]
    rows[stage[stage != ANY_ROW]] = True
    return rows


def step_limit(model: Model, plan: Indices, starts: Indices) -> int:
    """Long enough to cut off nothing that matters, unless episodes may never end and have no discount."""
    if model.horizon is not None:
        return model.horizon
    if model.criterion == "average":
        return _USUAL_LIMIT
    rows = planned_rows(model, plan[0])
    problem = Problem.of(model)
    graph = problem.keeping(rows).graph
    can_end = graph.reversed().flood(problem.states_with(rows & model.may_end)).reached
    surely_ends = can_end[graph.flood(starts).reached].all()
    if (discount := float(model.discount)) == 1:
        return _LONGEST_LIMIT if surely_ends else _USUAL_LIMIT
    faded = ceil(log(_NEGLIGIBLE) / log(discount)) if discount else 1
    return min(max(faded, _USUAL_LIMIT if surely_ends else 1), _LONGEST_LIMIT)


class Episodes(NamedTuple):
    returns: Numbers
    steps: Indices
    """The actions taken in each."""
    cut_off: Flags


class Batch(NamedTuple):
    """Steps in the order played. A terminal state's reward is a step too."""

    episodes: Indices
    outcomes: Indices


@dataclass(frozen=True, eq=False)
class Player:
    model: Model
    dynamics: Dynamics
    plan: Indices
    limit: int

    def play(
        self,
        runs: int,
        random: np.random.Generator,
        listener: Callable[[Batch], None] | None,
        progress: Callable[[float], None],
    ) -> Episodes:
        episodes = Episodes(np.zeros(runs), np.zeros(runs, np.int64), np.zeros(runs, bool))
        for batch, done in self._batches(episodes, random, listener is not None):
            if listener:
                listener(batch)
            progress(done / runs)
        return episodes

    def _batches(
        self, episodes: Episodes, random: np.random.Generator, logged: bool
    ) -> Iterator[tuple[Batch, int]]:
        runs, horizon = len(episodes.returns), self.model.horizon
        goal = float(self.model.discount), self.limit, -1 if horizon is None else horizon
        place, weight, played = np.array([0, END, 0]), np.ones(1), 0
        while (done := int(place[_EPISODE])) < runs:
            # The steps so far foretell those to come, and so whether compiling will pay.
            to_come = max(played * (runs - done) // (done + 1), _FIRST_BATCH)
            size = min(to_come, _LARGEST_BATCH)
            batch = Batch(*np.empty((2, size if logged else 0), np.int64))
            count = _play.sized(8 * to_come)(
                self.dynamics, self.plan, *goal, random, size, place, weight, episodes, batch
            )
            played += count
            yield Batch(batch.episodes[:count], batch.outcomes[:count]), int(place[_EPISODE])


@Kernel
def _play(
    dynamics: Dynamics,
    plan: Any,
    discount: float,
    limit: int,
    horizon: int,
    random: Any,
    most: int,
    place: Any,
    kept_weight: Any,
    episodes: Episodes,
    batch: Batch,
) -> int:
    """Play up to `most` steps, from the `place` where the last call stopped."""
    episode, state, steps = place[_EPISODE], place[_STATE], place[_STEPS]
    weight, total, count = kept_weight[0], episodes.returns[episode], 0
    while count < most and episode < len(episodes.returns):
        if state == END:
            state, steps, weight, total = draw_start(dynamics, random.random()), 0, 1.0, 0.0
        if steps != horizon and (steps < limit or dynamics.terminal[state]):
            row = plan[min(steps, len(plan) - 1), state]
            if row == ANY_ROW:
                first = dynamics.row_start[state]
                row = first + int(random.random() * (dynamics.row_start[state + 1] - first))
            outcome = draw_outcome(dynamics, row, random.random())
            if len(batch.outcomes):
                batch.episodes[count], batch.outcomes[count] = episode, outcome
            total += weight * (dynamics.state_reward[state] + dynamics.reward[outcome])
            steps += 0 if dynamics.terminal[state] else 1
            state, weight, count = dynamics.successor[outcome], weight * discount, count + 1
            # Arithmetic on numbers near the smallest double is many times slower.
            weight = weight if weight > 1e-200 else 0.0
        else:
            episodes.cut_off[episode], state = steps != horizon, END
        if state == END:
            episodes.returns[episode], episodes.steps[episode] = total, steps
            episode += 1
    if state != END:
        episodes.returns[episode] = total
    place[_EPISODE], place[_STATE], place[_STEPS], kept_weight[0] = episode, state, steps, weight
    return count
