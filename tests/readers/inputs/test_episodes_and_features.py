"""Episode files as people write them, and feature files."""

import json
import re

import pytest
import yaml

import mdp_engine
from mdp_engine import WorldError, learn, load
from mdp_engine.readers.yaml.schema import validator
from mdp_engine.support.kernels import Kernel

# Two walks from (1,1), which pay 1.5 and -4 at their ends.
WALKS = {
    "a step a line": "(1,1), up, (1,2), 0\n(1,2), exit, x, +1.5\n\n(1,1), exit, x, -4\n",
    "headings": "Walks\nEpisode 1\n(1, 1), up, (1, 2), 0\n(1,2), exit, x, 3/2\n"
    "EPISODE 2:\n(1,1), exit, x, \u22124",
    "no gap": "# two walks\n(1,1),up,(1,2),0,,\n(1,2),exit,Done,1.5\n(1,1),exit,Done,-4",
    "tuples": "((1,1), up, (1,2), 0)\n((1,2), exit, x, 1.5)\n\n((1,1), exit, x, -4)",
    "spaces": "(1, 1) up (1,2) 0\n(1,2)  exit  x  1.5\n\n(1,1) exit x -4",
    "tabs": "(1,1)\tup\t(1,2)\t0\n(1,2)\texit\tx\t1,5\n\t\t\t\n(1,1)\texit\tx\t-4",
    "an episode a line": "(1,1), up, (1,2), exit, done (reward = 1.5)\n(1,1), exit, done (reward = -4)",
    "labelled": "Episode 1: (1,1), up, (1,2), exit, x, Reward: 1.5\nEpisode 2: (1,1), exit, x (reward=-4)",
    "csv": 'episode,state,action,next_state,reward\n1,"(1,1)",up,"(1,2)",0\n\n1,"(1,2)",exit,x,1.5\n'
    '2,"(1,1)",exit,x,-4',
    "csv unquoted": "s,a,r,s'\n(1,1),up,0,(1,2)\n\n(1,2),exit,1.5,x\n\n(1,1),exit,-4,x",
    "spreadsheet": "Walks, week 3;;;\nReward;Next State;Action;State\n0;(1,2);up;(1,1)\n1,5;x;exit;(1,2)\n"
    "-4;x;exit;(1,1)",
    "a column for the end": "state,action,reward,next_state,terminated\n(1,1),up,0,(1,2),False\n"
    "(1,2),exit,1.5,(1,1),True\n(1,1),exit,-4,(1,1),True",
}


@pytest.fixture
def features(saved):
    return lambda text: saved(f"kind: features\n{text}", "f.yaml")


@pytest.mark.parametrize("text", WALKS.values(), ids=WALKS)
def test_every_form_gives_the_same_returns(saved, text):
    fields = learn(replay=saved(text), method="monte-carlo", discount=0.5).fields()
    assert fields["q"] == {"(1,1)": {"up": 0.75, "exit": -4}, "(1,2)": {"exit": 1.5}}
    assert (fields["values"]["(1,1)"], fields["episodes"]) == (-1.625, 2)


@pytest.mark.parametrize(
    "given", [{"kind": "features", "features": {"two": 2}}, "kind: features\nfeatures: {two: 2}"]
)
def test_features_and_episodes_need_no_file(given):
    learned = learn(replay="a, go, done, 3\n", features=given, alpha=0.5)
    assert learned.fields()["weights"] == {"two": 0.5 * 3 * 2}


def test_what_is_no_file_is_refused():
    with pytest.raises(WorldError, match="this list is not a file"):
        learn(replay=[("a", "go", "b", 1)])


def test_a_state_offers_only_the_actions_taken_in_it(saved):
    steps = saved("pit, exit, x, -8\n\na, fall, pit, 0")
    assert learn(replay=steps, alpha=1)["a"].value == -8


def test_a_step_that_looks_like_a_header_is_a_step(saved):
    assert learn(replay=saved("S, A, R, 4"), alpha=1)["S"].value == 4


