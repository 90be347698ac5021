"""A world that is compiled again with other parameters, or from a guess, is the one compiled afresh."""

import pickle
import re
from random import Random

import numpy as np
import pytest
import yaml
from oracles.rules import Interpreter, Invalid
from oracles.rules_samples import CONSTANTS, RandomWorld, world_of

import mdp_engine
from mdp_engine.rules import reachability
from mdp_engine.solvers import Problem
from mdp_engine.support.errors import WorldError


def assert_matches_the_oracle(model, states):
    assert list(model.states) == list(states)
    rows = [(own, outcomes) for own, actions in states.values() for outcomes in actions.values()]
    for row, (own, outcomes) in enumerate(rows):
        true = own + sum(chance * paid for (_, paid), chance in outcomes.items())
        assert abs(model.reward[row] - true) <= 2 * model.probability_error * abs(true) + model.reward_error
        successors = model.states.take(model.successor[slice(*model.transition_start[row : row + 2])])
        assert set(successors) == {state for state, _ in outcomes} - {None}


@pytest.mark.parametrize("seed", range(80))
def test_a_parameter_may_stand_anywhere_and_change_again_and_again(seed):
    random = Random(seed)
    text = yaml.safe_dump(RandomWorld(random).world(), sort_keys=False, width=10**6)
    head, body = text.split("\nlet:\n", 1)
    paid = [
        spot.end() for spot in re.finditer(r"(?:reward|[uvw]|worth): (?=[(a-z])(?!bern|unif|bino|weig)", body)
    ]
    spot = random.choice(paid or [0])
    text = (
        head.replace("params:", "params:\n  knob: '1'")
        + "\nlet:\n"
        + body[:spot]
        + "knob * " * bool(spot)
        + body[spot:]
    )
    world = world_of(text)
    for knob in (1, 3, 0, -2):
        try:
            states, _ = Interpreter(yaml.safe_load(text), CONSTANTS | {"knob": knob}).model()
        except Invalid:
            with pytest.raises(WorldError):
                _ = world.varied(params={"knob": knob}).model
        else:
            assert_matches_the_oracle(world.varied(params={"knob": knob}).model, states)


SHOP = """
    kind: rules
    params: {price: 2, fee: 1, chance: 1/2, most: 3, rent: 0}
    variables: {stock: 0..9}
    start: {stock: 0}
    reward: -rent / (1 + stock)
    actions:
      buy:
        draw: {sold: 'binomial(stock, chance)'}
        let: {takings: price * sold}
        reward: takings - 1 / fee
        next: {stock: 'min(stock - sold + 1, most)'}
    """


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("params", "shares"),
    [({"price": 7}, True), ({"fee": 3, "rent": 2}, True), ({"chance": 1}, False), ({"most": 6}, False)],
)
def test_only_what_a_parameter_touches_is_compiled_again(params, shares, exact):
    world = world_of(SHOP, exact=exact)
    first, again = world.model, world.varied(params=params).model
    fresh = world_of(SHOP, exact=exact, params=params).model
    assert (again.probability is first.probability) == shares
    for part in ("reward", "probability", "successor", "probability_error", "reward_error"):
        assert np.array_equal(getattr(again, part), getattr(fresh, part))
    assert np.array_equal(pickle.loads(pickle.dumps(again)).outcomes.reward, fresh.outcomes.reward)
    assert np.array_equal(first.reward, world_of(SHOP, exact=exact).model.reward)


def test_a_parameter_that_an_action_hides_is_read_afresh():
    steps = "[{if: x, let: {fee: 2 * fee}}, {reward: fee, end: true}]"
    world = mdp_engine.load(
        f"kind: rules\nparams: {{fee: 1}}\nvariables: {{x: bool}}\nactions: {{go: {{steps: {steps}}}}}"
    )
    for fee in (1, 5):
        assert mdp_engine.solve(world, params={"fee": fee}).values.tolist() == [fee, 2 * fee]


