"""Extrapolated value iteration, on chains whose values have a closed form."""

import numpy as np
import pytest

from mdp_engine.solvers.auto.span_iteration import span_iteration
from mdp_engine.solvers.backup import Change


def iterated(matrix, rewards, discount, residual, horizon):
    """The values, whether they reached the residual, and how many sweeps that took."""
    changes = []

    def sweep(values, updated):
        updated[:] = rewards + discount * matrix @ values
        changes.append(Change((updated - values).min(), (updated - values).max()))
        return changes[-1]

    return *span_iteration(sweep, np.zeros(len(rewards)), residual, horizon), len(changes)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_sticky_chain_takes_a_few_sweeps_in_any_unit(unit):
    """Unaided, its changes would shrink by 0.99 * 0.95 a sweep, and so take 300 sweeps for eight digits."""
    rewards = np.arange(10.0)
    matrix = 0.95 * np.identity(10) + 0.005
    truth = rewards.mean() / 0.01 + (rewards - rewards.mean()) / (1 - 0.99 * 0.95)
    values, reached, sweeps = iterated(matrix, unit * rewards, 0.99, unit * 1e-8, horizon=99)
    assert reached
    assert sweeps < 15
    assert values / unit == pytest.approx(truth, abs=1e-6)


def test_episodes_of_two_lengths_are_found_together():
    staying = np.array([0.9, 0.99])
    values, reached, sweeps = iterated(np.diag(staying), np.ones(2), 1, 1e-8, horizon=0)
    assert reached
    assert sweeps < 40
    assert values == pytest.approx(1 / (1 - staying), abs=1e-6)


def test_a_chain_that_never_ends_is_given_up_with_its_totals_so_far():
    values, reached, sweeps = iterated(np.roll(np.identity(7), 1, 1), -np.ones(7), 1, 1e-8, horizon=0)
    assert not reached
    assert values.tolist() == [-sweeps] * 7
