"""--subject-to, against the linear program over occupancies."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest
from oracles.goals import as_arrays, as_mapping, best_within, random_world

import mdp_engine
from mdp_engine import WorldError

INFEASIBLE = 2
BANDIT = {"kind": "table", "discount": 0.5, "optimize": "gain"} | {
    "states": {
        "a": {
            "actions": {
                "rest": {"to": "a", "reward": {"cost": 1}},
                "work": {"to": "a", "reward": {"gain": 6, "cost": 4}},
            }
        }
    }
}


def solved_within(world, limits, **options):
    texts = [f"{name} <= {limit}" for name, limit in limits.items()]
    return mdp_engine.solve(as_mapping(world), optimize="gain", subject_to=texts, **options)


def totals_of(world, solution, discount):
    """From state 0, by the reported chances alone."""
    moves, state, paid = as_arrays(world)
    choice = np.eye(len(world))[state].T * solution.action_probabilities.astype(float)
    visits = np.linalg.inv(np.eye(len(world)) - discount * choice @ moves)[0]
    return {name: visits @ choice @ own for name, own in paid.items()}


@pytest.mark.parametrize(("discount", "exact"), [(0.9, False), (0.9, True), (1, False), (1, True)])
@pytest.mark.parametrize("names", [["cost"], ["cost", "wear"]])
def test_the_mixed_policy_is_the_linear_programs(discount, exact, names):
    binding = 0
    for seed in range(40):
        world = random_world(random := Random(seed), always_ends=discount == 1)
        limits = {name: round(random.uniform(1, 15 if discount < 1 else 7), 3) for name in names}
        solution, program = (
            solved_within(world, limits, discount=discount, exact=exact),
            best_within(world, discount, limits),
        )
        if program.status == INFEASIBLE:
            assert "no policy meets" in solution.failure, seed
            continue
        totals = totals_of(world, solution, discount)
        assert solution.converged, seed
        assert solution.optimality_gap <= (0 if exact else 1e-6)
        assert (solution.start_value, totals["gain"]) == pytest.approx((-program.fun,) * 2, abs=1e-6), seed
        assert all(totals[name] <= limit + 1e-6 for name, limit in limits.items()), seed
        assert solution.prices == pytest.approx(-program.ineqlin.marginals, abs=1e-6), seed
        binding += any(solution.prices)
    assert binding >= 4


@pytest.mark.parametrize("goal", [{"discount": 0.95}, {"discount": 1}, {"criterion": "average"}])
@pytest.mark.parametrize("names", [["cost"], ["cost", "wear"]])
def test_a_model_large_enough_for_rough_rounds_still_ends_at_the_linear_programs_value(goal, names):
    random, count, ends = Random(1), 300, goal.get("discount") == 1

    def action(state):
        paid = {name: random.randrange(1000) / 1000 for name in ("gain", "cost", "wear")}
        targets = [(state + step) % count for step in random.sample(range(-40, 40), 24)]
        return [(Fraction(1, 25), target, paid) for target in [*targets, None if ends else state]]

    world = [[action(state) for _ in range(3)] for state in range(count)]
    steps = 1 if "criterion" in goal else 25 if ends else 20
    limits = dict.fromkeys(names, 0.4 * steps)
    solution = solved_within(world, limits, **goal)
    program = best_within(world, goal.get("discount", 1), limits, "criterion" in goal)
    assert solution.converged
    assert all(solution.prices)
    assert solution.start_value == pytest.approx(-program.fun, abs=1e-6)


def test_rates_under_the_average_are_the_linear_programs_or_the_shortfall_is_admitted():
    outcomes = []
    for seed in range(80):
        world = random_world(random := Random(seed), ending=0)
        limits = {"cost": round(random.uniform(0.2, 2.5), 3)}
        solution, program = (
            solved_within(world, limits, criterion="average"),
            best_within(world, 1, limits, True),
        )
        assert ("no policy meets" in solution.failure) == (program.status == INFEASIBLE), seed
        if solution.converged:
            assert solution.start_value == pytest.approx(-program.fun, abs=1e-6), seed
            assert solution.start_totals["cost"] <= limits["cost"] + 1e-6
        outcomes += [] if program.status == INFEASIBLE else [solution.converged]
    assert np.mean(outcomes) > 0.9


def test_a_budget_bounds_a_loop_that_would_pay_for_ever():
    actions = {
        "work": {"to": "a", "reward": {"gain": 2, "cost": 1}},
        "stop": {"end": True, "reward": {"gain": 1}},
    }
    world = {"kind": "table", "states": {"a": {"actions": actions}}, "optimize": "gain"}
    solution = mdp_engine.solve(world, subject_to="cost <= 9")
    assert solution.converged
    assert [solution.start_value, *solution.prices, *solution.action_probabilities] == pytest.approx(
        [19, 2, 0.9, 0.1]
    )
    assert "not finite" in mdp_engine.solve(world, subject_to="cost >= 9").failure


def test_a_budget_limits_the_chance_of_reaching():
    actions = {"try": {"to": {"a": 0.5, "won": 0.5}, "reward": 1}, "quit": {"end": True}}
    world = {"kind": "table", "start": "a", "states": {"a": {"actions": actions}, "won": {"terminal": True}}}
    solution = mdp_engine.solve(world, reach="won", subject_to="reward <= 1.5")
    assert (solution.converged, solution.start_value) == (True, pytest.approx(0.75))


@pytest.mark.parametrize(
    ("options", "value", "price"),
    [
        ({"subject_to": "cost <= 5"}, 6, 2),
        ({"subject_to": "10 >= 2 * cost"}, 6, 1),
        ({"subject_to": "cost <= 50"}, 12, 0),
        ({"subject_to": "gain >= 6", "optimize": "cost", "objective": "minimize"}, 5, Fraction(1, 2)),
    ],
)
def test_a_price_is_the_change_in_value_for_one_more_unit_of_the_limit(options, value, price):
    solution = mdp_engine.solve(BANDIT, exact=True, **options)
    assert (solution.start_value, solution.prices) == (value, [price])


def test_a_limit_that_can_just_be_met_is_and_one_below_says_how_near_one_can_get(mdp, saved):
    for discount, least in [(0.5, 2), (0.9, 10), (0.7, "10/3")]:
        solution = mdp_engine.solve(BANDIT, discount=discount, subject_to=f"cost <= {least}")
        assert (solution.converged, solution.start_value) == (True, pytest.approx(0, abs=1e-6))
    ran = mdp(["solve", mdp_engine.convert(BANDIT, saved("", "w.yaml")).path, "--subject-to", "cost <= 1"])
    assert ran.status == 1
    assert mdp_engine.solve(BANDIT, subject_to="cost <= 1").failure.endswith("the nearest has cost = 2")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"subject_to": "cost"}, "not one limit"),
        ({"subject_to": "cost * gain <= 1"}, "not linear"),
        ({"subject_to": "cots <= 1"}, "did you mean 'cost'"),
        ({"subject_to": "1 <= 2"}, "limits none"),
        ({"subject_to": "cost <= 5", "horizon": 3}, "a horizon"),
        ({"subject_to": "cost <= 5", "temperature": 3}, "--temperature"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(WorldError, match=words):
        mdp_engine.solve(BANDIT, **options)