def test_a_worlds_params_may_be_edited_and_given_back():
    text = "kind: rules\nparams: {pay: [1, 2]}\nvariables: {x: 0..1}\n"
    world = mdp_engine.load(text + "actions: {go: {reward: 'pay[x]', end: true}}")
    mdp_engine.solve(world)
    (params := world.params)["pay"][0] = 7
    assert mdp_engine.solve(world, params=params).values.tolist() == [7, 2]
    assert mdp_engine.solve(world, discount=0.5).values.tolist() == [1, 2]


def test_a_fault_that_a_new_parameter_brings_is_told_in_full():
    world = world_of(SHOP)
    _ = world.model
    with pytest.raises(WorldError, match=r"division by zero \(in state '0', action 'buy'"):
        _ = world.varied(params={"fee": 0}).model


def test_a_parameter_follows_those_that_it_is_made_of():
    text = "kind: rules\nparams: {a: 1, b: '[a, 2 * a]'}\nvariables: {x: b}\n"
    text += "actions: {go: {reward: x, end: true}}"
    world = mdp_engine.load(text)
    for a in (1, 2, 1, 0.5):
        assert mdp_engine.solve(world, params={"a": a}).values.tolist() == [a, 2 * a]


@pytest.mark.parametrize(
    "odd",
    [
        "{if: x % 2, next: {x: 99}}",
        "{if: x % 2, reward: 1 / 0}",
        "{while: x % 2}",
        "{if: x % 2, draw: {d: {0: 0.333, 1: 0.666}}}",
        "{if: x % 2, draw: {d: 'uniform(1, 10 ** 9)'}}",
        "{if: x % 2, draw: {d: 'uniform(0, 1)'}, reward: 1e30 * (2 * d - 1)}",
    ],
)
def test_a_state_that_never_occurs_leaves_no_trace(odd):
    head = "kind: rules\nvariables: {x: 0..9}\nstart: {x: 0}\n"
    model = world_of(head + f"actions: {{go: {{steps: [{{next: {{x: (x + 2) % 10}}}}, {odd}]}}}}").model
    assert list(model.states) == ["0", "2", "4", "6", "8"]
    assert model.successor.tolist() == [1, 2, 3, 4, 0]
    assert (model.notes, model.reward_error) == ((), 0)


def test_a_state_that_occurs_may_loop_for_longer_than_a_guess_allows():
    steps = "[{let: {n: 0}}, {while: n < 300, let: {n: n + 1}}, {reward: n, next: {x: 1}}]"
    model = world_of(
        f"kind: rules\nvariables: {{x: 0..2}}\nstart: {{x: 0}}\nactions: {{go: {{steps: {steps}}}}}"
    ).model
    assert model.reward.tolist() == [300, 300]


@pytest.mark.parametrize("share", [0, 10**9])
def test_a_search_and_a_guess_find_the_same_triangle(share, monkeypatch):
    monkeypatch.setattr(reachability, "_SHARE_TO_SEARCH", share)
    monkeypatch.setattr(reachability, "_QUICK_IN_PYTHON", 0)
    head = "kind: rules\nvariables: {t: 0..59, x: 0..59}\nstart: {t: 0, x: 0}\nterminal: t == 59\n"
    model = world_of(head + "actions: {go: {draw: {up: bernoulli(1/2)}, next: {t: t + 1, x: x + up}}}").model
    assert list(model.states) == [f"t={t},x={x}" for t in range(60) for x in range(t + 1)]
    assert model.states.take(model.successor[-2:]) == ["t=59,x=58", "t=59,x=59"]


def test_models_that_share_transitions_share_their_graph_but_not_their_idle_rows():
    stay_or_go = mdp_engine.from_arrays([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[0, -2], [0, 0]], discount=1)
    dear_to_stay = stay_or_go.with_rewards([[-1, -2], [0, 0]])
    assert [mdp_engine.solve(own).values[0] for own in (stay_or_go, dear_to_stay)] == [0, -2]
    assert Problem.of(dear_to_stay).graph is Problem.of(stay_or_go).graph