def test_separate_samples_suit_one_step_updates(saved, caplog):
    steps = saved("a, go, b, 2\na, go, b, 4\nb, go, a, 1")
    assert learn(replay=steps, method="td", alpha=0.5).fields()["values"] == {"a": 2.5, "b": 1.75}
    assert "e.txt:2: this step starts in 'a'" in caplog.text


def test_a_world_supplies_terminal_rewards_and_untried_actions(saved):
    learned = learn("aima-4x3", replay=saved("(3, 3), RIGHT, (4,3), -0.04"), alpha=1)
    assert learned["(3,3)"].q == {"up": 0, "down": 0, "left": 0, "right": 0.96}


def test_a_name_that_the_world_lacks_may_be_an_ending(saved):
    assert learn("blackjack", replay=saved("20, stop, paid, 20"), alpha=1)["20"].value == 20


@pytest.mark.parametrize(
    ("text", "world", "message"),
    [
        ("", None, "e.txt: there are no steps"),
        ("a, x, b, 1\nb, x, 2", None, "e.txt:2: a step has 4 fields, and this line has 3"),
        ("a, x, b, 1\nb, x, c, ten", None, "e.txt:2:10: the reward 'ten' is not a number"),
        ("a, x, b, nan", None, "e.txt:1:10: the reward 'nan'"),
        ("a, x, b, 1\n(1,2, x, b, 1", None, "e.txt:2: a bracket on this line is not closed"),
        ("a, x, b, done (reward = 1)", None, "e.txt:1: states and actions must alternate"),
        ("a, , b, 1", None, "e.txt:1: this step has no action"),
        ("state,action,next_state\na,x,b", None, "e.txt:1: the header has no column 'reward'"),
        ("state,action,next_state,reward\na,x,b,1,5", None, "e.txt:2: this row has more cells"),
        ("state,action,next_state,reward\na,x,b", None, "e.txt:2: the reward is missing"),
        (
            "a, x, b, 1\na, x, c, 1\nb, x, c, 1",
            None,
            "e.txt:2: this step starts in 'a', but the last led to 'b'",
        ),
        ("a, x, prk, 1\npark, x, z, 1\n\na, x, z, 0", None, "e.txt:1:7: 'prk' is never left"),
        ("a, x, lot, 1\npark, x, z, 1\n\na, x, z, 0", None, "e.txt:2: this step starts in 'park'"),
        ("home, x, b, 1\nb, x, Home, 1", None, "e.txt:2:7: 'Home' is nearly the same name as 'home'"),
        ("a, x, done, 1\ndone, x, a, 1", None, "e.txt:2:1: 'done' is the end of an episode"),
        ("cool, slow, col, 1", "racing", "e.txt:1:13: there is no state 'col'"),
        ("cool, slw, cool, 1", "racing", "did you mean 'slow'"),
        ("overheated, slow, cool, 1", "racing", "'overheated' is terminal"),
        ("(4,3), , done, 2", "aima-4x3", "is worth 1.0, not 2"),
    ],
)
def test_a_malformed_file_gets_its_line_and_cause(saved, text, world, message):
    with pytest.raises(WorldError, match=re.escape(message)):
        learn(world, replay=saved(text), method="monte-carlo")


def test_weights_move_by_their_features_share_of_the_error(features, saved, mdp):
    listed = (
        "actions: {walk: {pace: slow, fare: 0}, ride: {pace: fast, fare: 2}, wait: {pace: slow, fare: 5}}"
    )
    file = features(
        f"{listed}\nfeatures:\n  quick: pace == fast\n  paid: {{value: 'fare * state[1]', weight: 1}}"
    )
    steps = saved("(0,1), ride, (0,2), 3\n\n(0,1), walk, done, 9")
    command = ["learn", "--replay", steps, "--features", file, "--alpha", "0.25", "--discount", "0.5"]
    # The untaken `wait` is offered in (0,2), and worth 10 there.
    assert mdp([*command, "--trace-changes"]).stdout.splitlines()[1:5] == [
        "  step 1: Q((0,1), ride) = 2  to (0,2)  exploring",
        "    error = 3 + 0.5*10 - 2 = 6",
        "    w(quick) = 0 + 0.25*6*1 = 1.5",
        "    w(paid) = 1 + 0.25*6*2 = 4",
    ]
    exact = json.loads(mdp([*command, "--exact", "-o", "json"]).stdout)
    assert exact["weights"] == {"quick": "3/2", "paid": "4"}


