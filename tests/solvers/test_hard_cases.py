"""Small worlds on which solvers commonly go wrong in silence. Each value is worked out by hand."""

import json
from fractions import Fraction
from math import inf, isnan

import pytest

import mdp_engine

END = None


@pytest.fixture
def world(tmp_path):
    """From {state: {action: [(next, probability, reward)]}}; one outcome may stand for its list."""

    def outcome(target, chance, reward):
        return {"p": str(chance), "reward": str(reward), **({"to": target} if target else {"end": True})}

    def make(states, **keys):
        table = {
            state: {
                "actions": {
                    name: [outcome(*one) for one in ([outcomes] if isinstance(outcomes, tuple) else outcomes)]
                    for name, outcomes in actions.items()
                }
            }
            for state, actions in states.items()
        }
        path = tmp_path / "world.json"
        path.write_text(json.dumps({"kind": "table", "states": table, **keys}))
        return mdp_engine.load(path)

    return make


def actions(solution):
    return [solution[name].action for name in solution.model.states]


SLOW_LEAK = {
    "door": {"leave": (END, 1, "1/2"), "queue": ("line", 1, 0)},
    "line": {"wait": [("line", "0.9999999", 0), (END, "1e-7", 1)]},
}
LOAN = {"home": {"borrow": ("owing", 1, 2), "stay": ("home", 1, 0)}, "owing": {"repay": (END, 1, -3)}}
SEESAW = {"high": {"drop": ("low", 1, 1)}, "low": {"rise": ("high", 1, -1)}}


@pytest.mark.parametrize("method", ["auto", "value", "gauss-seidel", "policy", "modified", "linear"])
def test_changes_that_are_all_alike_do_not_stop_a_solve(world, method):
    toss = {"toss": [("tails", "1/2", 1), ("heads", "1/2", 1)]}
    rich = {"toss": [("tails", "1/2", 3), ("heads", "1/2", 3)]}
    solution = mdp_engine.solve(world({"tails": toss, "heads": rich}, discount="0.99"), method=method)
    assert solution.converged
    assert solution.values == pytest.approx([199, 201], abs=solution.error_bound)


def test_a_tiny_leak_is_followed_to_its_end(world):
    solution = mdp_engine.solve(world(SLOW_LEAK))
    assert solution.converged
    assert solution.values == pytest.approx([1, 1], abs=solution.error_bound)
    assert actions(solution) == ["queue", "wait"]


def test_a_tiny_leak_on_a_cycle_is_followed_too(world):
    ring = {"a": {"on": ("b", 1, 0)}, "b": {"on": [("a", "0.9999999", 0), (END, "1e-7", 1)]}}
    solution = mdp_engine.solve(world(ring))
    assert solution.converged
    assert solution.values == pytest.approx([1, 1], abs=solution.error_bound)


@pytest.mark.parametrize("method", ["value", "gauss-seidel"])
def test_sweeps_give_up_on_a_tiny_leak_and_name_a_remedy(world, method):
    solution = mdp_engine.solve(world(SLOW_LEAK), method=method)
    assert not solution.converged
    assert "--method auto" in solution.failure


@pytest.mark.parametrize("method", ["auto", "value", "policy", "modified", "linear"])
def test_idling_ties_but_is_not_optimal(world, method):
    rooms = {
        "hall": {"linger": ("hall", 1, 0), "cross": ("porch", 1, 0)},
        "porch": {"return": ("hall", 1, 0), "jump": [(END, "3/4", 4), (END, "1/4", 0)]},
    }
    solution = mdp_engine.solve(world(rooms), method=method)
    assert solution.values == pytest.approx([3, 3])
    assert actions(solution) == ["cross", "jump"]
    assert solution["hall"].optimal_actions == ["cross"]


def test_the_first_tied_action_is_kept_where_it_earns_the_value(world):
    rooms = {
        "hall": {"cross": ("porch", 1, 0), "jump": (END, 1, 3)},
        "porch": {"jump": (END, 1, 3), "return": ("hall", 1, 0)},
    }
    assert actions(mdp_engine.solve(world(rooms))) == ["cross", "jump"]


