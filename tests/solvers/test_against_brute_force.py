"""Every method against all policies of small random worlds, in fractions.

For a long run: MDP_WORLDS=20000 pytest tests/solvers/test_against_brute_force.py -k seeded
"""

import os
from collections import Counter
from fractions import Fraction
from functools import cache
from math import isnan
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import brute_force

import mdp_engine
from mdp_engine.readers.load import read_text
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.world import Settings
from mdp_engine.solvers import METHODS
from mdp_engine.support.kernels import Kernel

WORLDS = int(os.environ.get("MDP_WORLDS", "120"))
SHARDS = 4
DISCOUNTS = [Fraction(0), Fraction(1, 2), Fraction(999, 1000), Fraction(1)]
TEXTBOOK = [name for name, method in METHODS.items() if method.is_textbook]
ALWAYS_CONVERGE = [name for name in METHODS if name not in TEXTBOOK]


def loaded(world):
    return read_text(Source("random.yaml", brute_force.as_yaml(world)), Settings())


def is_within(value, truth, bound):
    return value == truth or (
        abs(value) + abs(truth) < float("inf") and abs(Fraction(value) - truth) <= bound
    )


class Truth:
    def __init__(self, world, discount):
        self.world, self.discount = world, discount
        self.earnings = cache(self._earnings)
        by_state = list(zip(*map(self.earnings, brute_force.policies(world)), strict=True))
        self.values = [
            max((one.value for one in all_ if one.value is not None), default=None) for all_ in by_state
        ]
        self.gains = [max(one.gain for one in all_) for all_ in by_state]
        self.may_gamble = [any(one.value is None for one in all_) for all_ in by_state]
        self.may_break_even = [any(one.breaks_even for one in all_) for all_ in by_state]

    def _earnings(self, policy):
        if self.discount == 1:
            return brute_force.undiscounted_earnings(self.world, policy)
        values = brute_force.discounted_values(self.world, policy, self.discount)
        return [brute_force.Earnings(value, 0, 0, False, False) for value in values]

    def check(self, solution):
        """Whatever the solution claims is true."""
        bound, earned = solution.error_bound, self.earnings(tuple(solution.policy.tolist()))
        if bound == float("inf"):
            assert not solution.converged
            return
        for state, value in enumerate(solution.values.tolist()):
            if value != value:
                assert self.may_gamble[state] or self.may_break_even[state]
                assert not solution.converged
                continue
            assert value == float("inf") or not self.may_gamble[state]
            assert is_within(value, self.values[state], bound)
            if bound <= 1e-6:
                assert is_within(value, earned[state].value, bound)
                assert abs(value) == float("inf") or not earned[state].swings
        if solution.converged:
            self._check_ties(solution)

    def _optimal_policies(self):
        for policy in brute_force.policies(self.world):
            if [earned.value for earned in self.earnings(policy)] == self.values:
                yield policy

    def _check_ties(self, solution):
        for state, actions in enumerate(self.world):
            if all(abs(value) < float("inf") for value in self.values):
                q = [brute_force.action_value(action, self.values, self.discount) for action in actions]
                best = {f"a{index}" for index, value in enumerate(q) if value == self.values[state]}
                near = {f"a{index}" for index, value in enumerate(q) if value > self.values[state] - 5e-6}
                if self.discount == 1:
                    best &= {f"a{policy[state]}" for policy in self._optimal_policies()}
                    near = near if any(self.may_break_even) else best
                assert best <= set(solution[f"s{state}"].optimal_actions) <= near


