"""Worlds on grids of real numbers: exact results from floating point, and names that can be read."""

from fractions import Fraction
from random import Random

import mpmath
import numpy as np
import pytest
from oracles.rules_samples import CONSTANTS, random_expression, world_of

import mdp_engine
from mdp_engine.expressions.arrays import RowError, Vectorized
from mdp_engine.expressions.columns import from_table, values_at
from mdp_engine.expressions.deferral import rounded
from mdp_engine.expressions.parser import parse
from mdp_engine.expressions.reals import integer_ratio
from mdp_engine.expressions.scalars import evaluate
from mdp_engine.expressions.walker import walk
from mdp_engine.support.errors import WorldError

POOLS = [
    "[1e-10 + (2 - 1e-10) * i / 29 for i in range(30)]",
    "[sqrt(i) for i in range(30)]",
    "[i / 10 + 1e-25 * (i % 2) for i in range(-15, 15)]",
    "[exp(i / 3) - 1 for i in range(-15, 15)]",
    "[i / 2 for i in range(-15, 15)]",
]
TERMS = [
    "a",
    "b",
    "(a - b)",
    "(a * a)",
    "log(abs(a) + 1)",
    "(abs(b) ** 0.3)",
    "sqrt(abs(a))",
    "(a ** 5)",
    "exp(-abs(b))",
]


def by_scalars(text, row):
    try:
        return evaluate(parse(text), CONSTANTS | row)
    except WorldError:
        return None


@pytest.mark.parametrize("seed", range(60))
def test_deferred_arithmetic_gives_what_one_row_at_a_time_does(seed):
    random, count = Random(seed), 60
    text = random_expression(random, TERMS, 3)
    pools = {name: evaluate(parse(random.choice(POOLS)), {}) for name in "ab"}
    rows = [{name: random.choice(pool) for name, pool in pools.items()} for _ in range(count)]
    names = CONSTANTS | {name: from_table([row[name] for row in rows], np.arange(count)) for name in pools}
    expected = [by_scalars(text, row) for row in rows]
    if None in expected:
        with pytest.raises(RowError) as caught:
            walk(parse(text), names, Vectorized(count))
        assert all(expected[row] is None for row in caught.value.rows), text
        return
    column = walk(parse(text), names, Vectorized(count))
    assert list(map(float, values_at(column, np.arange(count)))) == list(map(float, expected)), text
    for most in (1, 24):
        doubles, roundings = rounded(column, count, most)
        for double, true in zip(doubles, (Fraction(*integer_ratio(own)) for own in expected), strict=True):
            assert abs(Fraction(double) - true) <= abs(true) * roundings / 2**53 or abs(true) < 1e-300, text


SAVINGS = """
    kind: rules
    discount: 0.9
    params: {n: 60, grid: '[exp(i / 20) for i in range(n)]'}
    variables: {a: 0..n - 1}
    actions:
      save:
        args: {b: 0..n - 1}
        when: grid[a] * grid[3] >= grid[b]
        let: {spent: 'grid[a] * grid[3] - grid[b]'}
        reward: log(spent) if spent > 0 else -50
        next: {a: b}
    """


@mpmath.workdps(40)
def test_ties_on_an_irrational_grid_are_found_and_every_reward_is_within_the_bound():
    model = world_of(SAVINGS).model
    pairs = [(a, b) for a in range(60) for b in range(min(a + 4, 60))]
    assert list(zip(model.state_of_row, model.action_of_row, strict=True)) == pairs
    for (a, b), reward in zip(pairs, model.reward, strict=True):
        spent = mpmath.exp(mpmath.mpf(a + 3) / 20) - mpmath.exp(mpmath.mpf(b) / 20)
        true = -50 if b == a + 3 else mpmath.log(spent)
        assert abs(reward - true) <= model.probability_error * abs(true) + model.reward_error


def test_a_fault_among_deferred_numbers_names_its_own_state():
    with pytest.raises(WorldError, match=r"0 has no logarithm \(in state '0', action 'save\(3\)'"):
        _ = world_of(SAVINGS.replace(" if spent > 0 else -50", "")).model


def test_paths_that_come_to_equal_irrationals_are_merged():
    step = "{draw: {d: 'uniform(0, 3)'}, let: {y: y + d * sqrt(2)}}"
    steps = ", ".join(["{let: {y: sqrt(x)}}", *[step] * 16, "{reward: y}"])
    model = world_of(f"kind: rules\nvariables: {{x: 0..39}}\nactions: {{go: {{steps: [{steps}]}}}}").model
    assert model.reward == pytest.approx(np.sqrt(np.arange(40)) + 24 * 2**0.5)


def on_grid(points):
    text = "kind: rules\ndiscount: 0.5\nparams: {grid: [0]}\nvariables: {k: grid}\n"
    return mdp_engine.load(
        text + "actions: {move: {args: {to: grid}, reward: to, next: {k: to}}}", params={"grid": points}
    )


@pytest.mark.parametrize(
    ("points", "names"),
    [
        (np.linspace(0, 1, 4), "0 0.333333 0.666667 1"),
        ("linspace(0, 1, 4)", "0 1/3 2/3 1"),
        ("[1e-10, 1/599, sqrt(2), 12345678 + 1/599]", "1e-10 0.00166945 1.41421 12345678"),
        ("[1, 1 + 1e-7 / 3, sqrt(4)]", "1 1.00000003 2"),
        ("[0.333333, 1/3, 1/101]", "0.333333 0.3333333 0.00990099"),
    ],
)
def test_names_have_as_few_digits_as_tell_the_states_apart(points, names):
    model = on_grid(points).model
    assert list(model.states) == names.split()
    assert list(model.actions) == [f"move({name})" for name in names.split()]
    assert list(map(model.states.find, names.split())) == list(range(model.state_count))


def test_policies_and_logs_may_name_states_and_actions_in_full(saved):
    world, third = on_grid([0, 1 / 3, 1]), "3333333333333333/10000000000000000"
    policy = saved(f"state,action\n0,move({third})\n{third},move(1)\n1,move(1)\n", "policy.csv")
    assert mdp_engine.evaluate(world, policy).values == pytest.approx([4 / 3, 2, 2], abs=1e-6)
    log = saved(f"state,action,reward,next_state\n0,move({third}),0.3333333333333333,{third}\n", "log.csv")
    assert mdp_engine.learn(world, replay=log, alpha=1).values[0] == pytest.approx(1 / 3)
    assert world.model.states.find(str(1 / 3)) == 1


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("x=12,sky=rain", "'x' is never 12: its values are 0..9"),
        ("x=1,sky=rian", r"'sky' is never rian: its values are \[sun, rain\]"),
        ("x=1,sky=rain", "cannot be reached from the start"),
        ("y=1", "name one like 'x=0,sky=sun'"),
    ],
)
def test_an_unknown_state_is_never_taken_for_a_slip_of_another(name, fix):
    text = "kind: rules\nvariables: {x: 0..9, sky: [sun, rain]}\nstart: {x: 0, sky: sun}\n"
    with pytest.raises(WorldError, match=fix):
        world_of(text + "actions: {go: {next: {x: (x + 1) % 10}}}").model.states.index(name)


def test_a_suggestion_keeps_the_numbers_that_were_typed():
    with pytest.raises(WorldError, match="choose from"):
        mdp_engine.load("aima-4x3").model.states.index("(2,2)")