@pytest.mark.parametrize("always", [False, True])
def test_a_feature_for_each_action_learns_as_a_table_does(features, monkeypatch, always):
    monkeypatch.setattr(Kernel, "always", always)
    pairs = [(state, action) for state in ("cool", "warm") for action in ("slow", "fast")]
    file = features("features:\n" + "".join(f"  {s}_{a}: state == {s} and action == {a}\n" for s, a in pairs))
    options = {"steps": 500, "alpha": 0.2, "seed": 1}
    assert learn("racing", features=file, **options).q == pytest.approx(learn("racing", **options).q)


def test_features_see_variables_params_and_arguments(features, saved):
    world = saved(mdp_engine.new("rules"), "shop.yaml")
    file = features("features: {f: (action == order) * (price * stock + units)}")
    learned = learn(world, features=file, replay=saved("2, order(3), 1, 1"), alpha=1)
    assert learned.weights == {"f": 4 * 2 + 3}


def test_the_starter_finds_that_stopping_pays_the_total(saved):
    text = mdp_engine.new("features")
    assert list(validator("features").iter_errors(yaml.safe_load(text))) == []
    learned = learn("blackjack", features=saved(text, "f.yaml"), seed=1)
    assert learned["20"].value == pytest.approx(20)


@pytest.mark.parametrize("steps", ["30", "5000"])
def test_divergence_is_reported_without_nan(features, mdp, steps):
    file = features("features: {big: total * total + 1}")
    command = ["learn", "blackjack", "--features", file, "--alpha", "0.5", "--steps", steps, "--seed", "1"]
    run = mdp([*command, "-o", "json"])
    fields = json.loads(run.stdout)
    assert (run.status, fields["diverged"]) == (1, True)
    assert "smaller --alpha" in fields["failure"]
    assert all(
        isinstance(value, float) for value in [*fields["weights"].values(), *fields["values"].values()]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("features: {f: totl}", "f.yaml:2:15: unknown name 'totl'"),
        ("features: {f: 1 / total}", "division by zero, in state '0' with action 'stop'"),
        ("features: {f: action}", "not a usable number"),
        ("features: {f: {value: 1, wieght: 2}}", "did you mean 'weight'"),
        ("actions: [hit]\nfeatures: {f: 1}", "there is no action 'hit'"),
        ("actions: {stop: {cost: 1}}\nfeatures: {f: cost}", "with action 'draw'"),
        ("actions: {stop: {total: 1}}\nfeatures: {f: total}", "both an attribute and a variable"),
    ],
)
def test_a_faulty_feature_is_named(features, text, message):
    with pytest.raises(WorldError, match=re.escape(message)):
        learn("blackjack", features=features(text), steps=1)


def test_a_replay_without_a_world_keeps_to_the_limits_given(saved):
    with pytest.raises(WorldError, match="--limit bytes="):
        learn(replay=saved("a, go, b, 1\n"), limits={"bytes": 5})


def test_features_see_an_actions_arguments_of_every_kind():
    arguments = {"n": ["1/2"], "to": ["port"], "v": {"size": 2, "of": {"size": 1, "of": "3..4"}}}
    rules = {
        "kind": "rules",
        "variables": {"x": "0..0"},
        "actions": {"rest": {}, "ship": {"args": arguments}},
    }
    file = {"kind": "features", "features": {"f": "n + v[1][0] if action == ship and to == port else 0"}}
    world = load(rules)
    features = load(file).definition.features_of(world.model, world)
    assert features.values.ravel().tolist() == [0, 3.5, 4.5, 3.5, 4.5]