def test_value_iteration_owns_up_to_a_false_fixed_point(world):
    swept = mdp_engine.solve(world(LOAN), method="value")
    assert not swept.converged
    assert "false fixed point" in swept.failure
    assert mdp_engine.solve(world(LOAN)).values.tolist() == [0, -3]


@pytest.mark.parametrize("exact", [False, True])
def test_infinite_values_come_with_a_policy_that_attains_them(world, exact):
    states = {
        "fork": {"cash": (END, 1, 5), "risk": [("pump", "0.1", 0), (END, "0.9", 0)]},
        "pump": {"cash": (END, 1, 1), "push": ("refill", 1, 2)},
        "refill": {"pull": ("pump", 1, -1)},
        "bog": {"sink": ("bog", 1, -1)},
        "bank": {"leap": [(END, "0.99", 10), ("bog", "0.01", 0)], "walk": (END, 1, -3)},
    }
    solution = mdp_engine.solve(world(states), exact=exact)
    assert solution.converged
    assert solution.values.tolist() == [inf, inf, inf, -inf, -3]
    assert actions(solution) == ["risk", "push", "pull", "sink", "walk"]


def test_a_total_that_swings_for_ever_is_undetermined_and_named(world):
    solution = mdp_engine.solve(world({**SEESAW, "bench": {"leave": (END, 1, 2)}}))
    assert [isnan(value) for value in solution.values] == [True, True, False]
    assert not solution.converged
    assert "high, low" in solution.failure


def test_a_swinging_loop_does_not_spoil_a_value_that_beats_it(world):
    solution = mdp_engine.solve(world({**SEESAW, "high": {**SEESAW["high"], "leave": (END, 1, 5)}}))
    assert solution.converged
    assert solution.values == pytest.approx([5, 4])


def test_tenths_that_cancel_do_not_make_a_loop_worth_infinity(world):
    ring = {
        "a": {"on": ("b", 1, "0.1"), "off": (END, 1, 1)},
        "b": {"on": ("c", 1, "0.2")},
        "c": {"on": ("a", 1, "-0.3")},
    }
    assert mdp_engine.solve(world(ring)).values == pytest.approx([1, 0.9, 0.7])


def test_a_gamble_between_infinities_is_undetermined(world):
    states = {
        "limbo": {"toss": [("heaven", "1/2", 0), ("hell", "1/2", 0)]},
        "heaven": {"stay": ("heaven", 1, 1)},
        "hell": {"stay": ("hell", 1, -1)},
    }
    values = mdp_engine.solve(world(states)).values
    assert isnan(values[0])
    assert values[1:].tolist() == [inf, -inf]


@pytest.mark.parametrize("method", ["auto", "policy", "linear"])
def test_a_millionth_is_not_a_tie(world, method):
    def lane(name):
        return {"drive": [("fork", "2/5", 3), (name, "3/5", 3)]}

    fork = {"toll": ("east", 1, "-1e-6"), "east": ("east", 1, 0), "west": ("west", 1, 0)}
    solution = mdp_engine.solve(
        world({"fork": fork, "east": lane("east"), "west": lane("west")}, discount="0.9"), method=method
    )
    assert solution["fork"].optimal_actions == ["east", "west"]
    assert solution["fork"].action == "east"
    assert solution["fork"].value == pytest.approx(675 / 34)


def test_average_reward_copes_with_periods_and_several_chains(world):
    states = {
        "fork": {"bribe": ("slum", 1, 100), "toss": [("slum", "1/2", 0), ("day", "1/2", 0)]},
        "slum": {"stay": ("slum", 1, 1)},
        "day": {"nap": ("day", 1, 1), "work": ("night", 1, 6)},
        "night": {"sleep": ("day", 1, 0)},
    }
    solution = mdp_engine.solve(world(states, criterion="average"), exact=True)
    assert solution.gain.tolist() == [2, 1, 3, 3]
    assert solution.bias.tolist()[1:] == [0, Fraction(3, 2), Fraction(-3, 2)]
    assert actions(solution) == ["toss", "stay", "work", "sleep"]


