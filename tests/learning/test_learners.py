"""The further learners against naive versions, their own records, and worked examples."""

import csv
import json
import re
from collections import Counter, defaultdict
from fractions import Fraction
from math import exp, log, sqrt
from pathlib import Path

import pytest
from oracles import learners as naive

from mdp_engine import WorldError, learn

WORLD = {"world": "aima-4x3-entry", "discount": 0.9}
TARGET = {"policy": "uniform", "target_policy": "up"}
VARIANTS = {
    "expected-sarsa": {"method": "expected-sarsa", "alpha": 0.3},
    "n-step expected-sarsa": {"method": "expected-sarsa", "alpha": 0.3, "lookahead": 3},
    "double-q": {"method": "double-q", "alpha": 0.3},
    "dyna-q": {"method": "dyna-q", "alpha": 0.3, "planning": 3},
    "model-based": {"method": "model-based"},
    **{
        f"{name}(lambda)": {"method": name, "alpha": 0.1, "lambda_": 0.7}
        for name in ("td", "sarsa", "q-learning")
    },
    "every-visit": {"method": "monte-carlo", "every_visit": True, "alpha": "1/n"},
    "ordinary": {"method": "monte-carlo", "importance": "ordinary", **TARGET},
    "weighted": {"method": "monte-carlo", "every_visit": True, **TARGET},
    "any schedule": {"alpha": "max(0.05, 0.9**episode) / sqrt(n)"},
}


def recorded(path):
    episodes = defaultdict(list)
    for row in csv.DictReader(Path(path).read_text().splitlines()):
        if row["action"]:
            after = None if row["next_state"] in ("(4,3)", "(4,2)") else row["next_state"]
            episodes[row["episode"]].append((row["state"], row["action"], float(row["reward"]), after))
    return list(episodes.values())


def by_the_book(name, episodes, actions, events, model):
    if name.endswith("(lambda)"):
        return naive.with_traces(episodes, actions, 0.9, 0.1, 0.7, name.removesuffix("(lambda)"))
    planned = ((model.states[own.state], model.action_name(own.row)) for own in events if own.is_planned)

    def ratio(state, action):
        return 4 * (action == "up")

    return {
        "expected-sarsa": lambda: naive.expected_sarsa(episodes, actions, 0.9, 0.3, 0.4),
        "double-q": lambda: naive.double_q(episodes, actions, 0.9, 0.3, (own.table for own in events)),
        "dyna-q": lambda: naive.dyna_q(episodes, actions, 0.9, 0.3, 3, lambda _: next(planned)),
        "model-based": lambda: naive.model_based(episodes, 0.9, 250),
        "every-visit": lambda: naive.monte_carlo(episodes, 0.9, True),
        "ordinary": lambda: naive.monte_carlo(episodes, 0.9, False, ratio),
        "weighted": lambda: naive.monte_carlo(episodes, 0.9, True, ratio, is_weighted=True),
    }[name]()


@pytest.mark.parametrize(
    "name", [name for name in VARIANTS if name not in ("n-step expected-sarsa", "any schedule")]
)
def test_updates_are_the_textbooks(tmp_path, name):
    events, options = [], {"epsilon": 0.4, "seed": 3, "record": tmp_path / "r.csv", **VARIANTS[name]}
    learned = learn(**WORLD, episodes=60, trace=events.append, **options)
    fields = learned.fields()
    wanted = by_the_book(name, recorded(tmp_path / "r.csv"), fields["q"], events, learned.model)
    assert any(wanted.values())
    for state, actions in fields["q"].items():
        if options["method"] in ("td", "monte-carlo"):
            assert fields["values"][state] == pytest.approx(wanted[state], abs=1e-9)
        for action, value in actions.items() if options["method"] != "td" else ():
            is_unknown = name == "model-based" and (state, action) not in wanted
            assert value == ("undetermined" if is_unknown else pytest.approx(wanted[state, action], abs=1e-6))


