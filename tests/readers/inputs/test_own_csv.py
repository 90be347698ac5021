"""Policies as tables, and the engine's own CSV read back, even after a spreadsheet has saved it."""

import csv
import io
import json
import re
from fractions import Fraction

import numpy as np
import pytest

from mdp_engine import WorldError, convert, evaluate, from_arrays, learn, load, simulate, solve

# Cashing in pays 3 and ends, so it is best at the last step only: with k steps left, k + 2.
WORLD = "state,action,next_state,probability,reward\ns,save,s,1,1\ns,cash,end,1,3\n"
NAMES = [
    "01",
    "1",
    "1e3",
    "9/11",
    "  a",
    "a",
    "a ",
    "1.50",
    "1,000",
    "true",
    "Mar 3",
    "\x1b[2J",
    "\\x1b",
    "a\rb",
    "'01",
]


@pytest.mark.parametrize("horizon", [4, 3, 1])
def test_a_horizons_csv_is_the_whole_policy(horizon):
    shown = solve(WORLD, horizon=4).render("csv")
    assert shown.splitlines()[:2] == ["state,value,action,2-4 left,1 left", "s,6.0,save,save,cash"]
    assert evaluate(WORLD, shown, horizon=horizon)["s"] == horizon + 2
    assert (
        evaluate(WORLD, evaluate(WORLD, shown, horizon=4).render("csv"), horizon=horizon)["s"] == horizon + 2
    )


def test_a_table_may_have_a_column_of_steps_left():
    assert evaluate(WORLD, "steps left,state,action\n2,s,save\n1,s,cash\n", horizon=2)["s"] == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,action,steps_left\ns,save,3\n", "only a part of the policy"),
        ("state,action\ns,save\n\n**By steps left**\n", "only a part of the policy"),
        ("state,action,2 left,1 left\ns,save,save,cash\n", "goes up to 2"),
        ("state,action,share\ns,save,0.5\n", "'share' would not be read"),
        ("state,action,weight\ns,save,1\ns,cash,0\n", "'weight' would not be read"),
        ("state,action,later\ns,save,cash\n", "'later' would not be read"),
    ],
)
def test_a_table_that_says_more_or_less_than_is_read_is_refused(text, message):
    with pytest.raises(WorldError, match=message):
        evaluate(WORLD, text, horizon=3)


def test_a_policys_columns_have_the_usual_headings_or_are_named():
    assert evaluate(WORLD, "s,a,Pr\ns,save,1/2\n,cash,1/2\n".replace("s,a", "state,a"), exact=True)["s"] == 4
    named = {"probability": "share"}
    assert evaluate(WORLD, "state,move,share\ns,save,.5\ns,cash,.5\n", column=named, exact=True)["s"] == 4
    assert evaluate(WORLD, "state,best action,stock\ns,cash,12\n", exact=True)["s"] == 3


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("policy", "value"), [("uniform", 4), ({"s": {"save": "1/3", "cash": "2/3"}}, 3.5)])
def test_an_evaluations_csv_keeps_the_chances(policy, value, exact):
    shown = evaluate(WORLD, policy, exact=exact).render("csv")
    assert evaluate(WORLD, shown, exact=exact)["s"] == pytest.approx(value, abs=1e-9)


def resaved(text):
    """Spoils whatever a spreadsheet would respell, except numbers in their shortest form."""

    def saved(cell):
        return "#spoilt" if re.fullmatch(r"0\d+|\d+e\d|\d+/\d+|\d\.\d0|true|Mar \d", cell) else cell.strip()

    csv.writer(file := io.StringIO()).writerows(map(saved, row) for row in csv.reader(io.StringIO(text)))
    return file.getvalue()


@pytest.fixture
def awkward():
    """Each state stays put, and only the action of its own name pays: 1 a step, so 2 in all."""
    same = np.eye(len(NAMES))
    return from_arrays([same] * len(NAMES), same, states=NAMES, actions=NAMES, discount=0.5)


def test_names_survive_a_spreadsheet_and_command_no_terminal(awkward, tmp_path):
    shown = solve(awkward, q=True).render("csv")
    assert shown.replace("\n", "").isprintable()
    assert evaluate(awkward, resaved(shown)).values == pytest.approx(2)
    model = load(resaved(convert(awkward, tmp_path / "w.csv").path.read_text())).model
    assert (list(model.states), list(model.actions)) == (NAMES, NAMES)


def test_a_record_survives_a_spreadsheet(awkward, tmp_path):
    simulate(awkward, runs=300, episode_length=1, seed=1, record=tmp_path / "r.csv")
    learned = learn(awkward, replay=resaved((tmp_path / "r.csv").read_text()), alpha=1, discount=0)
    assert learned.values.tolist() == [1] * len(NAMES)


def test_a_fraction_is_not_left_to_become_a_date(saved):
    world = load("state,action,next_state,probability,reward\ns,go,end,1,9/11\n", exact=True)
    shown = saved(resaved(solve(world).render("csv")))
    assert solve(world, initial_values=shown, sweeps=0)["s"].value == Fraction(9, 11)


def test_json_holds_no_control_character():
    name = "a\x9b2J"
    shown = solve({"kind": "table", "states": {name: {"actions": {name: {"end": True}}}}}).render("json")
    assert shown.rstrip().isprintable()
    assert json.loads(shown)["policy"] == {name: name}


def test_a_spreadsheet_may_write_an_exponent_in_capitals():
    world = "state,action,next_state,probability,reward\n1e-05,go,end,1,3\n1e-05,rest,end,1,0\n"
    assert evaluate(world, "state,action\n1E-05,go\n")["1e-05"] == 3
