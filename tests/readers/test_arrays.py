"""Masks, labels, rows of zeros and lists of vectors mean what they say, and arrays keep their goal."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from scipy import sparse

from mdp_engine import WorldError, from_arrays, from_gymnasium, solve, to_arrays

# Action 0 leads to state 1, and action 1 to state 0. At discount 1/2, b earns 9 / (1/2) and a 1 + 18 / 2.
P = np.array([[[0, 1.0], [0, 1]], [[1, 0], [1, 0]]])
R = np.array([[1, 0], [9.0, 1]])
WHOLE, WITHOUT_THE_NINE = [10, 18], [2, 2]
BY_OUTCOME = np.repeat(R.T[:, :, np.newaxis], 2, axis=2)
HOLED = np.where(BY_OUTCOME == 9, 0, P)
FRAMES = [pd.DataFrame(part, list("ab"), list("ab")) for part in P]
PAID = pd.DataFrame(R, list("ab"), ["on", "back"])
ROWS = pd.DataFrame(P.reshape(4, 2), list("wxyz"), list("ab"))


def values(chances, rewards, **options):
    return pytest.approx(
        solve(from_arrays(chances, rewards, discount=0.5, **options)).values.tolist(), abs=2e-6
    )


def with_stored_zeros(dense):
    matrix = sparse.csr_array(np.ones((2, 2)))
    matrix.data[:] = dense.ravel()
    return matrix


@pytest.mark.parametrize(
    ("chances", "rewards", "options"),
    [
        (P, np.ma.masked_equal(R, 9), {}),
        (P, np.ma.masked_equal(R.astype(int), 9), {}),
        (P, np.ma.masked_equal(BY_OUTCOME, 9), {}),
        (P, [list(np.ma.masked_equal(part, 9)) for part in BY_OUTCOME], {}),
        (list(P), list(np.ma.masked_equal(R.T, 9)), {}),
        (np.ma.array(P, mask=BY_OUTCOME == 9), R % 9, {}),
        (P.reshape(4, 2), np.ma.masked_equal(R.T.ravel(), 9), {"state_of_row": [0, 1, 0, 1]}),
        (HOLED, R % 9, {}),
        (HOLED, np.where(R == 9, np.nan, R), {}),
        (HOLED, np.where(R == 9, -1e9, R), {}),
        (HOLED, BY_OUTCOME, {}),
        (list(map(with_stored_zeros, HOLED)), R % 9, {}),
        (HOLED.transpose(1, 0, 2), R % 9, {"layout": "sas"}),
    ],
)
def test_a_mask_or_a_row_of_zeros_is_a_missing_action(chances, rewards, options):
    assert values(chances, rewards, **options) == WITHOUT_THE_NINE


def test_a_masked_cost_is_a_missing_action():
    assert values(P, np.ma.masked_equal(-R, -9), objective="minimize") == [-2, -2]


def test_a_state_with_only_zeros_is_terminal():
    chances = [[[0, 1], [0, 0]]]
    assert values(chances, [[3], [0]]) == [3, 0]
    assert values(chances, [3, 8]) == [3 + 8 / 2, 8]
    assert values([[[0]]], [8]) == [8]


@pytest.mark.parametrize(
    ("chances", "rewards", "options"),
    [
        (FRAMES, PAID.iloc[::-1], {}),
        (FRAMES, PAID.T.iloc[:, ::-1], {}),
        ([FRAMES[0].iloc[:, ::-1], FRAMES[1].iloc[::-1]], R, {}),
        ([FRAMES[0][["b"]], FRAMES[1][["a"]]], PAID, {}),
        ([frame.reset_index(drop=True) for frame in FRAMES], PAID.iloc[::-1], {}),
        (FRAMES, [PAID["on"].iloc[::-1], PAID["back"]], {}),
        (FRAMES, [pd.DataFrame(r, list("ab"), list("ab")).iloc[::-1] for r in BY_OUTCOME], {}),
        (P, pd.DataFrame(R).iloc[::-1, ::-1], {}),
        (P, PAID.iloc[::-1, ::-1], {"states": "ab", "actions": ["on", "back"]}),
        ([frame.iloc[::-1] for frame in FRAMES], PAID, {"states": "ab"}),
        (FRAMES, PAID.iloc[::-1].astype("Int64"), {"states": "xy"}),
        (
            [pd.DataFrame(P[:, s], PAID.columns, list("ab")) for s in (0, 1)],
            PAID.iloc[::-1, ::-1],
            {"layout": "sas"},
        ),
        (
            ROWS,
            pd.Series([1, 0, 9, 1], list("zyxw")),
            {"state_of_row": pd.Series([1, 1, 0, 0], list("xzwy"))},
        ),
    ],
)
def test_tables_are_matched_by_their_labels(chances, rewards, options):
    assert values(chances, rewards, **options) == WHOLE


def test_labels_become_names():
    assert solve(from_arrays(FRAMES, PAID, discount=0.5))["b"].action == "on"
    assert values(FRAMES, pd.Series({"b": 4, "a": 0})) == [4, 8]


def test_a_list_of_vectors_has_one_for_each_action():
    assert values(list(P), list(R.T)) == WHOLE
    assert values(tuple(map(sparse.csr_array, P)), tuple(R.T)) == WHOLE
    assert values(P[:1], [R[:, 0]]) == WHOLE
    assert values(P.tolist(), R.tolist()) == WHOLE


@pytest.mark.parametrize(
    ("chances", "rewards", "cause"),
    [
        (HOLED, R, "row of zeros, and yet pays 9"),
        ([[[0, 1], [0, 0]]], [[0], [-1]], "yet pays -1"),
        (P, np.ma.masked_equal([1, 9], 9), "state '1' has the reward -inf"),
        (P, np.ma.masked_greater([[0, 0], [1, 1]], 0), "state 1 has no action"),
        (P, list(R.T), "each action or one for each state"),
        (FRAMES, PAID.rename({"b": "c"}), "state 'c'"),
        ([pd.DataFrame(np.eye(2), [0, 1], [1, 2])], [1, 1], "state '0'"),
        (FRAMES, PAID.iloc[:1], "lacks the state 'b'"),
        (FRAMES, PAID.rename({"b": "a"}), "same label twice"),
        ([FRAMES[0].rename(columns={"b": "B"}), FRAMES[1]], R, "state 'B'"),
    ],
)
def test_what_is_in_doubt_is_refused(chances, rewards, cause):
    with pytest.raises(WorldError, match=cause):
        from_arrays(chances, rewards)


@pytest.mark.parametrize("layout", ["rows", "ass"])
@pytest.mark.parametrize(
    ("goal", "value"),
    [({"discount": 0.9, "objective": "minimize"}, 10), ({"horizon": 3}, 15), ({"criterion": "average"}, 5)],
)
def test_arrays_keep_their_goal(layout, goal, value):
    actions = {"x": {"to": "a", "reward": 1}, "y": {"to": "a", "reward": 5}}
    arrays = to_arrays({"kind": "table", "states": {"a": {"actions": actions}}}, layout=layout, **goal)
    assert solve(from_arrays(**arrays._asdict())).values[0] == pytest.approx(value, abs=2e-6)


def test_each_action_has_a_matrix_as_pymdptoolbox_reads_it():
    assert to_arrays("forest", layout="ass").P[1][:, 0].todense().A1.tolist() == [1, 1, 1]


class WindyLake(FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda: gymnasium.make(
                max(filter(lambda name: "Taxi" in name, gymnasium.registry)), fickle_passenger=True
            ),
            "fickle",
        ),
        (lambda: gymnasium.wrappers.TransformReward(FrozenLakeEnv(), lambda r: r - 1), "TransformReward"),
        (
            lambda: gymnasium.wrappers.TimeLimit(gymnasium.wrappers.StickyAction(FrozenLakeEnv(), 0.2), 9),
            "Sticky",
        ),
        (WindyLake, "WindyLake.step"),
    ],
)
def test_an_environment_that_does_more_than_its_table_is_refused(make, cause):
    with pytest.raises(WorldError, match=cause):
        from_gymnasium(env := make())
    assert from_gymnasium(env.unwrapped.P).state_count == env.observation_space.n


def test_a_wrapper_that_only_watches_is_no_obstacle():
    lake = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))
    assert solve(from_gymnasium(lake)).values[0] == pytest.approx(14 / 17, abs=2e-6)