def check_every_method(world, discount, tally):
    truth = Truth(world, discount)
    floats = mdp_engine.load(loaded(world), discount=discount)
    runs = [(method, floats) for method in ALWAYS_CONVERGE + TEXTBOOK]
    for method, source in [*runs, ("auto", floats.varied(exact=True))]:
        # At 0.999 a textbook method needs 20,000 sweeps. Its bound must hold long before that.
        slow = method in TEXTBOOK and (discount == DISCOUNTS[2] or any(truth.may_break_even))
        solution = mdp_engine.solve(source, method=method, seed=1, sweeps=60 if slow else None)
        truth.check(solution)
        undetermined = any(value != value for value in solution.values)
        if method in ALWAYS_CONVERGE or (discount < 1 and not slow):
            assert solution.converged or undetermined, (method, solution.failure)
        assert solution.converged or solution.failure or slow
        tally["converged" if solution.converged else "undetermined" if undetermined else "stopped"] += 1


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_method_is_right_on_seeded_worlds(shard):
    tally = Counter()
    for seed in range(shard, WORLDS, SHARDS):
        world = brute_force.random_world(Random(seed))
        for discount in DISCOUNTS:
            try:
                check_every_method(world, discount, tally)
            except Exception as error:
                error.add_note(f"seed {seed}, discount {discount}: {brute_force.as_yaml(world)}")
                raise
    print(dict(tally))
    assert tally["converged"] > tally["stopped"] + tally["undetermined"]


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=False).map(brute_force.random_world), st.sampled_from(DISCOUNTS))
def test_every_method_is_right_compiled_and_uncompiled(compiled, world, discount):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "always", compiled)
        check_every_method(world, discount, Counter())


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"method": "value"}, {"method": "policy"}], ids=str)
def test_the_gain_is_the_best_of_any_policy_and_the_bias_is_the_policys_own(options):
    for seed in range(WORLDS):
        world = brute_force.random_world(Random(seed))
        truth, solution = Truth(world, 1), mdp_engine.solve(loaded(world), criterion="average", **options)
        assert solution.converged, seed
        for state, earned in enumerate(truth.earnings(tuple(solution.policy.tolist()))):
            assert is_within(solution.gain[state], truth.gains[state], solution.error_bound), seed
            assert is_within(solution.gain[state], earned.gain, solution.error_bound), seed
            assert solution.bias[state] == pytest.approx(earned.bias, abs=1e-9), seed


@pytest.mark.parametrize("exact", [False, True])
def test_each_number_of_steps_left_has_its_own_values(exact):
    for seed in range(WORLDS):
        world, discount = brute_force.random_world(Random(seed)), DISCOUNTS[seed % 4]
        solution = mdp_engine.solve(loaded(world), discount=discount, horizon=4, exact=exact)
        for left, stage in [*solution.by_steps_left(), (4, solution)]:
            truth, ahead = (
                brute_force.time_limited_values(world, discount, steps) for steps in (left, left - 1)
            )
            for state, actions in enumerate(world):
                assert is_within(stage.values[state], truth[state], stage.error_bound)
                assert brute_force.action_value(actions[stage.policy[state]], ahead, discount) == truth[state]


def test_minimizing_costs_mirrors_maximizing_their_negatives():
    for seed in range(WORLDS):
        world, discount = brute_force.random_world(Random(seed)), DISCOUNTS[1 + seed % 3]
        costs = [
            [[(p, target, -reward) for p, target, reward in action] for action in actions]
            for actions in world
        ]
        solution = mdp_engine.solve(loaded(costs), discount=discount, objective="minimize")
        truth = Truth(world, discount)
        rewards = mdp_engine.solve(loaded(world), discount=discount)
        for state, value in enumerate(solution.values):
            if isnan(rewards.values[state]):
                assert truth.may_gamble[state] or truth.may_break_even[state], seed
                assert isnan(value), seed
            else:
                assert is_within(-value, truth.values[state], solution.error_bound), seed


@pytest.mark.parametrize("exact", [False, True])
def test_a_uniform_policy_is_worth_what_the_mixed_chain_is(exact):
    for seed in range(WORLDS):
        world, discount = brute_force.random_world(Random(seed)), DISCOUNTS[1 + seed % 3]
        mixed = [
            [[(p / len(actions), *rest) for action in actions for p, *rest in action]] for actions in world
        ]
        truth = Truth(mixed, discount)
        evaluation = mdp_engine.evaluate(loaded(world), "uniform", discount=discount, exact=exact)
        for state, value in enumerate(evaluation.values):
            if value != value:
                assert truth.may_gamble[state] or truth.earnings((0,) * len(world))[state].swings, seed
            else:
                assert is_within(value, truth.values[state], evaluation.error_bound), seed
