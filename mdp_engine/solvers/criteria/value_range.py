"""The range in which the rewards alone place every optimal value."""

from math import inf

import numpy as np

from mdp_engine.solvers.problem import Problem
from mdp_engine.support.arrays import ROUNDOFF, Numbers, reduce_runs


def within_range(problem: Problem, values: Numbers) -> Numbers:
    """Finite values moved into that range, which can only bring them nearer the truth.

    A reward r on a row that ends the episode with chance p is collected 1 / p times at most, on average.
    So no value is above the largest r / p, or below the least. The discount counts as a chance of ending.
    """
    if problem.exact:
        return values
    is_over = problem.final & ~np.logical_or.reduceat(problem.reward != 0, problem.row_start[:-1])
    going_on = np.where(is_over[problem.successor], 0, problem.probability)
    ending = 1 - problem.discount * reduce_runs(np.add, going_on, problem.transition_start)
    rounding = problem.probability_error + ROUNDOFF * (np.diff(problem.transition_start) + 2)
    pays = problem.reward != 0
    with np.errstate(divide="ignore", over="ignore"):
        totals = problem.reward[pays] / np.maximum(ending - rounding, 0)[pays]
    clipped = np.clip(values, totals.min(initial=0), totals.max(initial=0))
    return np.where(abs(values) < inf, clipped, values)
