"""A given search tree, against figure 5.10 of Russell and Norvig's 4th edition and plain arithmetic."""

import json
import pickle
from itertools import count
from math import log, sqrt

import numpy as np
import pytest

from mdp_engine import WorldError, check, new, search

FIGURE = """
kind: tree
root:
  37/100:
    - 60/79:
        - 3/26
        - 16/53: [27/35: [0/0], 10/18: [0/3, 0/3]]
    - 1/10: [6/6: [0/3, 0/3], 3/4]
    - 2/11
"""


def flat(children, total=None):
    listed = [f"{wins}/{playouts}" for wins, playouts in children]
    return {"kind": "tree", "root": {f"0/{total or sum(own[1] for own in children)}": listed}}


def best(children, total, c):
    values = [wins / n + c * sqrt(log(total) / n) for wins, n in children]
    return values.index(max(values))


@pytest.mark.parametrize(
    ("winner", "path"),
    [
        ("black", [(37, 101), (61, 80), (16, 54), (28, 36), (0, 1)]),
        ("White", [(38, 101), (60, 80), (17, 54), (27, 36), (1, 1)]),
        ("draw", [(37.5, 101), (60.5, 80), (16.5, 54), (27.5, 36), (0.5, 1)]),
    ],
)
def test_a_playout_counts_for_the_winners_levels_only(winner, path):
    before, after = search(FIGURE).tree, search(FIGURE, winner=winner).tree
    assert [(own["wins"], own["playouts"]) for at, own in after.items() if own != before[at]] == path


def test_the_books_two_constants_select_the_books_two_children():
    assert [search(FIGURE, exploration=c).selected for c in (1.4, 1.5)] == ["1", "3"]
    found = search(FIGURE, exploration=1.4).fields()
    assert found["uct"]["2"] == pytest.approx(0.1 + 1.4 * sqrt(log(100) / 10))
    assert 1.4 < found["least_exploration"] < 1.5


def test_below_the_root_each_player_selects_for_itself():
    assert search(FIGURE, exploration=0).fields()["path"] == ["root", "1", "1.2", "1.2.1", "1.2.1.1"]


@pytest.mark.parametrize("seed", range(8))
def test_losses_and_constants_are_those_of_trying_them(seed):
    random = np.random.default_rng(seed)
    children = [[int(random.integers(1, n)), int(n)] for n in random.choice(np.arange(3, 90), 4, False)]
    total, c = sum(n for _, n in children), round(random.uniform(0, 1), 2)
    found, first = search(flat(children), exploration=c), best(children, total, c)
    other = next((x for x in np.arange(0, 30, 0.001) if best(children, total, x) != first), None)
    assert found.least_exploration == (None if other is None else pytest.approx(other, abs=0.001))
    for losses in count(1):
        children[first][1] += 1
        if best(children, total + losses, c) != first:
            break
    assert (found.selected, found.losses) == (str(first + 1), losses)


def test_an_untried_child_comes_first_whatever_the_constant():
    found = search(flat([(1, 1), (0, 0)]), exploration=0)
    assert (found.selected, found.losses, found.least_exploration) == ("2", 1, None)


def test_without_exploration_a_child_that_never_won_is_never_selected(compiled):
    assert search(flat([(1, 2), (0, 2)]), exploration=0).losses is None


def test_the_command_shows_its_arithmetic_and_draws(mdp, saved):
    saved(new("tree").replace("left", "$l^$"), "t.yaml")
    shown = mdp("search t.yaml --winner black --exploration 1/2 --plot t.svg").stdout
    assert f"10/13 + 0.5*sqrt(log(21)/13) = {10 / 13 + sqrt(log(21) / 13) / 2:.4f}  selected" in shown
    assert 'n1 [label="$l^$\\n9/12", style=filled];' in mdp("search t.yaml --tree dot").stdout
    assert json.loads(mdp("search t.yaml --winner white --state 1/3 -o json").stdout)["leaf"] == 3
    assert "give it to mdp search" in mdp("solve t.yaml").stderr
    assert check("t.yaml").fields()["nodes"] == 9
    assert repr(pickle.loads(pickle.dumps(search("t.yaml")))) == repr(search("t.yaml"))


@pytest.mark.parametrize(
    ("root", "options", "cause"),
    [
        ("{1/2: [3/2]}", {}, "more wins than playouts"),
        ("{1/2: [1/3]}", {}, "more playouts than its parent"),
        ("{1/2: [1/1 0/1]}", {}, "cannot read the node"),
        ("{1/2: [-1/1]}", {}, "cannot read the node"),
        ("[1/2, 1/2]", {}, "one root"),
        ("1/2", {}, "no children"),
        ("{1/2000000: [1/1]}", {}, "at most 1,000,000"),
        ("{1/2: [a 1/1, a 0/1]}", {}, "one name"),
        ("{1/2: [1/1]}", {"winner": "red"}, "choose from white, black, draw"),
        ("{1/2: [1/1]}", {"iterations": 5}, "--iterations"),
        ("{1/2: [1/1]}", {"discount": 0.5}, "--discount"),
        ("{1/2: [1/1, 0/1: [0/0, 0/0]]}", {"winner": "white"}, "--state"),
    ],
)
def test_a_bad_tree_or_question_is_refused(root, options, cause):
    with pytest.raises(WorldError, match=cause):
        search(f"kind: tree\nroot: {root}", **options)