def test_the_limit_of_double_precision_offers_a_tolerance_that_can_be_met():
    solution = mdp_engine.solve("racing", discount="0.9999993", tolerance=1e-12)
    assert not solution.converged
    assert "--exact" in solution.failure
    offered = float(solution.failure.rpartition("--tolerance ")[2])
    assert mdp_engine.solve("racing", discount="0.9999993", tolerance=offered).converged
    # Fast when cool and slow when warm earn 1.5 a step, and cool is 1 ahead of warm.
    assert mdp_engine.solve("racing", discount="0.9999999", exact=True)["cool"].value == Fraction(
        30_000_001, 2
    )


def test_a_huge_value_is_proved_to_a_share_of_its_size(world):
    solution = mdp_engine.solve(world({"firm": {"sell": (END, 1, 10**12)}, "stall": {"sell": (END, 1, 1)}}))
    assert solution.converged
    assert solution.values.tolist() == [10**12, 1]


@pytest.mark.parametrize("tolerance", [None, 1e-6])
def test_the_bound_of_an_annuity_covers_the_rounding_of_its_discount(world, tolerance):
    annuity = world({"rich": {"draw": ("rich", 1, 3)}}, discount="0.9999999")
    solution = mdp_engine.solve(annuity, tolerance=tolerance)
    assert solution.converged
    assert abs(solution.values[0] - 30_000_000) <= solution.error_bound


def test_large_values_on_a_long_path_are_still_proved():
    """Far from the limit, the value is the limit less a constant."""
    near, far = (mdp_engine.solve("blackjack", params={"limit": limit}) for limit in (2_000, 200_000))
    assert far.converged
    assert far["0"].value - 200_000 == pytest.approx(near["0"].value - 2_000, abs=2e-6)


def test_published_fractions():
    assert mdp_engine.solve("aima-4x3", exact=True)["(1,1)"].value == Fraction(4119, 5840)
    assert mdp_engine.solve("frozen-lake", exact=True, discount=1)["0"].value == Fraction(14, 17)


def test_the_gambler_never_stakes_nothing():
    solution = mdp_engine.solve("gambler")
    assert [solution[capital].value for capital in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64])
    assert "bet(0)" not in actions(solution)


def test_an_opponent_may_wait_and_then_move_before_a_deadline(tmp_path):
    path = tmp_path / "ambush.yaml"
    path.write_text(
        "kind: rules\nhorizon: 3\nvariables: {s: 0..2}\nterminal: s == 2\n"
        "reward: '[0, -1, 5][s]'\nopponent: s == 0\n"
        "actions:\n  wait: {when: s == 0}\n  go: {next: {s: s + 1}}\n"
    )
    assert mdp_engine.evaluate(path, "go")["0"] == -1


def test_a_loop_that_breaks_even_through_a_free_component_is_given_no_false_value(world):
    """The limit of the total depends on how long the free part takes, which merging it hides."""
    states = {
        "toll": {"pay": [("hall", "9/10", -1), ("toll", "1/10", 0)]},
        "hall": {"wander": [("hall", "1/2", 0), ("door", "1/2", 0)]},
        "door": {"out": ("toll", 1, 1), "back": ("hall", 1, 0)},
    }
    solution = mdp_engine.solve(world(states))
    assert not solution.converged
    assert all(map(isnan, solution.values))


@pytest.mark.parametrize("name", ["forest", "racing", "taxi", "inventory", "cliff", "gambler", "book-grid"])
def test_bundled_worlds_converge_at_a_discount_near_1(name):
    assert mdp_engine.solve(name, discount="0.99999").converged


def test_quadratic_costs_are_proved_to_a_share_of_their_size():
    """A queue that only grows costs the sum of d^k (x + k)^2, until it is full."""
    rules = {"kind": "rules", "objective": "minimize", "discount": 0.98, "variables": {"x": "0..20000"}}
    actions = {"wait": {"reward": "x ** 2", "next": {"x": "min(x + 1, 20000)"}}}
    solution = mdp_engine.solve({**rules, "actions": actions})
    assert solution.converged
    for x in (0, 10, 15_000):
        assert solution.values[x] == pytest.approx(50 * x**2 + 4900 * x + 242_550, rel=1e-9)
