"""`mdp solve` and `mdp evaluate` as a user meets them: output formats, traces, policies and exit statuses."""

import csv
import io
import json
import subprocess
import sys

import pytest

import mdp_engine
from mdp_engine import WorldError

AWKWARD = ["=1+1", "[bold]x", "a|b_c", "50% & <b>", "@cmd", "-3"]


@pytest.fixture
def awkward(tmp_path):
    states = {name: {"actions": {name: {"end": True, "reward": index}}} for index, name in enumerate(AWKWARD)}
    path = tmp_path / "awkward.json"
    path.write_text(json.dumps({"kind": "table", "states": states}))
    return path


def test_a_grid_shows_the_books_values_and_arrows():
    lines = [line.split() for line in mdp_engine.solve("aima-4x3").render(digits=3).splitlines()]
    assert lines[2:5] == [
        ["3", "0.812", "0.868", "0.918", "1.000"],
        ["2", "0.762", "X", "0.660", "-1.000"],
        ["1", "0.705", "0.655", "0.611", "0.388"],
    ]
    assert ["".join(line[1:]) for line in lines[8:11]] == [">>>.", "^X^.", "^<<<"]


def test_a_grid_shows_every_tied_action():
    assert "^<" in mdp_engine.solve("aima-3x3").render()


def test_a_large_world_is_summarised_unless_all_is_asked_for():
    solution = mdp_engine.solve("blackjack", params={"limit": 999})
    assert len(solution.render().splitlines()) < 20
    assert "--all" in solution.render()
    assert len(solution.render(all=True).splitlines()) > 1000


def test_a_classroom_world_loads_neither_numba_nor_matplotlib():
    script = (
        "import sys, mdp_engine, mdp_engine.cli.app; print(mdp_engine.solve('aima-4x3')); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "numpy" in loaded
    assert not {"numba", "matplotlib"} & set(loaded)


def test_exit_statuses_tell_an_answer_from_a_failure_and_from_bad_input(mdp_process):
    assert mdp_process("solve", "racing", "--sweeps", 1).returncode == 0
    diverged = mdp_process("solve", "racing", "--discount", 1, "--method", "value", "--output", "json")
    assert (diverged.returncode, json.loads(diverged.stdout)["converged"]) == (1, False)
    assert "--method auto" in diverged.stderr
    refused = mdp_process("solve", "-", input="kind: grid\nmap: S . 1\nslipp: 0.1\n")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith("<stdin>:3:1:")


def test_a_trace_ends_quietly_when_its_reader_has_had_enough():
    command = [sys.executable, "-m", "mdp_engine", "solve", "racing", "--trace", "--sweeps", "1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"Sweep 1\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_trace_shows_the_arithmetic_of_chosen_states(capsys):
    mdp_engine.solve("aima-4x3", sweeps=2, trace_state="(3, 3)")
    updates = [line.strip() for line in capsys.readouterr().out.splitlines() if "V(" in line]
    assert len(updates) == 2
    assert updates[1] == "V(3,3) = -0.04 + 0.8*1 + 0.1*(-0.04) + 0.1*(-0.04) = 0.752  best: right"


@pytest.mark.parametrize("method", ["value", "gauss-seidel", "explore"])
@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_every_traced_update_adds_up_and_tracing_changes_nothing(method, objective):
    events, options = [], {"method": method, "objective": objective, "sweeps": 4, "seed": 3, "discount": 0.9}
    traced = mdp_engine.solve("aima-4x3-entry", trace=events.append, **options)
    assert traced.values.tolist() == mdp_engine.solve("aima-4x3-entry", **options).values.tolist()
    updates = [event for event in events if hasattr(event, "best")]
    assert len(updates) == 44
    for update in updates:
        total = update.state_reward + sum(p * (r + 0.9 * value) for p, r, _, value in update.best.terms)
        assert update.new == pytest.approx(total)


def test_a_json_trace_is_one_object_a_line_with_the_result_last(mdp_process):
    lines = mdp_process(
        "solve", "racing", "--trace", "--sweeps", 2, "--exact", "--output", "json"
    ).stdout.splitlines()
    *events, result = map(json.loads, lines)
    assert [event["event"] for event in events] == ["update", "update", "update", "sweep"] * 2
    assert result["values"] == {"cool": "67/20", "warm": "47/20", "overheated": "0"}


def test_policy_iteration_traces_the_actions_that_change(capsys):
    mdp_engine.solve("racing", method="policy", initial_policy="slow", trace=True)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["cool", "slow", "10.0000", "fast", "11.0000"] in lines
    assert lines[-1] == ["No", "action", "changes."]


def test_a_lab_file_gets_the_exercises_wording(mdp_process):
    text = mdp_process("solve", "-", "--trace", input="a;-.04;1;Blue,2,a,.5,b,.5\nb;1;0\n").stdout
    assert "State: a  Best: Blue  Utility(a)= -.04 + (.5*-.04) + (.5*1) = .44\n" in text
    assert text.endswith(
        "Results\n-------\nState a: Utility=0.92 Policy=Blue\nState b: Utility=1 Policy=None\n"
    )


def test_the_textbook_rule_stops_at_the_first_small_change():
    changes = mdp_engine.solve("racing", stop_change="1/100").changes
    assert changes[-1] < 0.01 <= changes[:-1].min()


def test_names_stay_text_in_every_format(awkward):
    solution = mdp_engine.solve(awkward)
    assert all(name in solution.render() for name in AWKWARD)
    assert list(json.loads(solution.render("json"))["values"]) == AWKWARD
    cells = [row[0] for row in csv.reader(io.StringIO(solution.render("csv")))][1:]
    assert cells == ["'=1+1", "[bold]x", "a|b_c", "50% & <b>", "'@cmd", "-3"]
    assert r"| a\|b\_c |" in solution.render("markdown")
    assert r"50\% \& \textless{}b\textgreater{}" in solution.render("latex")
    assert "50% &amp; &lt;b&gt;" in solution._repr_html_()


@pytest.mark.parametrize("output", ["json", "csv"])
@pytest.mark.parametrize("name", ["aima-4x3", "awkward"])
def test_a_solves_own_output_serves_as_a_policy_and_as_initial_values(name, output, awkward, tmp_path):
    world = awkward if name == "awkward" else name
    solution, saved = mdp_engine.solve(world), tmp_path / "saved"
    saved.write_text(solution.render(output))
    assert not mdp_engine.evaluate(world, saved).loss.any()
    assert mdp_engine.solve(world, initial_values=saved, sweeps=0).values.tolist() == solution.values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "slow\nslow\n-\n",
        "slow\r\n\r\nSLOW\r\n",
        "My policy\nState;Action\nwarm;slow\n;\ncool; slow\n",
        '{"cool": "slow", "warm": "slow"}',
    ],
)
def test_a_policy_file_as_people_type_it(text, tmp_path):
    (path := tmp_path / "policy.txt").write_bytes(text.encode())
    evaluation = mdp_engine.evaluate("racing", path)
    assert evaluation.values == pytest.approx([10, 10, 0])
    assert evaluation.loss == pytest.approx([5.5, 4.5, 0])
    assert evaluation.fields()["better_actions"] == {"cool": "fast"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("slow\nslwo\n", "policy.txt:2: state 'warm' does not offer"),
        ("slow\n", "1 entries"),
        ("state,action\ncool,slow\n", "'warm' is given no action"),
    ],
)
def test_a_bad_policy_file_names_the_cause(text, complaint, tmp_path):
    (path := tmp_path / "policy.txt").write_text(text)
    with pytest.raises(WorldError, match=complaint):
        mdp_engine.evaluate("racing", path)


