"""Learners against a textbook's updates, closed forms, and their own records."""

import csv
import json
import re
import signal
import subprocess
import sys
import tracemalloc
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest

import mdp_engine
from mdp_engine import WorldError, learn

METHODS = ["q-learning", "sarsa", "td", "monte-carlo"]
RULES = [(method, n) for method in METHODS for n in (1, 3) if (method, n) != ("monte-carlo", 3)]

# R(s), outcome rewards, a terminal reward, an ending, and names that a record must guard.
AWKWARD = """
kind: table
discount: 0.9
start: "=1+1"
states:
  "=1+1":
    reward: -1
    actions:
      "-go, now": {to: {done: 1/2, "(a": 1/2}, reward: 0.1}
      quit: {end: true, reward: 2}
  done:
    reward: 0.5
    actions:
      back: {to: {"=1+1": 2/3, prize: 1/3}}
  "(a":
    actions:
      stay: {to: {"(a": 1/2, done: 1/2}, reward: 1}
      cash: {to: prize}
  prize: {terminal: true, reward: 7}
"""
FORK = """
kind: table
discount: 1/2
start: a
states:
  a:
    reward: 1
    actions:
      left: {to: {good: 1/2, b: 1/2}}
      right: {to: bad, reward: 1}
  b:
    reward: 2
    actions:
      again: {to: a}
  good: {terminal: true, reward: 12}
  bad: {terminal: true, reward: -4}
"""


def by_the_book(path, actions, method, lookahead, discount, alpha):
    """Sutton and Barto's n-step updates on a record, an episode at a time, in dictionaries."""
    episodes, q, v = defaultdict(list), defaultdict(float), defaultdict(float)
    for row in csv.DictReader(path.read_text().splitlines()):
        episodes[row["episode"]].append(
            (row["state"], row["action"], row["next_state"], float(row["reward"]))
        )
    for steps in episodes.values():
        prize = steps.pop()[3] if not steps[-1][1] else 0 if steps[-1][2] == "done" else None
        n = len(steps) if method == "monte-carlo" else lookahead

        def worth(state):
            return v[state] if method in ("td", "monte-carlo") else max(q[state, a] for a in actions[state])

        final = prize
        for at, (state, action, _, _) in enumerate(steps):
            seen = steps[at : at + n]
            if at + n >= len(steps):
                ahead = final = worth(seen[-1][2]) if final is None else final
            else:
                ahead = q[steps[at + n][:2]] if method == "sarsa" else worth(seen[-1][2])
            target = sum(discount**k * step[3] for k, step in enumerate(seen)) + discount ** len(seen) * ahead
            earlier = steps[:at] if method == "monte-carlo" else []
            if state not in [step[0] for step in earlier]:
                v[state] += alpha * (target - v[state])
            if (state, action) not in [step[:2] for step in earlier]:
                q[state, action] += alpha * (target - q[state, action])
    return q, v


@pytest.mark.parametrize(("method", "lookahead"), RULES)
def test_updates_are_the_textbooks(tmp_path, method, lookahead):
    options = {"method": method, "lookahead": lookahead, "alpha": 0.3, "discount": 0.9, "episode_length": 12}
    fields = learn("aima-4x3", steps=1500, epsilon=0.4, seed=3, record=tmp_path / "r.csv", **options).fields()
    q, v = by_the_book(tmp_path / "r.csv", fields["q"], method, lookahead, 0.9, 0.3)
    for state, actions in fields["q"].items():
        assert actions == pytest.approx({action: q[state, action] for action in actions})
        best = v[state] if method in ("td", "monte-carlo") else max(actions.values())
        assert fields["values"][state] == pytest.approx(best)


