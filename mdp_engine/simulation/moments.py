"""The mean and the variance of a policy's return, without sampling (Sobel, 1982).

W(s) = E[(R(s) + r + discount * V(next) - V(s))^2] + discount^2 * E[W(next)]
"""

from dataclasses import replace
from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from mdp_engine import solvers
from mdp_engine.model.goal import Goal
from mdp_engine.model.model import Model, Start
from mdp_engine.model.policy import Policy
from mdp_engine.model.stages import by_successor, expectations, outcomes_to_play
from mdp_engine.model.tensors import Outcomes
from mdp_engine.support.arrays import Indices, Number, Numbers, owners, pick_runs, reduce_runs
from mdp_engine.support.limits import Limits

_TOLERANCE = 1e-9
_AT_REST = 1e-13
"""A relative change that is little more than rounding."""
_SHORT_HORIZON = 1_000
_OVERHEAD_OF_A_STAGE = 20_000
"""In transitions: what a stage costs on the smallest world."""


class Moments(NamedTuple):
    mean: Number
    """NaN where undetermined. Under `average`, the gain."""
    sd: float
    """NaN where the mean is not finite, and under `average`."""


def moments(model: Model, policy: Policy, start: Start, limits: Limits) -> Moments:
    """Of episodes that are never cut off. The policy holds an opponent's actions too."""
    # Nobody chooses any more, so costs need no change of sign.
    goal, outcomes, played = replace(model.goal, objective="maximize"), outcomes_to_play(model), model
    model = replace(model, opponent=None, goal=goal, make_outcomes=lambda: played.outcomes)
    values, variances = (
        _for_ever(model, outcomes, policy)
        if goal.horizon is None
        else _by_stages(model, outcomes, policy, limits)
    )
    with np.errstate(invalid="ignore"):
        mean = (start.probability * values[start.states]).sum()
    if variances is None or not abs(mean) < inf:
        return Moments(mean, nan)
    spread = variances[start.states] + (values[start.states] - mean) ** 2
    return Moments(mean + 0, sqrt(max(start.probability @ spread, 0)))


def _for_ever(model: Model, outcomes: Outcomes, policy: Policy) -> tuple[Numbers, Numbers | None]:
    """W is the policy's value where each row pays its squared temporal difference."""
    request = solvers.Request(tolerance=_TOLERANCE)
    answer = solvers.evaluate(model, policy, request)
    if model.goal.is_average:
        return answer.values, None
    finite = abs(answer.values.astype(float)) < inf
    values = np.where(finite, answer.values, 0)
    error = 2 * (min(answer.error_bound, _TOLERANCE) + model.rounding_error(values))
    squares = _Taken.of(model, outcomes, np.arange(model.row_count)).squared_differences(
        values, values, error
    )
    squares = squares * finite[model.state_of_row]
    squared = replace(model, reward=squares, reward_error=0.0, goal=Goal(model.discount**2))
    return answer.values, solvers.evaluate(squared, policy, request).values


def _by_stages(model: Model, outcomes: Outcomes, policy: Policy, limits: Limits) -> tuple[Numbers, Numbers]:
    """A stage is worked out only until the values and the variances have come to rest under its rule."""
    values = variances = np.zeros(model.state_count, model.reward.dtype)
    done, rule, taken, at_rest = 0, policy, _Taken.of(model, outcomes, policy.rows).merged(), False
    for steps_left, stage in solvers.numbered_stages(model, solvers.Request(), policy):
        if policy.at(steps_left) is not rule:
            taken, at_rest = _Taken.of(model, outcomes, (rule := policy.at(steps_left)).rows).merged(), False
        is_repeat = _are_alike(stage.values, values)
        if not (at_rest and is_repeat):
            check_stage(model, done, limits)
            squares = taken.squared_differences(stage.values, values, model.rounding_error(stage.values))
            # The solver skips the stages after its values have settled, but the variances may still grow.
            for _ in range(done, steps_left):
                before, by_row = variances, squares + model.discount**2 * taken.expected_next(variances)
                variances = reduce_runs(np.add, rule.chances * by_row, rule.start)
                if at_rest := is_repeat and _are_alike(variances, before):
                    break
        values, done = stage.values, steps_left
    return values, variances


