"""Output that is written a block at a time, read back by the standard library."""

import csv
import io
import json
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import mdp_engine
from mdp_engine.api.results.result import Printer
from mdp_engine.model.names import ListedNames
from mdp_engine.render.blocks import View
from mdp_engine.render.columns import BLOCK
from mdp_engine.render.numbers import fixed_column

STATES = BLOCK + 50
ODD = ['a,"b"', "100%s", "line\nbreak", "{x}|y_z\\", "日本", 'ends in ",', "return\r"]
ACTIONS = ["%d", 'say "go"', "wait"]


def staying(rewards):
    """Every action stays put, and the discount is 0: each Q is its reward."""
    states, actions = rewards.shape
    owners = np.repeat(np.arange(states), actions)
    matrix = sparse.csr_array((np.ones(len(owners)), owners, np.arange(len(owners) + 1)))
    return mdp_engine.from_arrays(matrix, rewards.ravel(), discount=0, state_of_row=owners)


@pytest.fixture(scope="module")
def large():
    rewards = np.random.default_rng(0).integers(-3, 3, (STATES, 3)) / 4
    rewards[-1] = -1234.5
    names = [f"s{state}" for state in range(STATES - len(ODD))] + ODD
    model = replace(staying(rewards), states=ListedNames(names), actions=ACTIONS)
    return names, rewards.tolist(), mdp_engine.solve(model, q=True)


def test_json_keeps_every_name_and_tie_across_blocks(large):
    names, rewards, solution = large
    fields = json.loads(solution.render("json"))
    q = {name: dict(zip(ACTIONS, own, strict=True)) for name, own in zip(names, rewards, strict=True)}
    best = {name: [action for action in own if own[action] == max(own.values())] for name, own in q.items()}
    assert fields["q"] == q
    assert list(fields["values"].items()) == list(zip(names, map(max, rewards), strict=True))
    assert fields["optimal_actions"] == best
    assert fields["policy"] == {name: actions[0] for name, actions in best.items()}


def test_csv_keeps_every_name_and_number_across_blocks(large):
    names, rewards, solution = large
    header, *rows = csv.reader(io.StringIO(solution.render("csv"), newline=""))
    assert header == ["state", "value", "action", *(f"q({action})" for action in ACTIONS)]
    # A carriage return would let a name overwrite a terminal's line.
    assert [row[0] for row in rows] == ["'return\\x0d" if name == "return\r" else name for name in names]
    assert [list(map(float, row[3:])) for row in rows] == rewards


def test_text_lines_up_with_the_widest_cell_of_any_block(large):
    table = large[2].render(all=True).split("Action values\n")[1].split("\n\n")[0].split("\n")
    assert len(table) == 3 * STATES + 1
    assert len({line.rindex(".") for line in table[1:] if line.isascii()}) == 1


def test_markup_escapes_names_in_every_block(large):
    assert "| {x}\\|y\\_z\\\\ | " in large[2].render("markdown")
    assert r"\{x\}\textbar{}y\_z\textbackslash{} & " in large[2].render("latex")


def test_a_state_is_named_alike_alone_and_among_the_others():
    states = mdp_engine.load("tic-tac-toe").model.states
    assert [states[state] for state in range(-len(states), 0)] == list(states)
    assert states[states.index("board=[X,_,_,_,O,_,_,_,_]")] == "board=[X,_,_,_,O,_,_,_,_]"


def test_a_negative_action_value_is_a_number_in_csv():
    solution = mdp_engine.solve(staying(np.array([[-1e-9, -1e20]])), q=True)
    assert list(map(float, solution.render("csv").split()[1].split(",")[3:])) == [-1e-9, -1e20]


def test_what_rounds_to_zero_has_no_sign():
    assert fixed_column(np.array([-0.00004, -0.0, -10.00001, -0.5]), 1) == ["0.0", "0.0", "-10.0", "-0.5"]


def test_long_output_is_never_held_whole():
    solution = mdp_engine.solve(staying(np.random.default_rng(0).random((BLOCK, 12))), q=True)
    assert len(solution.q) == len(solution.optimal)
    sizes = []
    tracemalloc.start()
    Printer(SimpleNamespace(write=lambda text: sizes.append(len(text))), "json", View()).result(solution)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sum(sizes)
