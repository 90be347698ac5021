"""Thresholds under the average criterion, and scans of worlds that are hard to solve."""

import json
from fractions import Fraction
from random import Random

import pytest
from oracles import brute_force

from mdp_engine import thresholds
from mdp_engine.parametric import long_run
from mdp_engine.solvers.evaluation import decimals


def test_the_forest_is_left_standing_once_its_wildlife_pays_more_than_its_wood():
    """Nine years in ten pass with no fire. Waiting is paid in the 81% of years that follow two of them."""
    found = thresholds("forest", "wildlife", 0, 4, criterion="average", discount=1, exact=True)
    cutting = 2 * Fraction("0.81") / (1 + Fraction("0.9") + Fraction("0.81"))
    assert found.complete
    assert found.thresholds[-1] == cutting / Fraction("0.81")


@pytest.mark.parametrize("numbers", ["doubles", "decimals", "fractions"])
def test_each_intervals_policy_has_the_best_gain_at_both_of_its_ends(numbers, monkeypatch):
    """The best gain is convex in the parameter, so that policy has it all the way between."""
    if numbers == "decimals":
        monkeypatch.setattr(long_run, "_WIDEST_MARGIN", -1)
    for seed in range(40):
        random = Random(seed)
        world = brute_force.random_world(random)
        slopes = [[random.choice([0, 0, 1, -1, 2]) for _ in actions] for actions in world]
        table = {**json.loads(brute_force.as_yaml(world)), "params": {"x": 0}, "criterion": "average"}
        for state, own in zip(table["states"].values(), slopes, strict=True):
            for outcomes, slope in zip(state["actions"].values(), own, strict=True):
                for outcome in outcomes:
                    outcome["reward"] += f" + ({slope}) * x"
        found = thresholds(table, "x", -3, 3, exact=numbers == "fractions")
        assert found.complete
        for interval in found.intervals:
            chosen = [int(action[1:]) for action in interval.policy.values()]
            for at in map(Fraction, (interval.low, interval.high)):
                tilted = [
                    [
                        [(p, to, r + slope * at) for p, to, r in a]
                        for a, slope in zip(actions, own, strict=True)
                    ]
                    for actions, own in zip(world, slopes, strict=True)
                ]
                every = (gains(tilted, policy) for policy in brute_force.policies(world))
                best = [max(own) for own in zip(*every, strict=True)]
                assert gains(tilted, chosen) == pytest.approx(best, abs=1e-10), seed


def gains(world, policy):
    return [float(earned.gain) for earned in brute_force.undiscounted_earnings(world, policy)]


def test_a_threshold_is_found_where_the_chain_takes_1e18_steps_to_mix():
    """The east is left as rarely as the west or, for a fee of 1/4 a step, half as often.

    The gain is x / 2 without the fee, and (x - 1/4) * 2 / 3 with it, to within 1e-9.
    """

    def drift(home, away, chance, reward):
        moves = (away, chance), (home, f"1 - {chance}")
        return [{"to": target, "p": p, "reward": reward} for target, p in moves]

    east = {"free": drift("east", "ridge", "2e-9", "x"), "pay": drift("east", "ridge", "1e-9", "x - 1/4")}
    states = {"east": {"actions": east}, "ridge": {"actions": {"go": drift("east", "west", "1e-9", 0)}}}
    states["west"] = {"actions": {"go": drift("west", "east", "2e-18", 0)}}
    found = thresholds(
        {"kind": "table", "params": {"x": 0}, "states": states}, "x", 0, 2, criterion="average"
    )
    assert found.complete
    assert found.thresholds == pytest.approx([1], abs=1e-7)


def shortcut():
    """Three slips in a row end the wait and pay 1. Leaving at once pays 4p, which is better from p = 1/4."""

    def wait(onward):
        return [{"p": "p", **onward}, {"p": "1 - p", "to": "hall"}]

    hall = {"wait": wait({"to": "porch"}), "leave": {"end": True, "reward": "4 * p"}}
    states = {"hall": {"actions": hall}, "porch": {"actions": {"wait": wait({"to": "gate"})}}}
    states["gate"] = {"actions": {"wait": wait({"to": "out", "reward": 1})}}
    return {"kind": "table", "params": {"p": 0.1}, "states": {**states, "out": {"terminal": True}}}


def test_a_scan_solves_the_samples_that_doubles_cannot():
    found = thresholds(shortcut(), "p", 0, 0.5)
    assert found.thresholds == pytest.approx([0.25])
    assert "could not be proved" not in str(found)


def test_a_scan_goes_on_past_samples_that_nothing_solves_and_names_them(monkeypatch):
    def refuse(*_):
        raise decimals.OutOfWork

    monkeypatch.setattr(decimals.Budget, "spend", refuse)
    found = thresholds(shortcut(), "p", 0, 0.5)
    assert found.thresholds[-1] == pytest.approx(0.25)
    assert "could not be proved" in str(found)
