"""The certificate's weights, found component by component as the values are."""

from math import inf

import numpy as np

from mdp_engine.solvers.backup import row_value
from mdp_engine.solvers.graph.components import Components
from mdp_engine.solvers.methods.topological import TopologicalSolver
from mdp_engine.solvers.problem import Problem, Rows
from mdp_engine.support.arrays import Indices, Numbers, unsigned
from mdp_engine.support.kernels import Kernel

_LARGEST_SCALE = 8
"""The certificate may scale the weights by up to this before a row that is not tied fails."""


def topological_weights(
    problem: Problem, components: Components, values: Numbers, tie: float, reach: float
) -> Numbers | None:
    """The largest expected sum of errors from each state, or None if a component converges too slowly.

    A state on no cycle is taken to be right up to rounding and ties, so it takes one backup. On a cycle a
    step costs the largest residual, less what its row loses; rows that lose over `reach` are left out.
    """
    rounding = 4 * float(problem.rounding_error(values)) + float(np.max(problem.reward_error)) + 1e-290
    least, cycles = rounding + tie, components.cycles
    cost, order = np.full(problem.row_count, least), unsigned(components.order)
    work = 2 * problem.size * components.on_cycles // problem.state_count
    unit = _price_cycles.sized(work)(problem.rows, order, cycles, values, least, reach, cost)
    if not unit < inf:
        return None
    if problem.discount == 1:
        cost[problem.self_loops] = -inf
    cost[problem.idle] = 0
    weights = problem.zeros()
    solver = TopologicalSolver(problem.on_the_same_graph(reward=cost), components, weights)
    if solver.advance(0, unit)[0] < len(cycles):
        return None
    weights += least
    return weights


@Kernel
def _price_cycles(
    rows: Rows, order: Indices, cycles: Indices, values: Numbers, least: float, reach: float, cost: Numbers
) -> float:
    """Set the cost of the rows of states on cycles. A tied one costs twice the unit that is returned."""
    residual = 0.0
    for cycle in range(len(cycles)):
        for state in order[cycles[cycle, 0] : cycles[cycle, 1]]:
            best = -inf
            for row in range(rows.row_start[state], rows.row_start[state + 1]):
                cost[row] = row_value(rows, row, values, state, False) - values[state]
                best = max(best, cost[row])
            residual = max(residual, abs(best))
    unit = residual + least
    for cycle in range(len(cycles)):
        for state in order[cycles[cycle, 0] : cycles[cycle, 1]]:
            for row in range(rows.row_start[state], rows.row_start[state + 1]):
                loss = max(-cost[row] - unit, 0.0)
                cost[row] = -inf if loss > reach else 2 * unit - loss / _LARGEST_SCALE
    return unit
