"""`compare=` and `--compare`."""

import csv
import json

import pytest

from mdp_engine import WorldError, simulate, solve


def test_each_result_is_that_of_its_own_run():
    compared = solve("blackjack", compare={"living_reward": [-1, 0.5]}, discount=0.9)
    alone = solve("blackjack", params={"living_reward": 0.5}, discount=0.9)
    assert compared[0.5].values.tolist() == alone.values.tolist()
    assert compared[-1].values[0] < alone.values[0]


def test_runs_share_a_seed_and_options_are_read_as_numbers():
    compared = simulate("aima-4x3", compare="runs=10,1e2")
    assert compared["1e2"].returns[:10].tolist() == compared[10].returns.tolist()


def test_a_comma_in_brackets_is_part_of_the_value():
    compared = simulate("aima-4x3", runs=2, compare="start=(1,1), (4,1)")
    assert [own.exact_mean for own in compared.results.values()] == pytest.approx([0.705, 0.388], abs=5e-4)


def test_a_state_that_only_some_runs_have_is_left_blank_in_the_others():
    rows = list(csv.DictReader(solve("blackjack", compare="limit=2,3").render("csv").splitlines()))
    assert [row["state"] for row in rows] == ["0", "1", "2", "3"]
    assert (rows[3]["value (limit=2)"], float(rows[3]["value (limit=3)"])) == ("", 3)


def test_standard_input_is_read_once(mdp):
    world = "kind: table\nstates: {a: {actions: {stay: {to: a, reward: 1}}}}"
    printed = mdp("solve - --compare discount=0.5,3/4 -o json", input=world).stdout
    values = {value: own["values"]["a"] for value, own in json.loads(printed)["results"].items()}
    assert values == pytest.approx({"0.5": 2, "3/4": 4})


@pytest.mark.parametrize(
    ("line", "piped", "expected"),
    [
        ("evaluate racing --policy -", "slow\nslow\n", {"0": 1, "0.5": 2}),
        ("solve racing --initial-values - --sweeps 1", "4\n4\n0\n", {"0": 2, "0.5": 4}),
        ("learn --replay - --alpha 1", "b, go, c, 4\n\ncool, go, b, 1\n", {"0": 1, "0.5": 3}),
    ],
)
def test_every_run_sees_what_was_piped_to_an_option(mdp, line, piped, expected):
    printed = mdp(f"{line} --compare discount=0,0.5 -o json", input=piped).stdout
    values = {value: own["values"]["cool"] for value, own in json.loads(printed)["results"].items()}
    assert values == pytest.approx(expected)


def test_standard_input_serves_one_input(mdp):
    world = "kind: table\nstates: {a: {actions: {stay: {end: true}}}}"
    assert "one input only" in mdp("evaluate - --policy -", input=world).stderr


def test_one_run_that_fails_to_converge_sets_the_exit_status(mdp):
    assert mdp("solve aima-3x3 --method value --compare discount=0.5,1").status == 1


@pytest.mark.parametrize(
    ("compare", "message"),
    [
        ("discont=0.5", "did you mean 'discount'"),
        ("discount", "no values"),
        ("discount=0,5,0,9", "given twice"),
        ("sweeps=1.5", "whole numbers"),
        ("tolerance=tight", "not a number"),
        ("method=value,fast", "no method 'fast'"),
    ],
)
def test_a_bad_comparison_is_refused(compare, message):
    with pytest.raises(WorldError, match=message):
        solve("blackjack", compare=compare)


def test_a_trace_says_which_run_it_is_of(mdp):
    arguments = "solve racing --compare discount=0.5,0.9 --trace --sweeps 1 --output json"
    *events, _ = map(json.loads, mdp(arguments).stdout.splitlines())
    assert [event.get("value") for event in events if event["event"] == "run"] == ["0.5", "0.9"]
    assert [event["event"] for event in events[:6]] == ["run", "update", "update", "update", "sweep", "run"]


def test_several_names_give_every_combination(mdp):
    compared = solve("blackjack", compare={"limit": [1, 2], "living_reward": [0, 30], "horizon": [1]})
    assert [own.values[0] for own in compared.results.values()] == pytest.approx([0, 30, 0, 30])
    assert len(compared[2, 30, 1].values) == 3
    shown = mdp("learn racing --steps 9 --compare method=sarsa,td --compare lambda=0,0.5").stdout
    assert "method=td, lambda=0.5: racing: td" in shown
    with pytest.raises(WorldError, match="at most 1,000"):
        solve("racing", compare={"sweeps": range(50), "horizon": range(50)})


@pytest.mark.parametrize(("command", "option"), [("solve", "--sweeps 1"), ("learn", "--steps 50")])
def test_methods_that_plan_and_methods_that_learn_share_a_table(mdp, compiled, command, option):
    line = f"{command} racing --compare method=value,policy,q-learning {option} --seed 1"
    value, policy, learner = csv.DictReader(mdp(f"{line} -o csv --plot m.png").stdout.splitlines())
    assert [own["unit"] for own in (value, learner)] == ["sweeps", "steps"]
    assert float(policy["seconds"]) > 0
    if command == "solve":  # After one sweep the values are 2 and 1, of 15.5 and 14.5.
        assert (value["work"], float(value["error"])) == ("1", pytest.approx(13.5))
    else:
        assert (learner["work"], float(value["error"])) == ("50", pytest.approx(0, abs=1e-5))
    assert json.loads(mdp(f"{line} -o json").stdout)["error"]["q-learning"] == float(learner["error"])
