"""Worlds with moves of 1e-9 converge by default, and to the truth, whatever their size."""

import json
from fractions import Fraction
from math import inf, isnan
from random import Random

import pytest
from oracles import brute_force, rare_moves
from oracles.rare_moves import LEAK, RARE

import mdp_engine
from mdp_engine.solvers.criteria import restatements
from mdp_engine.solvers.evaluation import decimals


def table(world):
    return json.loads(brute_force.as_yaml(world))


def assert_proved(solution, found, truths):
    assert solution.converged, solution.failure
    for value, truth in zip(found.tolist(), truths, strict=True):
        allowed = min(solution.error_bound, max(1e-6, 1e-9 * abs(value)))
        assert value == truth or abs(Fraction(value) - truth) <= allowed + 1e-60


def best(world, what):
    earned = (brute_force.undiscounted_earnings(world, policy) for policy in brute_force.policies(world))
    by_state = [[getattr(one, what) for one in own] for own in zip(*earned, strict=True)]
    return [None if None in own else max(own) for own in by_state]


def totals(values):
    """A value near 1 / LEAK is the mark of a gain."""
    return [value if abs(value) < 10**150 else inf if value > 0 else -inf for value in values]


def test_many_small_worlds_side_by_side_have_the_gains_of_each():
    worlds = [rare_moves.small_world(Random(seed)) for seed in range(260)]
    solution = mdp_engine.solve(table(rare_moves.side_by_side(worlds)), criterion="average")
    assert solution.model.state_count > 600
    assert_proved(solution, solution.gain, [gain for world in worlds for gain in best(world, "gain")])


def test_many_small_worlds_side_by_side_have_the_totals_of_each():
    worlds = [rare_moves.small_world(Random(seed)) for seed in range(300)]
    worlds = [own for own in worlds if not any(best(own, "breaks_even")) and None not in best(own, "value")]
    solution = mdp_engine.solve(table(rare_moves.side_by_side(worlds)))
    assert solution.model.state_count > 600
    assert_proved(solution, solution.values, [value for world in worlds for value in best(world, "value")])


@pytest.mark.parametrize("seed", range(16))
def test_a_corridor_has_its_best_gain_and_a_policy_that_earns_it(seed, monkeypatch):
    monkeypatch.setattr(restatements, "_MOST_STATES", 0)
    world = rare_moves.corridor(Random(seed), 24, ending=0.02 * (seed % 4 == 0))
    solution = mdp_engine.solve(table(world), criterion="average")
    for policy in (None, solution.policy.tolist()):
        gains = [LEAK * value for value in rare_moves.patient_values(world, policy)]
        assert_proved(solution, solution.gain, gains)


@pytest.mark.parametrize("seed", range(16))
def test_a_corridor_has_its_best_total_and_a_policy_that_earns_it(seed, monkeypatch):
    monkeypatch.setattr(restatements, "_MOST_STATES", 0)
    world = rare_moves.corridor(Random(seed), 24, ending=0.05, rewards=(-100, -1))
    solution = mdp_engine.solve(table(world))
    for policy in (None, solution.policy.tolist()):
        assert_proved(solution, solution.values, totals(rare_moves.patient_values(world, policy)))


def wells(count, rewards):
    """A birth and death chain that slides to either end of each nine states, and its stationary weights."""
    up = [RARE if state % 9 < 4 else Fraction(1, 3) for state in range(count - 1)] + [0]
    down = [0] + [RARE if state % 9 > 4 else Fraction(1, 2) for state in range(1, count)]
    world, weights = [], [Fraction(1)]
    for state, paid in enumerate(rewards):
        moves = (up[state], state + 1), (down[state], state - 1), (1 - up[state] - down[state], state)
        world.append([[(chance, target, paid) for chance, target in moves if chance]])
    for state in range(1, count):
        weights.append(weights[-1] * up[state - 1] / down[state])
    return world, weights


def test_a_long_chain_of_wells_has_the_gain_of_its_product_form():
    random = Random(0)
    world, weights = wells(700, rewards := [random.randint(-9, 9) for _ in range(700)])
    solution = mdp_engine.solve(table(world), criterion="average")
    gain = sum(weight * paid for weight, paid in zip(weights, rewards, strict=True)) / sum(weights)
    assert_proved(solution, solution.gain, [gain] * 700)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_loop_that_is_paid_once_in_1e27_steps_does_not_break_even(sign):
    def climb(state, paid):
        return [[(RARE, min(state + 1, 3), paid), (1 - RARE, 0, paid)]]

    world = [climb(0, 0), climb(1, 0), climb(2, 0), [[(1, 4, 2 * sign)]], [[(1, 0, -sign)]]]
    assert mdp_engine.solve(table(world)).values.tolist() == [sign * inf] * 5


def test_a_solve_that_gives_up_keeps_its_gains_among_the_rewards_and_its_bound_true(monkeypatch):
    def refuse(*_):
        raise decimals.OutOfWork

    monkeypatch.setattr(decimals.Budget, "spend", refuse)
    monkeypatch.setattr(restatements, "_MOST_STATES", 0)
    world, weights = wells(27, rewards := [state % 5 - 2 for state in range(27)])
    solution = mdp_engine.solve(table(world), criterion="average")
    gain = sum(weight * paid for weight, paid in zip(weights, rewards, strict=True)) / sum(weights)
    assert not solution.converged
    assert not any(map(isnan, solution.gain))
    assert abs(solution.gain).max() <= 2
    assert abs(solution.gain - float(gain)).max() <= solution.error_bound < inf


def test_a_gain_that_is_lost_in_the_rounding_of_the_rewards_comes_from_fractions():
    world = [[[(1, 1, 10**17 + 1)], [(1, 0, Fraction(1, 4))]], [[(1, 0, -(10**17))]]]
    solution = mdp_engine.solve(table(world), criterion="average")
    assert_proved(solution, solution.gain, [Fraction(1, 2)] * 2)
    assert solution["s0"].action == "a0"


def test_another_method_that_runs_out_of_precision_points_to_auto():
    world = wells(27, [state % 5 - 2 for state in range(27)])[0]
    failure = mdp_engine.solve(table(world), criterion="average", method="policy").failure
    assert "--method auto" in failure
    assert "--exact" not in failure
