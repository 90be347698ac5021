"""Models from Python functions and Gymnasium's tables, and new rewards on a model's transitions."""

import pickle
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mdp_engine
from mdp_engine import WorldError, from_arrays, from_function, solve


def gamble(capital, stake):
    return [(0.4, capital + stake, float(capital + stake == 100)), (0.6, capital - stake, 0)]


def stakes(capital):
    return range(min(capital, 100 - capital), 0, -1)


def test_the_gambler_has_the_values_of_bold_play():
    shares = []
    model = from_function(gamble, 50, stakes, progress=shares.append)
    solution = solve(pickle.loads(pickle.dumps(model)))
    assert_allclose([solution[capital].value for capital in (25, 50, 75)], [0.16, 0.4, 0.64], atol=1e-6)
    assert (model.state_count, model.terminal.sum(), model.actions[:2], shares[-1]) == (101, 2, ["1", "2"], 1)
    assert solution.start_value == pytest.approx(0.4)


def test_a_long_chain_is_packed_piece_by_piece():
    def step(left, _):
        yield (0.5, left - 1, 1, left == 1)
        yield (0.5, left, 1)
        yield (0, left + 1, 5)

    model = from_function(step, 10_000, ["go"])
    assert model.states.values == list(range(10_000, 0, -1))
    assert_array_equal(model.successor, np.arange(1, 20_000) // 2)
    assert_array_equal(model.reward, 1)


class Pair(NamedTuple):
    stock: int
    open: bool


@dataclass(frozen=True)
class Record:
    stock: int
    open: bool


@pytest.mark.parametrize(
    ("kind", "heading"), [(Pair, "stock"), (Record, "stock"), (lambda *own: own, "state[0]")]
)
def test_states_look_results_up_and_give_columns(kind, heading):
    states = [kind(stock, True) for stock in range(3)]

    def step(state, action):
        return [(1, states[states.index(state) - 1], 2 if action == "sell" else 1)]

    model = from_function(step, states[2], lambda state: [] if state == states[0] else ["dump", "sell"])
    solution = solve(model)
    assert solution[states[1]].value == solution[{heading: 1, list(solution.table())[-1]: True}].value == 2
    assert_allclose(solution.values, 2 * solution.table()[heading])
    assert mdp_engine.evaluate(model, lambda state: "dump" if state == states[2] else "sell")[states[2]] == 3
    assert mdp_engine.evaluate(model, solution.render("csv"))[states[2]] == 4


def test_states_that_print_alike_stay_apart():
    model = from_function(lambda state, _: [(1, state, len(repr(state)), True)], {1: 0.25, "1": 0.75}, ["go"])
    assert (solve(model)[1].value, solve(model)["1"].value, solve(model).start_value) == (1, 3, 2.5)
    assert len(set(model.states)) == 2


def test_rewards_may_have_names_and_numbers_may_be_exact():
    def step(state, _):
        return [(Fraction(1, 3), state, {"pay": 3}), (Fraction(2, 3), None, {"effort": 1}, True)]

    model = from_function(step, 0, ["go"], optimize="pay - effort", exact=True)
    assert solve(model).values[0] == Fraction(1, 2)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            lambda s, a: [(1, s + 1, 1 / (2 - s))],
            r"(?s)functions.py:\d+: in state 2 with action 'go'.*ZeroDiv",
        ),
        (lambda s, a: None, "in state 0 with action 'go', step gave what cannot be read"),
        (lambda s, a: (1, 0, 0), "in state 0 with action 'go', step gave what cannot be read"),
        (lambda s, a: [(1, [s], 0)], "state 0 with action 'go'.*unhashable"),
        (lambda s, a: [(1, 1, None if s else 0)], "state 1 with action 'go', step gave the reward None"),
        (lambda s, a: [("1", 1, 0)], "gave the probability '1'"),
        (lambda s, a: [(None, 1, 0), (1, 1, 0)], "gave the probability None"),
        (lambda s, a: [(0.5, 0, 0)], "state '0', action 'go' sum to 0.5"),
        (lambda s, a: [(1, 0, np.nan)], "state '0', action 'go' has the reward nan"),
        (lambda s, a: [(1, s + 1, 0)], "past the limit on states"),
    ],
)
def test_a_fault_in_the_function_names_its_state_and_action(step, message):
    with pytest.raises(WorldError, match=message):
        from_function(step, 0, ["go"], limits={"states": 1000})


