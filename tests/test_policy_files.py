"""Policies and initial values, as people write them."""

from fractions import Fraction

import pytest

from mdp_engine.api.loading import load
from mdp_engine.model.errors import WorldError
from mdp_engine.readers.policies import read_policy, read_values

RACING = load("racing", exact=True)


def saved(tmp_path, text):
    (tmp_path / "f").write_text(text)
    return tmp_path / "f"


@pytest.mark.parametrize(
    "text",
    [
        "fast\nslow\n",
        "FAST\nslow\nnone\n",
        "warm: slow\ncool: fast\n",
        'cool,fast\n"warm","slow"\n',
        "# mine\ncool -> fast\nwarm  slow\n",
        "Week 3\n\nPolicy;State;why\nfast;cool;\n#fast;warm;\nslow;warm;too hot\n",
        "| state | action |\n|---|---|\n| cool | fast |\n| warm | slow |\n| overheated | |\n",
        '{"event": "sweep"}\n{"policy": {"cool": "fast", "warm": "slow"}}\n',
        "3.500000 fast\n2.500000 slow\n0.000000 0\n",
    ],
)
def test_every_form_gives_the_same_policy(tmp_path, text):
    chosen = read_policy(saved(tmp_path, text), RACING).nonzero()[0]
    assert RACING.model.action_names(chosen) == ["fast", "slow", ""]


@pytest.mark.parametrize(
    "text",
    [
        "1234.5\n-1/4\n0\n",
        "1234,5\n-0,25\n0\n",
        "state;value\nwarm;-0,25\ncool;1.234,5\n",
        "cool = 1234.5\nwarm = \N{MINUS SIGN}.25\n",
        '{"cool": 1234.5, "warm": "-1/4"}',
    ],
)
def test_every_form_gives_the_same_values(tmp_path, text):
    assert read_values(saved(tmp_path, text), RACING.model).tolist() == [1234.5, Fraction(-1, 4), 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,value\n", "f:1: there are no rows"),
        ("state,value\ncool,1,5\n", "f:2: this row has more cells"),
        ("state,value\ncol,1\n", "f:2:1: there is no state 'col'"),
        ("1\nten\n0\n", "f:2: the initial value 'ten' is not a number"),
        ("state,value\ncool,1\ncool,2\n", "two different values"),
        ("1\n2\n", "2 entries, but the world has 3 states"),
    ],
)
def test_faulty_values_are_refused(tmp_path, text, message):
    with pytest.raises(WorldError, match=message):
        read_values(saved(tmp_path, text), RACING.model)