@pytest.mark.parametrize("name", VARIANTS)
def test_a_seed_gives_one_run_traced_compiled_or_replayed(compiled, tmp_path, name):
    options = {**WORLD, "seed": 2, "epsilon": 0.4, **VARIANTS[name]}
    traced = learn(steps=500, trace=lambda _: None, record=tmp_path / "r.csv", **options).fields()
    assert learn(steps=500, **options).fields() == traced
    if "expected" not in name and "policy" not in options:
        del options["epsilon"]
    replayed = learn(replay=tmp_path / "r.csv", trace=lambda _: None, **options).fields()
    assert (replayed["values"], replayed["by_episode"]) == (traced["values"], traced["by_episode"])


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "any schedule"])
def test_every_line_of_a_trace_is_true_in_fractions(mdp, saved, name):
    steps = saved(
        "a, up, b, 1\nb, up, a, -1\na, x, b, 0\nb, up, done, 8\n\n"
        "a, up, b, 3\nb, y, done, 4\n\na, up, done, 2"
    )
    words = ["learn", "--replay", steps, "--discount", "1/2", "--exact", "--trace", "--seed", "1"]
    for option, value in VARIANTS[name].items():
        words += [f"--{option.strip('_').replace('_', '-')}", *([] if value is True else [value])]
    sums = re.findall(r" = ([-+*/^() \d]+) = ([-/\d]+)(?:  |$)", mdp(words).stdout, re.MULTILINE)
    assert len(sums) >= 5
    for working, result in sums:
        assert eval(re.sub(r"\d+", r"Fraction(\g<0>)", working).replace("^", "**")) == Fraction(result)
    *events, result = map(json.loads, mdp([*words, "-o", "json"]).stdout.splitlines())
    assert "." not in json.dumps([events, result["values"], result.get("q")])


def test_traces_with_one_feature_for_each_action_are_those_of_a_table():
    pairs = [(state, action) for state in ("cool", "warm") for action in ("slow", "fast")]
    features = {"kind": "features", "features": {s + a: f"state == {s} and action == {a}" for s, a in pairs}}
    options = {"method": "sarsa", "lambda_": 0.8, "alpha": 0.1, "epsilon": 0.5, "steps": 300, "seed": 1}
    assert learn("racing", features=features, **options).q == pytest.approx(learn("racing", **options).q)


def test_the_coin_is_fair_and_planning_is_even(saved):
    steps, events = saved("a, x, done, 1\n\nb, x, done, 1\n\nc, x, done, 1\n\n" * 400), []
    learn(replay=steps, method="double-q", seed=1, trace=events.append)
    assert sum(own.table == 1 for own in events) == pytest.approx(600, abs=50)
    learn(replay=steps, method="dyna-q", planning=2, seed=1, trace=events.append)
    assert list(Counter(own.state for own in events if own.is_planned).values()) == pytest.approx(
        [800] * 3, abs=70
    )


def test_a_model_is_shown_and_an_untried_action_is_never_chosen():
    steps = "cool, fast, warm, 2\nwarm, fast, overheated, -10\n\ncool, fast, cool, 2\ncool, fast, warm, 4"
    learned = learn("racing", replay=steps, method="model-based", exact=True)
    outcome = {"state": "cool", "action": "fast", "next_state": "warm", "count": 2, "probability": "2/3"}
    assert learned.fields()["model"][1] == outcome | {"reward": "3"}
    assert (learned["warm"].action, learned["warm"].value) == ("fast", -10)
    assert learned["cool"].value == (Fraction(8, 3) - 6) / Fraction(7, 10)
    assert "The estimated model" in repr(learned)


@pytest.mark.parametrize(("ties", "marked"), [(None, []), ("first", [2]), ("y", [1]), ("random", [])])
def test_ties_decide_which_steps_explore(ties, marked):
    events = []
    learn(replay="a, x, done, 0\n\na, y, done, 0", ties=ties, trace=events.append)
    assert [event.episode for event in events if event.exploring] == marked


def test_without_exploring_a_learner_that_stops_on_ties_earns_nothing():
    options = {"alpha": 0.1, "epsilon": 0, "steps": 500, "seed": 1}
    assert learn("blackjack", ties="stop", **options).cumulative_reward == 0
    assert learn("blackjack", **options).cumulative_reward > 0
    assert learn("blackjack", ties="draw", **options | {"steps": 1})["20"].action == "draw"


