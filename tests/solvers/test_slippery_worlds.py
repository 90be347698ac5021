"""Grids on which nearly best policies take astronomically long to end or to mix, against linear programs."""

import json
from fractions import Fraction
from math import inf
from random import Random

import numpy as np
import pytest
from oracles import brute_force, rare_moves
from scipy.optimize import linprog
from scipy.sparse import csr_array, hstack

import mdp_engine
from mdp_engine.solvers import Problem, Request
from mdp_engine.solvers.criteria.two_sided import two_sided_proofs
from mdp_engine.solvers.criteria.undiscounted import Reduced
from mdp_engine.solvers.criteria.value_range import within_range

CLOSELY = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def rises(model):
    """The matrix that takes values to each row's P V - V(s)."""
    shape, rows = (model.row_count, model.state_count), np.arange(model.row_count)
    moves = csr_array((model.probability, model.successor, model.transition_start), shape, copy=True)
    return moves - csr_array((np.ones(len(rows)), (rows, model.state_of_row)), shape)


def two_prizes(seed, side):
    random, cells = Random(seed), ["."] * side**2
    for symbol, place in zip("AAC", random.sample(range(side**2), 3), strict=True):
        cells[place] = symbol
    lines = "".join(" ".join(cells[first : first + side]) + "\n" for first in range(0, side**2, side))
    legend = {"A": {"reward": 1}, "C": {"reward": -1}}
    return {"kind": "grid", "criterion": "average", "slip": 0.2, "legend": legend, "map": lines}


@pytest.mark.parametrize("seed", range(9))
def test_two_equal_prizes_give_the_least_gain_that_some_bias_supports(seed):
    solution = mdp_engine.solve(two_prizes(seed, 24))
    model = solution.model
    matrix = hstack([rises(model), -np.ones((model.row_count, 1))])
    found = linprog([0] * model.state_count + [1], matrix, -model.reward, bounds=(-50, 50), options=CLOSELY)
    assert solution.converged
    assert solution.gain == pytest.approx(found.fun, abs=solution.error_bound + 1e-8)
    best = np.maximum.reduceat(model.reward + rises(model) @ solution.bias, model.row_start[:-1])
    assert best == pytest.approx(solution.gain, abs=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_large_frozen_lake_has_the_least_values_that_no_backup_raises(seed):
    lakes = pytest.importorskip("gymnasium.envs.toy_text.frozen_lake")
    model = mdp_engine.from_gymnasium(lakes.FrozenLakeEnv(desc=lakes.generate_random_map(32, 0.9, seed=seed)))
    solution = mdp_engine.solve(model)
    found = linprog(np.ones(model.state_count), rises(model), -model.reward, bounds=(0, 1), options=CLOSELY)
    assert solution.converged
    assert solution.values == pytest.approx(found.x, abs=2e-6)


def problem_of(world, **options):
    return Problem.of(mdp_engine.load(json.loads(brute_force.as_yaml(world)), **options).model)


def test_every_proof_from_two_sides_is_true():
    proofs = 0
    for seed in range(40):
        world = rare_moves.corridor(Random(seed), 8, ending=0.3, rewards=(0, 0))
        world = [[[(p, to, seed % 3 - p if to is None else 0) for p, to, _ in a] for a in s] for s in world]
        reduced, truths = Reduced(problem_of(world)), rare_moves.patient_values(world)
        for values, certificate in two_sided_proofs(reduced.problem, Request()):
            if certificate.bound < inf:
                proofs += 1
                pairs = zip(reduced.lift_values(values), truths, strict=True)
                assert max(abs(Fraction(value) - truth) for value, truth in pairs) <= certificate.bound, seed
    assert proofs >= 40


@pytest.mark.parametrize("discount", [Fraction(1, 2), Fraction(999, 1000), 1 - rare_moves.LEAK])
def test_the_range_of_the_rewards_holds_every_policys_values(discount):
    for seed in range(60):
        world = brute_force.random_world(Random(seed))
        problem = problem_of(world, discount=float(discount))
        for policy in brute_force.policies(world):
            values = np.array(brute_force.discounted_values(world, policy, discount), float)
            assert within_range(problem, values) == pytest.approx(values, rel=1e-12), seed


def test_wild_values_are_brought_into_the_range_of_the_rewards():
    """A reward of 3 is collected four times at most, on average, and one of -1 once."""
    world = [[[(Fraction(3, 4), 1, 3), (Fraction(1, 4), None, 3)]], [[(1, None, -1)], [(1, 0, 0)]]]
    assert within_range(problem_of(world), np.array([1e47, -1e47])) == pytest.approx([12, -1])
