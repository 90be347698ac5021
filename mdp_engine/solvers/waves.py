"""Carry values outwards from the goals, for models in which they have a long way to travel.

A plain sweep moves a value across the whole model but leaves an error at every step back that a player
may slip, so it takes about as many sweeps as there are slips on the longest way. A wave instead sweeps
a narrow band of states again and again as the band moves outwards. Only a run of slips that
crosses the whole band leaves an error, and the band stays in the cache.
"""

from collections.abc import Iterator

import numpy as np

from mdp_engine.model.arrays import Indices
from mdp_engine.solvers.backup import back_up, new_policy, sweep
from mdp_engine.solvers.graph import Flood
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate

_PROBED_STATES = 2_000
_DEEP = 12
_MOST_LAYERS = 4_000
_BAND = 8


def distance_from_goals(problem: Problem) -> Flood | None:
    """From the ways out or else the best rewards; None where every state is a few steps from the rest."""
    probes = (np.array([problem.state_count * third // 3]) for third in (1, 2))
    if all(problem.graph.flood(probe, _PROBED_STATES).depth < _DEEP for probe in probes):
        return None
    if problem.stops.any():
        flood = problem.way_out
    else:
        flood = problem.graph.reversed().flood(problem.states_with(problem.reward == problem.reward.max()))
    return flood if flood.depth >= _DEEP else None


def nearest_first(flood: Flood) -> Indices:
    return np.concatenate([flood.order, np.flatnonzero(~flood.reached).astype(np.int32)])


def waves(problem: Problem, flood: Flood) -> Iterator[Iterate]:
    """The first wave goes by distance and the others by value, as good actions lead to better states."""
    order = nearest_first(flood)
    layers = np.flatnonzero(np.diff(flood.distance[order])) + 1
    cuts = [0] * _BAND + layers[:: len(layers) // _MOST_LAYERS + 1].tolist() + [len(order)] * _BAND
    values, updated, policy = np.full(len(order), np.nan), problem.zeros(), new_policy(problem)
    while True:
        for first, stop in zip(cuts, cuts[_BAND:], strict=False):
            back_up(problem, order[first:stop], values, values, policy, settle=True)
        if not np.isfinite(values).all():
            return
        yield Iterate(values, sweep(problem, values, updated, policy).largest)
        order = np.argsort(-values).astype(np.int32)