@pytest.mark.parametrize(
    ("alpha", "wanted"),
    [
        ("0.9**episode", 0.9**3),
        ("1..0", 1 / 3),
        ("1/(n+n)", 1 / 4),
        ("1/n**2", 1 / 4),
        ("(1-t)**1.5", 3**-1.5),
        ("1 - episode/2", 0),
        ("exp(-episode) + log(n)/100", exp(-3) + log(2) / 100),
        ("0.5 if n < 2 or episode >= 4 else 0.25", 0.25),
        ("clip(1/sqrt(episode), 0.1, 0.9)", 1 / sqrt(3)),
        ("1/(1 + episode // 2 + episode % 2 + ceil(t) + floor(t))", 1 / 4),
        ("1/(1 + round(episode - 1/2) + abs(1 - n))", 1 / 4),
        ("0.1 + (n == 2 and episode != 2 and not n <= 1)/2", 0.6),
    ],
)
def test_a_rate_may_be_any_expression(alpha, wanted):
    steps = "a, x, done, 0\n\nb, x, done, 0\n\na, x, done, 1"
    assert learn(replay=steps, alpha=alpha)["a"].value == pytest.approx(wanted)


def test_traces_that_blow_up_say_so():
    looping = "a, x, a, 1\n" * 30 + "a, x, done, 0\n\n"
    assert "smaller --alpha" in learn(replay=looping * 20, method="td", alpha=1, lambda_=1).failure


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"planning": 5}, "q-learning remembers no steps"),
        ({"method": "dyna-q", "planning": 10**9}, "at most 10,000"),
        ({"every_visit": True}, "from monte-carlo"),
        ({"method": "monte-carlo", "lambda_": 0.5}, "end of the episode"),
        ({"method": "double-q", "lambda_": 0}, "--lambda does not suit"),
        ({"method": "dyna-q", "lookahead": 2}, "single steps"),
        ({"lambda": 1.5}, "from 0 to 1"),
        ({"lambda_": 0.5, "lookahead": 2}, "blend"),
        ({"method": "model-based", "alpha": 0.1}, "counts outcomes"),
        ({"method": "sarsa", "target_policy": "up"}, "does not weigh"),
        ({"method": "monte-carlo", "importance": "weighted"}, "--target-policy"),
        ({"method": "monte-carlo", "target_policy": "up", "importance": "plain"}, "ordinary, weighted"),
        ({"method": "monte-carlo", "target_policy": "up", "alpha": 0.1}, "from the ratios"),
        ({"method": "monte-carlo", "target_policy": "up", "policy": "down"}, "--policy never does"),
        ({"method": "monte-carlo", "target_policy": "up", "epsilon": "1/n"}, "constant --epsilon"),
        ({"method": "monte-carlo", "target_policy": "up", "replay": "r.txt"}, "chances that were played"),
        ({"ties": "upp"}, "did you mean 'up'"),
        ({"method": "td", "policy": "up", "ties": "up"}, "no actions tie"),
        ({"runs": 2, "trace": True}, "one run"),
        ({"runs": 2, "replay": "r.txt"}, "for playing"),
        ({"runs": 10**30}, "at most 1,000,000"),
        ({"start": "(1,1)", "exploring_starts": True}, "anywhere"),
        ({"method": "td", "exploring_starts": True, "record": "r.csv"}, "could not replay"),
        ({"panel": "returns"}, "did you mean 'return'"),
        ({"alpha": "1/k"}, "no name 'k'"),
        ({"alpha": "[1, 0.5][n]"}, "cannot read the alpha"),
        ({"epsilon": "10/episode"}, "min(1, ...)"),
    ],
)
def test_an_option_that_does_not_suit_is_refused_with_the_reason(options, cause):
    with pytest.raises(WorldError, match=re.escape(cause)):
        learn("aima-4x3", **options)


def test_a_model_that_rightly_pays_for_ever_has_no_error():
    loop = "kind: table\nstates: {a: {reward: 1, to: a}}"
    assert learn(loop, method="model-based", steps=5).errors.tolist() == [0]
