"""Which actions are called optimal, and what policy iteration shows of the policy that it is given."""

from math import inf
from random import Random

import pytest
from oracles import brute_force

import mdp_engine
from mdp_engine.readers.load import read_text
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.world import Settings


def loaded(world):
    return read_text(Source("random.yaml", brute_force.as_yaml(world)), Settings())


def rooms(doors, prizes):
    """Free moves through each room's doors, and a way out of each room that has a prize."""
    states = {
        room: {"actions": {f"to_{other}": {"to": other} for other in others}}
        for room, others in doors.items()
    }
    for room, prize in prizes.items():
        states[room]["actions"]["leave"] = {"to": "out", "reward": prize}
    return {"kind": "table", "states": states | {"out": {"terminal": True}}}


def test_exact_gains_tie_only_where_they_are_equal():
    solution = mdp_engine.solve("forest", criterion="average", discount=1, exact=True)
    assert [solution[age].optimal_actions for age in range(3)] == [["wait"]] * 3


@pytest.mark.parametrize("exact", [False, True])
def test_a_stake_of_nothing_is_not_optimal(exact):
    solution = mdp_engine.solve("gambler", params={"goal": 8}, exact=exact)
    assert [solution[capital].optimal_actions for capital in (1, 4)] == [["bet(1)"], ["bet(4)"]]


@pytest.mark.parametrize("kernels", ["plain", "compiled"])
def test_a_dead_end_is_not_optimal_but_a_way_round_is(kernels, request):
    if kernels == "compiled":
        request.getfixturevalue("compiled")
    doors = {"a": "abc", "b": "ac", "c": "abd", "d": "ce", "e": "d"}
    solution = mdp_engine.solve(rooms(doors, {"a": 1}))
    expected = [["leave"], ["to_a", "to_c"], ["to_a", "to_b"], ["to_c"], ["to_d"]]
    assert [solution[room].optimal_actions for room in doors] == expected


def test_standing_still_does_not_collect_an_infinite_value():
    actions = {"idle": {"to": "s"}, "work": {"to": "s", "reward": 1}}
    solution = mdp_engine.solve({"kind": "table", "states": {"s": {"actions": actions}}})
    assert solution["s"].optimal_actions == ["work"]


def test_a_loop_of_optimal_actions_is_a_mistake():
    world = rooms({"a": "b", "b": "a"}, {"a": 1, "b": 1})
    assert mdp_engine.solve(world)["a"].optimal_actions == ["to_b", "leave"]
    evaluation = mdp_engine.evaluate(world, {"a": "to_b", "b": "to_a"})
    better = {evaluation.best[evaluation.model.states[state]].action for state in evaluation.mistakes}
    assert better == {"leave"}


def test_a_policy_that_loses_is_told_of_something_better():
    for seed in range(200):
        world = brute_force.random_world(random := Random(seed))
        policy = {f"s{state}": f"a{random.randrange(len(own))}" for state, own in enumerate(world)}
        evaluation = mdp_engine.evaluate(loaded(world), policy)
        if evaluation.converged and evaluation.best.converged and (evaluation.loss > 0).any():
            assert len(evaluation.mistakes), seed


def test_the_first_round_is_that_of_the_given_policy_and_each_round_follows_the_last():
    for seed in range(200):
        world, rounds = brute_force.random_world(random := Random(seed)), []
        choices = [random.randrange(len(own)) for own in world]
        policy = {f"s{state}": f"a{choice}" for state, choice in enumerate(choices)}
        solution = mdp_engine.solve(
            loaded(world), method="policy", initial_policy=policy, trace=rounds.append
        )
        if not rounds:  # No value is finite, and the policy is already the one that shows it.
            continue
        assert (rounds[0].policy.rows - solution.model.row_start[:-1]).tolist() == choices, seed
        earnings = brute_force.undiscounted_earnings(world, choices)
        if not any(earned.breaks_even or earned.value is None for earned in earnings):
            assert rounds[0].values.tolist() == pytest.approx([earned.value for earned in earnings]), seed
        if len(rounds) > 1:
            assert rounds[1].policy.rows.tolist() == rounds[0].improved.rows.tolist(), seed


def test_a_trace_says_how_it_goes_on_from_a_policy_that_never_ends(capsys):
    actions = {"wait": {"to": "s"}, "try": {"to": {"s": 0.9, "out": 0.1}}}
    world = {"kind": "table", "states": {"s": {"reward": -1, "actions": actions}, "out": {"terminal": True}}}
    first = mdp_engine.solve(world, method="policy", initial_policy="wait", sweeps=1)
    assert (first["s"].value, first["s"].action) == (-inf, "try")
    solution = mdp_engine.solve(world, method="policy", initial_policy="wait", trace=True)
    assert solution["s"].value == pytest.approx(-10)
    text = capsys.readouterr().out
    assert ["s", "wait", "-inf"] in [line.split() for line in text.splitlines()]
    assert "heads for an end" in text
