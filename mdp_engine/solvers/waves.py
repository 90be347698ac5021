"""Carry values outwards from the goals, for models in which they have a long way to travel.

A plain sweep leaves an error at every step back that a player may slip, so it takes about as many
sweeps as there are slips on the longest way. A wave instead sweeps a narrow band of states again and
again as the band moves outwards. Only a run of slips that crosses the whole band leaves an error, and
the band stays in the cache.
"""

from collections.abc import Iterator
from math import inf, log, log2

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.model.threads import in_parallel
from mdp_engine.solvers.backup import back_up, new_policy, sweep
from mdp_engine.solvers.best_first import Ranking
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.renumbering import renumbered
from mdp_engine.solvers.run import Iterate, Run

_LAYERS_A_STEP = 2
_LEAST_STATES_A_STEP = 32
_WIDEST_BAND = 16
_UPDATES_A_LEG = 150_000
_SWEEPS_WORTH_WAITING = 100
"""Each core's share of the sweeps that take as long as finishing by policy iteration would."""


def waves(run: Run, ranking: Ranking, start: Numbers) -> Iterator[Iterate]:
    """Pairs of waves from values that are too low, for as long as they gain digits quickly."""
    order, aim = ranking.order, max(run.residual, 1e-14 * float(np.abs(ranking.values).max()), 1e-300)
    problem, cuts = renumbered(run.problem, order), _steps(ranking.layer_ends, len(order))
    values, policy = start[order], new_policy(problem)
    is_certain = problem.transition_count <= problem.row_count
    band, previous, patience = 2 if is_certain else _WIDEST_BAND, inf, _SWEEPS_WORTH_WAITING
    while True:
        values = _two_waves(problem, cuts, band, values, policy)
        change = float(sweep(problem, values, start, policy).largest)
        if not change < inf:
            return
        start[order] = values
        yield Iterate(start, change)
        if change == 0 or band * log(2 + change / aim) > patience * log(previous / change):
            return
        patience -= band
        band, previous = int(min(log2(1 + change / aim) / 1.5 + 2, _WIDEST_BAND)), change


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