@pytest.mark.parametrize("with_world", [True, False])
@pytest.mark.parametrize(("method", "lookahead"), RULES)
@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_a_record_replays_to_the_same_values(saved, tmp_path, method, lookahead, with_world, objective):
    world, record = saved(AWKWARD), tmp_path / "r.csv"
    options = {"method": method, "lookahead": lookahead, "alpha": "3/(2+n)", "objective": objective}
    played = learn(world, steps=400, epsilon=0.6, episode_length=4, seed=1, record=record, **options).fields()
    replayed = learn(world if with_world else None, replay=record, discount=0.9, **options).fields()
    for name in ("values", "visits", "steps", "episodes", "cumulative_reward"):
        assert replayed[name] == played[name]
    assert method == "td" or replayed["q"] == played["q"]
    assert not any(
        cell.startswith(("=", "-g")) for row in csv.reader(record.read_text().splitlines()) for cell in row
    )


def test_a_simulation_replays_to_its_mean_return(saved, tmp_path):
    runs = mdp_engine.simulate(saved(AWKWARD), runs=200, policy="uniform", seed=2, record=tmp_path / "r.csv")
    learned = learn(replay=tmp_path / "r.csv", method="monte-carlo", discount=0.9)
    assert learned["=1+1"].value == pytest.approx(runs.mean)


@pytest.mark.parametrize(("method", "lookahead"), RULES)
def test_a_seed_gives_one_run_traced_or_compiled(compiled, method, lookahead):
    events, options = [], {"method": method, "lookahead": lookahead, "steps": 600, "seed": 5}
    traced = learn("book-grid", trace=events.append, **options)
    assert traced.fields() == learn("book-grid", **options).fields()
    last = {event.row: event.new for event in events if event.is_q}
    assert last == {row: traced.q[row] for row in last} != {}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("objective", "value", "action"), [("maximize", 36 / 7, "left"), ("minimize", 0, "right")]
)
def test_values_converge_under_the_one_equation(compiled, saved, method, objective, value, action):
    # Left: a = 1 + (12 + b) / 4 with b = 2 + a / 2. Right: a = 1 + 1 - 4 / 2.
    learned = learn(saved(FORK), method=method, objective=objective, seed=1)
    assert (learned["a"].value, learned["a"].action) == (pytest.approx(value, abs=0.1), action)
    assert learned["good"].value == 12
    assert learned.policy_values[0] == learned.true_values[0] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("method", ["td", "monte-carlo"])
def test_a_given_policy_is_measured_against_its_own_values(compiled, saved, method):
    # a = (1 + (12 + b) / 4) / 2 with b = 2 + a / 2.
    learned = learn(saved(FORK), method=method, policy="uniform", seed=1)
    assert learned["a"].value == pytest.approx(2.4, abs=0.05)
    assert learned.fields()["true_values"]["a"] == pytest.approx(2.4)


@pytest.mark.parametrize("method", ["td", "monte-carlo", "sarsa"])
def test_a_policy_is_followed_with_its_own_chances(compiled, saved, method):
    # Right is worth 0, so a = (1 + (12 + b) / 4) * 4/5 with b = 2 + a / 2: a = 4, and left is worth 5.
    learned = learn(
        saved(FORK), method=method, policy={"a": {"left": 0.8, "right": 0.2}, "b": "again"}, seed=1
    )
    assert learned.visits[1] / learned.visits[0] == pytest.approx(0.8 / 2, abs=0.005)
    assert learned.true_values[:2] == pytest.approx([4, 4])
    assert learned["b"].value == pytest.approx(4, abs=0.05)
    assert method == "td" or learned["a"].q == pytest.approx({"left": 5, "right": 0}, abs=0.05)


def test_what_was_learned_serves_as_a_policy(saved):
    learned = learn(world := saved(FORK), steps=2000, seed=1)
    assert [learned.model.actions[action] for action in learned.policy[:2]] == ["left", "again"]
    assert learned.policy[2:].tolist() == [-1, -1]
    replayed = learn(replay="b, again, a, 2\na, left, good, 13\n", exact=True)
    for policy in (learned, learned.policy, replayed):
        assert mdp_engine.evaluate(world, policy).values[0] == pytest.approx(36 / 7)
    assert learn(world, method="td", policy=learned, steps=10).true_values[0] == pytest.approx(36 / 7)
    assert mdp_engine.simulate(world, policy=learned, runs=10).exact_mean == pytest.approx(36 / 7)
    with pytest.raises(WorldError, match="learned no action values"):
        mdp_engine.evaluate(world, learn(world, method="td", policy="uniform", steps=10))


