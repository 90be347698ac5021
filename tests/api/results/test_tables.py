"""Results as columns, states by their variables, and what Jupyter shows."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mdp_engine
from mdp_engine import WorldError
from mdp_engine.rules.names import VariableNames

# One step, which pays the stock and the order.
SHOP = {
    "kind": "rules",
    "params": {"most": 1},
    "variables": {"stock": "0..most", "open": "bool", "mood": ["calm", "busy"], "p": [0.25, 0.5]},
    "actions": {
        "order": {"args": {"n": "1..2"}, "when": "open", "reward": "stock + n", "end": True},
        "wait": {"reward": "stock", "end": True},
    },
}
VARIABLES = ["stock", "open", "mood", "p"]


def test_a_solution_has_a_typed_column_for_each_variable_and_argument():
    table = mdp_engine.solve(SHOP).table()
    assert list(table) == ["state", "value", "action", *VARIABLES, "n"]
    assert [own.dtype.kind for own in table.values()] == list("OfOibOff")
    assert_allclose(table["value"], table["stock"] + 2 * table["open"])
    assert_array_equal(table["n"], np.where(table["open"], 2, np.nan))
    assert table["state"][-1] == "stock=1,open=true,mood=busy,p=0.5"


def test_pandas_polars_and_csv_have_the_same_columns():
    solution = mdp_engine.solve(SHOP)
    written = pd.read_csv(io.StringIO(solution.render("csv")))
    pd.testing.assert_frame_equal(pd.DataFrame(solution.table()), written)
    pd.testing.assert_frame_equal(
        pd.DataFrame(pl.DataFrame(solution.table()).to_dict(as_series=False)), written
    )
    assert all(
        isinstance(own, np.ndarray) for own in pickle.loads(pickle.dumps({**solution.table()})).values()
    )


def test_no_state_is_named_until_that_column_is_read(monkeypatch):
    solution = mdp_engine.solve(SHOP)
    monkeypatch.setattr(VariableNames, "take", None)
    assert solution.table()["stock"].sum() == 8


def test_a_grid_gives_x_and_y():
    solution = mdp_engine.solve("aima-4x3")
    table = solution.table()
    assert list(table["state"]) == list(map("({},{})".format, table["x"], table["y"]))
    assert solution[{"y": 3, "x": 4}].value == 1


@pytest.mark.parametrize(
    "result",
    [
        lambda: mdp_engine.evaluate(SHOP, "wait"),
        lambda: mdp_engine.learn(SHOP, episodes=5, seed=0),
        lambda: mdp_engine.occupancy(SHOP),
        lambda: mdp_engine.solve(SHOP, exact=True),
        lambda: mdp_engine.solve(SHOP, temperature=1, discount=0.5),
        lambda: mdp_engine.solve(SHOP, compare={"most": [1, 2]}),
        lambda: mdp_engine.thresholds(SHOP, "discount", 0.1, 0.9),
    ],
)
def test_every_result_by_state_has_its_variables(result):
    frame = pd.DataFrame((result := result()).table())
    assert all(
        name.startswith(f"stock={stock},") for name, stock in zip(frame.state, frame.stock, strict=True)
    )
    assert list(frame) == list(pd.read_csv(io.StringIO(result.render("csv"))))


@pytest.mark.parametrize("name", ["p", "t", "value", "Action", "a", "steps_left", "loss", "share"])
def test_a_table_reads_back_whatever_its_variables_are_called(name):
    actions = {"low": {"reward": 0.3, "end": True}, "high": {"reward": name, "end": True}}
    world = mdp_engine.load({"kind": "rules", "variables": {name: [0.25, 0.5]}, "actions": actions})
    solution = mdp_engine.solve(world)
    for saved in (
        solution.render("csv"),
        solution.table(),
        mdp_engine.evaluate(world, solution).render("csv"),
    ):
        assert_allclose(mdp_engine.evaluate(world, saved).values, [0.3, 0.5])
        assert_allclose(mdp_engine.solve(world, initial_values=saved, sweeps=0).values, [0.3, 0.5])
        assert mdp_engine.mark(world, saved).answers[0].correct


def test_a_state_is_found_by_its_variables_in_any_order():
    solution = mdp_engine.solve(SHOP)
    assert solution[{"p": 1 / 2, "mood": "calm", "open": np.True_, "stock": 1.0}].value == 3
    assert solution["p=1/2, open=true, mood=calm, stock=1"].value == 3
    with pytest.raises(WorldError, match="'mood' is given no value"):
        solution[{"stock": 0, "open": True, "p": 0.5}]
    with pytest.raises(WorldError, match="there is no state"):
        solution[{"stock": 0.5, "open": True, "p": 0.5, "mood": "calm"}]
    assert mdp_engine.solve("gambler")[{"capital": 50}].value == pytest.approx(0.4)


def test_a_name_has_its_variables_in_any_order_in_every_input():
    name = "p=0.5,mood=calm,open=true,stock=1"
    assert mdp_engine.solve(SHOP, reach=name).values.sum() == 1
    log = f'state,action,next_state,reward\n"{name}",wait,done,1\n'
    assert mdp_engine.learn(SHOP, replay=log, alpha=1)[name].value == 1


def test_an_array_has_a_column_for_each_cell():
    world = {"kind": "rules", "variables": {"q": {"size": 2, "of": "0..1"}}}
    solution = mdp_engine.solve(world | {"actions": {"go": {"reward": "2 * q[0] + q[1]", "end": True}}})
    assert_array_equal(solution.values, 2 * solution.table()["q[0]"] + solution.table()["q[1]"])
    assert solution[{"q": [1, 0]}].value == solution[{"q": (1, 0)}].value == 2


def test_jupyter_shows_a_map_or_the_variables():
    assert "S . +1" in mdp_engine.load({"kind": "grid", "map": ["S . +1"]})._repr_html_()
    page = mdp_engine.load(SHOP | {"description": "<script>"})._repr_html_()
    assert "busy, calm" in page
    assert "<script>" not in page


def test_jupyter_shows_an_error_without_a_traceback():
    with pytest.raises(WorldError) as caught:
        mdp_engine.solve("racing", discount=2)
    assert "\n".join(caught.value._render_traceback_()) == f"WorldError: {caught.value}"
