"""Parts of a problem that are problems of their own."""

from dataclasses import replace

import numpy as np

from mdp_engine.solvers.problem import Problem
from mdp_engine.support.arrays import Indices, Numbers, pick_runs, reduce_runs


def subproblem(problem: Problem, states: Indices, values: Numbers) -> Problem:
    """Only these states, in this order. Leaving them ends the episode, and pays the value outside."""
    row_start, rows = pick_runs(problem.row_start, states)
    part = problem.with_rows(rows, row_start)
    number = np.full(problem.state_count, -1, np.int32)
    number[states] = np.arange(len(states))
    successor, start = number[part.successor], part.transition_start
    if not (leaves := successor < 0).any():
        return replace(part, successor=successor)
    paid = reduce_runs(np.add, np.where(leaves, part.probability * values[part.successor], 0), start)
    return replace(part, successor=successor, reward=part.reward + part.discount * paid).ending_at(leaves)
