"""Banded Gauss-Seidel, for deep graphs: sweep a narrow band of states as it moves out from the goals.

A plain sweep leaves an error at every transition that leads away from the goals, so it takes about as many
sweeps as there are of those on a path. One pass of the band backs each state up once for each step of the
band's width. Only a run of such transitions that crosses the band leaves an error, and it stays in the cache.
"""

from collections.abc import Iterator
from math import inf, log2

import numpy as np

from mdp_engine.solvers.auto.best_first import Ranking
from mdp_engine.solvers.auto.renumbering import renumbered
from mdp_engine.solvers.backup import back_up, first_rows, sweep
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, Run
from mdp_engine.support.arrays import Indices, Numbers, pick_runs
from mdp_engine.support.threads import in_parallel

_SELDOM, _SAMPLED_STATES = 0.2, 1_000
"""Where more than this share of the moves lead away, a pair of passes gains less than an evaluation."""
_LAYERS_A_STEP, _LEAST_STATES_A_STEP = 2, 32
"""A slip crosses up to two layers. In a narrower step, the loop's own overhead would show."""
_WIDEST_BAND = 16
"""A pair of passes then gains the 30 bits that a proof needs, on a grid that slips one time in five."""
_UPDATES_A_LEG = 150_000
"""The two threads meet after each leg, about a millisecond, so that waking them costs little."""
_SWEEPS_WORTH_WAITING, _LAYERS_FOR_ONE_MORE = 45, 40
"""So many sweeps on each core take as long as policy iteration would, and more in a deeper graph."""


def suits_a_band(problem: Problem, ranking: Ranking) -> bool:
    """Whether the best rows seldom lead away from the goals.

    With no discount it always does, as rough values may give a policy that takes astronomically long to end.
    """
    if problem.discount == 1:
        return True
    sample, policy = ranking.order[:: problem.state_count // _SAMPLED_STATES + 1].copy(), first_rows(problem)
    back_up(problem, sample, ranking.values, problem.zeros(), policy)
    start, moves = pick_runs(problem.transition_start, policy[sample])
    rank = np.empty_like(ranking.order)
    rank[ranking.order] = problem.states
    is_away = rank[problem.successor[moves]] > np.repeat(rank[sample], np.diff(start))
    return bool(problem.probability[moves][is_away].sum() < _SELDOM * len(sample))


def banded_gauss_seidel(run: Run, ranking: Ranking, start: Numbers) -> Iterator[Iterate]:
    """Pairs of passes, from values that are too low, for as long as they gain digits quickly.

    The values are left in `start`.
    """
    order = ranking.order
    problem, cuts = renumbered(run.problem, order), _steps(ranking.layer_ends, len(order))
    values, policy = start[order], first_rows(problem)
    is_certain = problem.transition_count <= problem.row_count
    band, previous = 2 if is_certain else _WIDEST_BAND, inf
    patience = _SWEEPS_WORTH_WAITING + len(ranking.layer_ends) // _LAYERS_FOR_ONE_MORE
    while True:
        values = _two_passes(problem, cuts, band, values, policy)
        change = float(sweep(problem, values, start, policy).largest)
        start[order] = values if change < inf else 0
        if not change < inf:
            return
        yield Iterate(start, change)
        if change <= (rounding_error := 10 * float(problem.rounding_error(values))):
            return
        bits_gained = log2(previous / change)
        bits_left = log2(1 + change / max(run.residual, rounding_error, 1e-300))
        if patience < 0 or (band == _WIDEST_BAND and band * bits_left > patience * bits_gained):
            return
        is_too_narrow, previous, patience = bits_gained < band / 3, change, patience - band
        band = _WIDEST_BAND if is_too_narrow else int(min(bits_left / 1.5 + 3, _WIDEST_BAND))


def _steps(layer_ends: Indices, count: int) -> Indices:
    """Where the band's front stands after each step."""
    cuts = layer_ends[::_LAYERS_A_STEP]
    return np.append(cuts[np.diff(cuts // _LEAST_STATES_A_STEP, prepend=0) > 0], count)


def _two_passes(problem: Problem, cuts: Indices, band: int, values: Numbers, policy: Indices) -> Numbers:
    """The second follows the first on another core, with values of its own, so timing cannot matter."""
    firsts, stops = np.append(np.zeros(band, int), cuts[:-1]), np.append(cuts, np.full(band - 1, cuts[-1]))
    updates = np.cumsum(stops - firsts)
    legs = np.split(np.arange(len(stops)), np.flatnonzero(np.diff(updates // _UPDATES_A_LEG)) + 1)
    behind, other_policy = values.copy(), policy.copy()

    def advance(work: tuple[Indices, Numbers, Indices]) -> None:
        steps, own, rows = work
        back_up(problem, problem.states, own, own, rows, spans=np.column_stack([firsts[steps], stops[steps]]))

    followed = handed = 0
    for leg in legs:
        # The second pass stays a step short of where the first has finished.
        reach = max(int(leg[0]) - band - 1, followed)
        in_parallel(advance, [(leg, values, policy), (np.arange(followed, reach), behind, other_policy)])
        finished = firsts[leg[-1] + 1] if leg[-1] + 1 < len(firsts) else len(values)
        behind[handed:finished] = values[handed:finished]
        followed, handed = reach, finished
    advance((np.arange(followed, len(stops)), behind, other_policy))
    return behind