def _are_alike(new: Numbers, old: Numbers) -> bool:
    return bool((abs(new - old) <= (0 if new.dtype == object else _AT_REST * abs(old))).all())


def check_stage(model: Model, steps_left: int, limits: Limits) -> None:
    """Refuse a long horizon whose stages have passed the limit on steps without settling."""
    size = len(model.successor) + _OVERHEAD_OF_A_STAGE
    if steps_left > _SHORT_HORIZON and steps_left * size > limits.steps:
        limits.check_forecast("steps", (model.goal.horizon or 0) * size, "shorten the horizon")


class _Taken(NamedTuple):
    """The outcomes of some rows."""

    outcomes: Outcomes
    row_count: int
    """Both are the whole model's."""
    start: Indices
    state: Indices
    successor: Indices
    probability: Numbers
    reward: Numbers
    """With R(s)."""
    discount: Number
    variance: Numbers | int = 0
    """By row: that of the rewards which `merged` has replaced by their means."""

    @staticmethod
    def of(model: Model, outcomes: Outcomes, rows: Indices) -> "_Taken":
        start, picked = pick_runs(outcomes.start, rows)
        state = model.state_of_row[rows][owners(start)]
        reward = outcomes.state_reward[state] + outcomes.reward[picked]
        return _Taken(
            outcomes,
            model.row_count,
            start,
            state,
            outcomes.successor[picked],
            outcomes.probability[picked],
            reward,
            model.discount,
        )

    def merged(self) -> "_Taken":
        """With neighbouring outcomes that differ only in their reward as one (the law of total variance)."""
        is_first = np.append(np.diff(self.successor, prepend=self.successor[:1]) != 0, True)
        is_first[self.start] = True
        if is_first.all():
            return self
        runs = np.flatnonzero(is_first)
        first, run, probability = runs[:-1], owners(runs), reduce_runs(np.add, self.probability, runs)
        # Measured from the first of its run, a reward that never varies has a variance of exactly 0.
        excess = self.reward - self.reward[first][run]
        mean = reduce_runs(np.add, self.probability * excess, runs) / np.where(probability, probability, 1)
        return self._replace(
            start=np.searchsorted(runs, self.start),
            state=self.state[first],
            successor=self.successor[first],
            probability=probability,
            reward=self.reward[first] + mean,
            variance=self._expected(np.square(excess - mean[run])),
        )

    def squared_differences(self, values: Numbers, next_values: Numbers, error: Number) -> Numbers:
        """Each row's mean. A temporal difference within `error` is rounding, which a loop would add up."""
        outcomes, worth = self.outcomes, self.discount * next_values
        means = expectations(outcomes, self.row_count, worth, outcomes.reward)

        def squared(difference: Numbers) -> Numbers:
            return np.square(np.where(abs(difference) > np.asarray(error), difference, 0))

        def variance(later: Numbers, own: slice, start: Indices) -> Numbers:
            mean = means[len(worth) + owners(start)]
            squares = squared(outcomes.reward[own] + means[outcomes.successor[own]] - mean)
            return reduce_runs(np.add, outcomes.probability[own] * (squares + later), start)

        squares = squared(self.reward + means[self.successor] - values[self.state])
        if outcomes.stages > 1:
            squares += by_successor(outcomes, self.row_count, np.zeros(len(worth)), variance)[self.successor]
        return self._expected(squares) + self.variance

    def expected_next(self, by_state: Numbers) -> Numbers:
        return self._expected(expectations(self.outcomes, self.row_count, by_state)[self.successor])

    def _expected(self, by_outcome: Numbers) -> Numbers:
        return reduce_runs(np.add, self.probability * by_outcome, self.start)
