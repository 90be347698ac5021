"""Carry values outwards from the goals, for models in which they have a long way to travel.

A plain sweep leaves an error at every step back that a player may slip, so it takes about as many
sweeps as there are slips on the longest way. A wave instead sweeps a narrow band of states again and
again as the band moves outwards. Only a run of slips that crosses the whole band leaves an error, and
the band stays in the cache.
"""

from collections.abc import Iterator
from math import inf, log2
from typing import Any

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers, unsigned
from mdp_engine.model.kernels import Kernel
from mdp_engine.model.threads import in_parallel
from mdp_engine.solvers.backup import back_up, best_row, new_policy, sweep
from mdp_engine.solvers.problem import Problem, Rows
from mdp_engine.solvers.renumbering import renumbered
from mdp_engine.solvers.run import Iterate, Run

_LAYERS_A_STEP = 2
_LEAST_STATES_A_STEP = 32
_WIDEST_BAND = 16
_UPDATES_A_LEG = 150_000
_MOST_WAITING = 64


def goal_states(problem: Problem) -> Indices:
    """Where value comes from: the ways out, or else a few rewards that stand above all the rest."""
    if problem.stops.any():
        return problem.states_with(problem.stops)
    usual = np.quantile(problem.reward[:: problem.row_count // 1000 + 1], [0.6, 0.97])
    return problem.states_with(problem.reward > usual[1]) if usual[0] == usual[1] else problem.states[:0]


def waves(run: Run, goals: Indices) -> Iterator[Iterate]:
    """Pairs of waves, for as long as each gains digits quickly."""
    order, layer_ends, rough = _best_first(run.problem, goals)
    if not np.isfinite(rough).all():
        return
    problem, cuts = renumbered(run.problem, order), _steps(layer_ends, len(order))
    # A value that starts too high attracts its neighbours and sinks only by a step's cost a sweep.
    values = np.full(len(order), 2 * rough.min() - rough.max())
    lifted, policy = np.empty_like(values), new_policy(problem)
    is_certain = problem.transition_count <= problem.row_count
    band, previous = 2 if is_certain else _WIDEST_BAND, inf
    while True:
        values = _two_waves(problem, cuts, band, values, policy)
        change = float(sweep(problem, values, rough, policy).largest)
        if not change < inf:
            return
        lifted[order] = values
        yield Iterate(lifted, change)
        if change > previous / 2 ** (band / 3):
            return
        band, previous = (
            int(min(log2(1 + change / max(run.residual, 1e-300)) / 1.5 + 2, _WIDEST_BAND)),
            change,
        )


def _steps(layer_ends: Indices, count: int) -> Indices:
    """Where the band's front stands after each step."""
    cuts = layer_ends[::_LAYERS_A_STEP]
    return np.append(cuts[np.diff(cuts // _LEAST_STATES_A_STEP, prepend=0) > 0], count)


def _two_waves(problem: Problem, cuts: Indices, band: int, values: Numbers, policy: Indices) -> Numbers:
    """One follows the other on a second core. Each has values of its own, so timing cannot matter."""
    firsts, stops = np.append(np.zeros(band, int), cuts[:-1]), np.append(cuts, np.full(band - 1, cuts[-1]))
    updates = np.cumsum(stops - firsts)
    legs = np.split(np.arange(len(stops)), np.flatnonzero(np.diff(updates // _UPDATES_A_LEG)) + 1)
    behind, other_policy = values.copy(), policy.copy()

    def advance(wave: tuple[Indices, Numbers, Indices]) -> None:
        steps, own, rows = wave
        back_up(problem, problem.states, own, own, rows, spans=np.column_stack([firsts[steps], stops[steps]]))

    followed = handed = 0
    for leg in legs:
        # The second wave stays a step short of where the first has finished.
        reach = max(int(leg[0]) - band - 1, followed)
        in_parallel(advance, [(leg, values, policy), (np.arange(followed, reach), behind, other_policy)])
        finished = firsts[leg[-1] + 1] if leg[-1] + 1 < len(firsts) else len(values)
        behind[handed:finished] = values[handed:finished]
        followed, handed = reach, finished
    advance((np.arange(followed, len(stops)), behind, other_policy))
    return behind


def _best_first(problem: Problem, goals: Indices) -> tuple[Indices, Indices, Numbers]:
    """The states in layers of falling value, as Dijkstra's search would take them, and rough values."""
    values, policy = np.full(problem.state_count, np.nan), new_policy(problem)
    goals = goals.astype(np.int32)
    back_up(problem, goals, values, values, policy, settle=True)
    goals = goals[np.argsort(-values[goals], kind="stable")]
    order, ends = (
        np.empty(problem.state_count, np.int32),
        np.empty(problem.state_count + len(goals) + 1, np.int32),
    )
    stamp = np.zeros(problem.state_count, np.int32)
    spread = _spread.sized(2 * problem.size)
    layers = spread(
        problem.rows, *problem.predecessors.arrays, unsigned(goals), values, stamp, unsigned(order), ends
    )
    del vars(problem)["predecessors"]  # Make room for the renumbered copy.
    unreached = np.flatnonzero(stamp == 0).astype(np.int32)
    order[ends[layers - 1] :] = unreached
    back_up(problem, unreached, values, values, policy, settle=True)
    return order, ends[:layers], values


@Kernel
def _spread(
    rows: Rows, edge_start: Any, predecessor: Any, goals: Any, values: Any, stamp: Any, order: Any, ends: Any
) -> int:
    """A layer takes the waiting states that are within one typical step of the best.

    `stamp` is 0 for a state not yet met, -1 once it is placed, and otherwise the layer that last valued it.
    """
    waiting, no_q = np.empty(len(values), np.uint32), np.empty(0)
    waiters = placed = layers = next_goal = 0
    step, top = 0.0, -inf
    while waiters or next_goal < len(goals):
        if next_goal < len(goals):
            top = max(top, values[goals[next_goal]])
        threshold, first, kept, top = top - step, placed, 0, -inf
        for state in waiting[:waiters]:
            if values[state] < threshold:
                waiting[kept], top = state, max(top, values[state])
                kept += 1
            elif stamp[state] > 0:
                order[placed], stamp[state] = state, -1
                placed += 1
        while next_goal < len(goals) and not values[goals[next_goal]] < threshold:
            if stamp[goals[next_goal]] == 0:
                order[placed], stamp[goals[next_goal]] = goals[next_goal], -1
                placed += 1
            next_goal += 1
        if placed > first:
            ends[layers] = placed
            layers += 1
        waiters, fall = kept, 0.0
        for successor in order[first:placed]:
            for state in predecessor[edge_start[successor] : edge_start[successor + 1]]:
                if 0 <= stamp[state] < layers:
                    values[state] = best_row(rows, state, values, True, no_q)[1]
                    top = max(top, values[state])
                    if stamp[state] == 0:
                        waiting[waiters] = state
                        waiters += 1
                        fall += abs(values[successor] - values[state])
                    stamp[state] = layers
        if (placed - first) * _MOST_WAITING < kept:
            step = max(2 * step, (top - values[waiting[kept // 2]]) / 8)
        elif waiters > kept:
            step = fall / (waiters - kept)
    return layers