@pytest.mark.parametrize("method", METHODS)
def test_a_cut_off_episode_has_not_ended(saved, method):
    world = saved("kind: table\ndiscount: 1/2\nstates: {a: {actions: {go: {to: a, reward: 1}}}}")
    assert learn(world, method=method, steps=200, episode_length=2, alpha=0.5)["a"].value == pytest.approx(2)


def test_a_game_is_learned_by_minimax(compiled):
    learned = learn("tic-tac-toe", steps=2_000_000, alpha=1, epsilon=1, seed=1)
    start = learned.model.start.states[0]
    assert learned.values[start] == learned.policy_values[start] == 0


def test_idling_does_not_keep_a_lucky_estimate(compiled, saved):
    bet = "[{end: true, p: 1/2, reward: 1}, {end: true, p: 1/2}]"
    world = saved(f"kind: table\nstates: {{a: {{actions: {{wait: {{to: a}}, bet: {bet}}}}}}}")
    learned = learn(world, initial_values=5, seed=1)["a"]
    assert (learned.value, learned.action) == (pytest.approx(0.5, abs=0.02), "bet")


def test_sarsa_keeps_away_from_the_edge_that_q_learning_walks(compiled):
    options = {"alpha": 0.1, "epsilon": 0.1, "steps": 300_000, "seed": 1}
    bold, careful = (learn("cliff", method=method, **options) for method in ("q-learning", "sarsa"))
    assert bold["(3,0)"].value == pytest.approx(-13)
    assert careful["(3,0)"].value < -15
    assert careful.cumulative_reward > bold.cumulative_reward


@pytest.mark.parametrize("method", ["q-learning", "sarsa"])
def test_the_default_rates_find_the_shortest_way_along_the_cliff(compiled, method):
    learned = learn("cliff", method=method, steps=100_000, seed=1)
    start = learned.model.states.index("(3,0)")
    assert [learned.values[start], learned.policy_values[start]] == pytest.approx([-13, -13], abs=0.01)


def test_epsilon_is_the_chance_of_any_action(compiled, saved):
    world = saved("kind: table\nstates: {a: {actions: {win: {end: true, reward: 1}, lose: {end: true}}}}")
    for epsilon, mean in [(0.2, 0.2), ("1..0.5", 0.75), ("0.9*(1-t)**2", 0.3), ("10/(9+n)", 0.001)]:
        learned = learn(world, episodes=100_000, epsilon=epsilon, seed=1)
        assert learned.cumulative_reward / 100_000 == pytest.approx(1 - mean / 2, abs=0.005)


@pytest.mark.parametrize(
    ("alpha", "second"),
    [
        ("1/4", 1 / 4),
        ("1/n", 1 / 2),
        ("1/N", 1 / 2),
        ("3/(n + 4)", 1 / 2),
        ("1/sqrt(n)", 2**-0.5),
        ("1/n^0.7", 2**-0.7),
        ("(1/2)/(6+n)**(2/3)", 1 / 8),
    ],
)
def test_alpha_counts_the_updates_of_its_value(saved, alpha, second):
    steps = saved("a, x, done, 0\nb, x, done, 0\na, x, done, 1")
    assert learn(replay=steps, alpha=alpha)["a"].value == pytest.approx(second)