def test_a_policy_may_be_an_expression():
    """Drawing only at 0 gets one card, whose mean is 85/13."""
    assert mdp_engine.evaluate("blackjack", "draw if total == 0 else stop")["0"] == pytest.approx(85 / 13)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "valeu"},
        {"tolerance": 0},
        {"sweeps": -1},
        {"stop_change": 0},
        {"discount": 1.5},
        {"initial_values": [1, 2]},
        {"initial_policy": "uniform", "method": "value"},
        {"initial_policy": "slow", "method": "value"},
        {"horizon": 3, "method": "policy"},
        {"trace_state": "hot"},
    ],
    ids=str,
)
def test_bad_options_say_what_to_do(options):
    with pytest.raises(WorldError, match="fix: "):
        mdp_engine.solve("racing", **options)


def test_a_trace_of_the_average_criterion_shows_each_update():
    events = []
    mdp_engine.solve("racing", criterion="average", discount=1, sweeps=2, trace=events.append)
    updates = [
        (event.sweep, event.state, event.new) for event in events if isinstance(event, mdp_engine.Update)
    ]
    assert updates == [(1, 0, 2), (1, 1, 1), (1, 2, 0), (2, 0, 3.5), (2, 1, 2.5), (2, 2, 0)]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ("", ["fast  0.5*(2 + 0.9*15.5) + 0.5*(2 + 0.9*14.5) = 15.5", "V(cool) = 15.5, V(warm) = 14.5"]),
        ("--horizon 2", ["V(cool) = 3.35  best: fast", "slow  1*(1 + 0.9*2) = 2.8"]),
        ("--horizon 1", ["V(cool) = 2  best: fast", "slow  1*(1 + 0.9*0) = 1"]),
        ("--sweeps 1", ["V(cool) = 3.35  best: fast"]),
        ("--exact", ["V(cool) = 31/2  best: fast"]),
        ("--objective minimize --horizon 2", ["V(cool) = -2.05  best: fast"]),
    ],
)
def test_one_backup_explains_a_value(mdp, options, lines):
    shown = mdp(f"solve racing --explain cool {options}").stdout
    assert [line for line in lines if line not in shown] == []


def test_a_policys_value_is_explained_by_its_own_action(mdp):
    backup = json.loads(mdp("evaluate racing --policy slow --explain cool -o json").stdout)["backups"]["cool"]
    assert (backup["action"], backup["q"]) == ("slow", pytest.approx({"slow": 10, "fast": 11}))
