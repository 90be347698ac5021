"""Middle-sized models of many strongly connected components, against a linear program."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import mdp_engine

ACTIONS = 3


def chain_of_rings(seed, paying_share):
    """Rings of 1 to 150 states. Each row may slip to an earlier ring, some of them rarely."""
    random = np.random.default_rng(seed)
    sizes = np.append(1, random.choice([1, 1, 2, 5, 30, 150], 60))
    ring = np.repeat(np.arange(len(sizes)), sizes * ACTIONS)
    first, size, rows = (np.cumsum(sizes) - sizes)[ring], sizes[ring], np.arange(len(ring))
    state = rows // ACTIONS
    moves = [first + (state - first + step) % size for step in (1, random.integers(-3, 3, len(rows)))]
    slip = random.choice([0.3, 0.002], len(sizes))[ring]
    targets = np.concatenate([*moves, random.integers(np.maximum(first, 1))])
    chances = np.concatenate([0.6 * (1 - slip), 0.4 * (1 - slip), slip])
    transitions = sparse.csr_array((chances, (np.tile(rows, 3), targets)))
    pays = ring >= max(1, (1 - paying_share) * len(sizes))
    return transitions, random.normal(size=len(rows)) * pays, state


@pytest.mark.parametrize("paying_share", [1, 0.3])
@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("seed", range(3))
def test_the_values_are_the_least_that_no_backup_raises(seed, discount, paying_share):
    transitions, rewards, state = chain_of_rings(seed, paying_share)
    own = sparse.csr_array((np.ones(len(state)), (np.arange(len(state)), state)))
    bounds = [(0, 0)] + [(None, None)] * state[-1]
    least = linprog(np.ones(len(bounds)), discount * transitions - own, -rewards, bounds=bounds).x
    model = mdp_engine.from_arrays(transitions, rewards, discount=discount, state_of_row=state)
    solution = mdp_engine.solve(model)
    assert solution.converged
    assert solution.values == pytest.approx(least, rel=1e-7, abs=1e-5)