@pytest.mark.parametrize("actions", ["go", lambda state: None, ["go", "go"], [["go"]]])
def test_faulty_actions_are_refused(actions):
    with pytest.raises(WorldError, match="action"):
        from_function(lambda state, action: [(1, 0, 0)], 0, actions)


def test_a_bare_table_is_a_world():
    table = {0: {0: [(0.5, 0, 2, False), (0.5, 1, 4, True)]}, 1: {0: [(1.0, 1, 0, True)]}}
    assert solve(table, discount=0.8).values[0] == pytest.approx(5)


@pytest.mark.parametrize(
    ("name", "shape", "moves"),
    [
        ("FrozenLake-v1", (1, 4, 4), [(-1, 0), (0, -1), (1, 0), (0, 1)]),
        ("CliffWalking-v1", (1, 4, 12), [(0, 1), (1, 0), (0, -1), (-1, 0)]),
    ],
)
def test_an_environment_keeps_its_map(name, shape, moves):
    layout = mdp_engine.from_gymnasium(gymnasium.make(name)).layout
    assert (layout.cells.shape, list(layout.moves.values())) == (shape, moves)


def test_a_start_goes_by_its_labels():
    start = pd.Series({"b": 0.75, "a": 0.25})
    model = from_arrays([np.eye(2)], [1, 2], states=["a", "b"], start=start, discount=0.5)
    assert solve(model).start_value == pytest.approx(3.5)


RANDOM = np.random.default_rng(0)
P = RANDOM.dirichlet(np.ones(3), (2, 3))
BY_PAIR, BY_TRANSITION = RANDOM.normal(size=(3, 2)), RANDOM.normal(size=(2, 3, 3))
NAMES = {"states": ["x", "y", "z"], "actions": ["l", "r"]}


@pytest.mark.parametrize(
    ("R", "layout", "expected"),
    [
        ([1, 2, 3], "ass", np.array([[1, 1], [2, 2], [3, 3]])),
        (BY_PAIR, "ass", BY_PAIR),
        (BY_PAIR, "sas", BY_PAIR),
        (BY_PAIR.ravel(), "ass", BY_PAIR),
        (pd.DataFrame(BY_PAIR, *NAMES.values()).iloc[::-1, ::-1], "ass", BY_PAIR),
        (BY_TRANSITION, "ass", (P * BY_TRANSITION).sum(2).T),
        (list(map(sparse.csr_array, BY_TRANSITION)), "ass", (P * BY_TRANSITION).sum(2).T),
        (BY_TRANSITION.swapaxes(0, 1), "sas", (P * BY_TRANSITION).sum(2).T),
    ],
)
def test_new_rewards_share_the_transitions(R, layout, expected):
    old = from_arrays(P, np.zeros(3), discount=0.5, **NAMES)
    new, values = pickle.loads(pickle.dumps(old.with_rewards(R, layout=layout))), np.zeros(3)
    for _ in range(60):
        values = (expected + 0.5 * (P @ values).T).max(axis=1)
    assert_allclose(solve(new).values, values, atol=1e-5)
    assert old.with_rewards(R, layout=layout).probability is old.probability
    assert not old.reward.any()


def test_new_rewards_reach_terminal_states_simulation_and_fractions():
    racing = mdp_engine.load("racing", discount=0.5, exact=True).model
    paid = racing.with_rewards([[0, 1], [0, 1], [8, 8]])
    assert list(solve(paid).values) == [3, 5, 8]
    assert mdp_engine.simulate(paid, policy="fast", start="warm", runs=3, seed=0).mean == 5
    with pytest.raises(WorldError, match="'overheated' is terminal"):
        racing.with_rewards([[0, 1], [0, 1], [8, 9]])
    with pytest.raises(WorldError, match="R has the shape"):
        racing.with_rewards([1, 2])
    with pytest.raises(WorldError, match="has the reward nan"):
        racing.with_rewards([1, np.nan, 2])