def test_the_trace_shows_arithmetic_exploration_and_first_changes(mdp, saved):
    steps = saved("a, x, b, 0\nb, y, done, 8\n\na, x, b, 0\nb, z, done, -2")
    command = ["learn", "--replay", str(steps), "--alpha", "1/3", "--discount", "0.9", "--exact"]
    lines = mdp([*command, "--trace-changes"]).stdout.splitlines()
    assert lines[:6] == [
        "Episode 1",
        "  step 2: Q(b, y) = 0 + (1/3)*(8 - 0) = 8/3  to the end",
        "",
        "Episode 2",
        "  step 1: Q(a, x) = 0 + (1/3)*(0 + (9/10)*(8/3) - 0) = 4/5  to b",
        "  step 2: Q(b, z) = 0 + (1/3)*(-2 - 0) = -2/3  to the end  exploring",
    ]
    *events, result = map(json.loads, mdp([*command, "--trace", "-o", "json"]).stdout.splitlines())
    assert [event["value"] for event in events] == ["0", "8/3", "4/5", "-2/3"]
    assert result["first_nonzero"]["q"]["a"] == {"x": {"episode": 2, "step": 1}}


def test_a_replay_stops_where_it_is_told(saved):
    steps = saved("a, x, done (reward = 1)\na, x, done (reward = 2)\na, x, done (reward = 6)")
    means = [learn(replay=steps, method="monte-carlo", exact=True, episodes=n)["a"].value for n in (2, 3, 9)]
    assert means == [Fraction(3, 2), 3, 3]


def test_visits_and_rewards_are_those_of_the_record(tmp_path):
    learned = learn("aima-4x3", episodes=30, start="(3,1)", seed=1, record=tmp_path / "r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert +Counter(learned.fields()["visits"]) == Counter(row["state"] for row in rows)
    assert learned.cumulative_reward == pytest.approx(sum(float(row["reward"]) for row in rows))
    assert list({row["episode"]: row["state"] for row in reversed(rows)}.values()) == ["(3,1)"] * 30


def test_memory_does_not_grow_with_the_steps(compiled):
    def peak(steps):
        tracemalloc.start()
        learn("blackjack", steps=steps, seed=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    learn("blackjack", steps=10)
    assert peak(3_000_000) < peak(30_000) + 200_000


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "call",
    [
        "learn('blackjack', steps=10**9, progress=tell)",
        "search('racing', iterations=10**7, progress=tell)",
        "bandit('0.8,0.4', 10**7, 'ucb', runs=10**3, progress=tell)",
    ],
)
def test_an_interrupt_ends_an_endless_run(call):
    code = f"import mdp_engine; tell = lambda *_: print(flush=True); mdp_engine.{call}"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        try:
            run.stdout.readline()
            run.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in run.communicate(timeout=30)[1]
        finally:
            run.kill()


def test_a_comparison_plots_each_runs_visits_rewards_and_values():
    runs = learn(
        "blackjack", steps=500, seed=1, compare="epsilon=0.1,1", panel=["visits", "reward", "values"]
    )
    from matplotlib.figure import Figure

    visits, rewards, values = runs.plot(Figure().add_subplot()).figure.axes
    for index, run in enumerate(runs.results.values()):
        assert visits.lines[index].get_ydata().tolist() == run.visits.tolist()
        assert rewards.lines[index].get_xydata()[-1].tolist() == [500, run.cumulative_reward]
        assert np.array_equal(values.lines[index].get_ydata(), run.values)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"horizon": 5}, "--episode-length"),
        ({"criterion": "average"}, "not the average"),
        ({"exact": True}, "--replay"),
        ({"method": "sarsaa"}, "did you mean 'sarsa'"),
        ({"method": "monte-carlo", "lookahead": 2}, "end of the episode"),
        ({"lookahead": 0}, "from 1 up"),
        ({"steps": 0}, "from 1 up"),
        ({"alpha": 0}, "above 0"),
        ({"alpha": "2/n"}, "at most 1"),
        ({"alpha": "1/(-1+n)"}, "cannot read the alpha"),
        ({"alpha": "1/n**-1"}, "at most 1"),
        ({"epsilon": "0,1"}, "cannot read the epsilon"),
        ({"epsilon": -0.1}, "from 0 to 1"),
        ({"start": "(4,3)"}, "terminal state"),
        ({"replay": "any.txt", "epsilon": 0.1}, "--epsilon is for playing"),
    ],
)
def test_what_cannot_be_learned_is_refused(options, cause):
    with pytest.raises(WorldError, match=re.escape(cause)):
        learn("aima-4x3", **options)
