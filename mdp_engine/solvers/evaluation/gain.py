"""A policy's average reward: the gain and the bias of its chain (Puterman, 1994, section 8.2)."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from mdp_engine.solvers.evaluation.chains import chain_values, ordering_for
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.qualitative.end_components import EndComponents, end_components
from mdp_engine.support.arrays import Flags, Indices, Numbers, owners, pick_runs

_MIXING_STEPS = 64
"""Enough to find where a chain gathers, and cheap beside one linear solve."""

ChainSolver = Callable[[Numbers], Numbers]
"""From a reward for each state to a chain's values."""


def chain_solver(chain: Problem) -> ChainSolver:
    """For a chain that is discounted or sure to end. It takes several columns of rewards too."""
    ordering = ordering_for(chain, chain.zeros())

    def values_of(reward: Numbers) -> Numbers:
        if reward.ndim > 1:
            return np.column_stack([values_of(column) for column in reward.T])
        return chain_values(replace(chain, reward=reward.copy()), ordering=ordering)

    return values_of


class LongRun:
    """A chain with each recurrent class cut at a reference state. Rewards have a column for each kind.

    By the renewal-reward theorem, a class's gain is the expected reward of a round trip from there over the
    trip's expected length.
    """

    def __init__(self, chain: Problem, solver_for: Callable[[Problem], ChainSolver] = chain_solver) -> None:
        self._chain, self._solver_for = chain, solver_for
        classes = end_components(chain, ~chain.may_end)
        self._label, self._references = classes.label, _reference_states(chain, classes)
        self._solve = self._solver_up_to(chain.flags(self._references))
        self._start, moves = pick_runs(chain.transition_start, self._references)
        self._successor, self._chance = chain.successor[moves], chain.probability[moves, np.newaxis]
        self._steps = chain.zeros()[:, np.newaxis] + chain.discount

    def totals(self, rewards: Numbers) -> Numbers:
        """The expected sums, up to a reference state or the end."""
        rewards = rewards.copy()
        rewards[self._references] = 0
        return self._solve(rewards)

    def mean(self, rewards: Numbers) -> Numbers:
        """The gains. They are the same throughout a class, however badly rounded its round trips are."""
        if not len(self._references):
            return np.zeros_like(rewards)
        by_class = np.clip(self._round_trip(rewards) / self._length, rewards.min(axis=0), rewards.max(axis=0))
        gains: Numbers = by_class[self._label]
        if (is_transient := self._label < 0).any() and (len(by_class) > 1 or self._chain.may_end.any()):
            gains[is_transient] = 0
            return self._solve_transients(gains)
        return gains

    def deviation(self, rewards: Numbers) -> Numbers:
        """For rewards whose long-run mean is 0, the h = r + P h of which that is true as well."""
        relative = self.totals(rewards)
        return relative - self.mean(relative)

    def _solver_up_to(self, states: Flags) -> ChainSolver:
        chain = self._chain
        return self._solver_for(chain.ending_at(np.repeat(states, np.diff(chain.transition_start))))

    @cached_property
    def _solve_transients(self) -> ChainSolver:
        return self._solver_up_to(self._label >= 0)

    @cached_property
    def _length(self) -> Numbers:
        return self._round_trip(self._steps)

    def _round_trip(self, rewards: Numbers) -> Numbers:
        ahead = self._chance * self.totals(rewards)[self._successor]
        trips: Numbers = rewards[self._references] + np.add.reduceat(ahead, self._start[:-1])
        return trips


def gain_and_bias(problem: Problem, policy: Indices) -> tuple[Numbers, Numbers]:
    """Each state's gain g, and its bias h, whose long-run mean is 0: g = P g, and g + h = r + P h."""
    chain = problem.following(policy)
    long_run, rewards = LongRun(chain), chain.reward[:, np.newaxis]
    gain = long_run.mean(rewards)
    return gain[:, 0], long_run.deviation(rewards - gain)[:, 0]


def _reference_states(chain: Problem, classes: EndComponents) -> Indices:
    """An often visited state of each recurrent class, so that round trips are short, and accurate."""
    recurrent: Flags = classes.label >= 0
    mass, chance = recurrent.astype(float), chain.probability.astype(float)
    owner = owners(chain.transition_start)
    for _ in range(_MIXING_STEPS if classes.total < recurrent.sum() else 0):
        mass = (mass + np.bincount(chain.successor, mass[owner] * chance, chain.state_count)) / 2
    members = np.flatnonzero(recurrent)
    members = members[np.argsort(-mass[members], kind="stable")]
    return members[np.unique(classes.label[members], return_index=True)[1]]
