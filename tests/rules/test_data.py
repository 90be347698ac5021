"""`data`: the files that a world may read, as people save them, and those that it may not."""

import pickle
from fractions import Fraction
from pathlib import Path

import pytest

import mdp_engine
from mdp_engine.support.errors import WorldError

RATES = [Fraction(1, 10), Fraction(1, 2), 1]
MATRIX = [[Fraction(9, 10), Fraction(1, 10)], [0, 1]]


@pytest.fixture
def loaded(saved):
    def load(text, entry="{file: t.csv}", values="0..1", reward="0"):
        saved(text, "t.csv")
        actions = f"actions: {{go: {{reward: '{reward}', end: true}}}}"
        return mdp_engine.load(
            saved(f"kind: rules\ndata: {{t: {entry}}}\nvariables: {{x: {values}}}\n{actions}", "w.yaml")
        )

    return load


@pytest.mark.parametrize(
    "text",
    [
        "age,qx\n0,0.1\n1,0.5\n2,1\n",
        "\ufeffAge;QX \r\n0;0,1\r\n1;0,5\r\n2;1\r\n;\r\n",
        "Life table, 2020\n\nage,qx,remark\n0,10%,infants\n1,50%,\n2,100%,\nSource: the census\n",
        "qx\n0.1\n0.5\n1",
        "qx\n0,1\n0,5\n1",
        "  age    qx\n    0   0.1\n    1   1/2\n  110+   1\n",
        "| age | qx |\n|---|---|\n| 0 | 0.1 |\n| 1 | 0.5 |\n| 2 | 1 |\n",
        '"qx"\n"1",0.1\n"2",0.5\n"3",1\n',
        "# by age\nage\tqx\tlonger\n0\t0.1\t1\n1\t0.5\t1\n2\t1\t1\n3\t\t1\n",
        "age,qx\n0,0.1\n1,0.5\n2,1\nTotal,1.6\n",
        "age,2020,qx\n0,7,0.1\n1,7,0.5\n2,7,1\n",
    ],
)
def test_a_column_is_a_list_however_it_was_saved(loaded, text):
    assert loaded(text, "{file: t.csv, column: qx}").params["t"] == RATES


@pytest.mark.parametrize(
    "text",
    [
        "0.9,0.1\n0,1\n",
        "0.9 0.1\n0 1\n",
        "0,9;0,1\n0;1\n",
        "Moves\n0.9,0.1\n0,1\n",
        "a,b\n0.9,0.1\n0,1\n",
        "from,a,b\na,0.9,0.1\nb,0,1\n",
        "a,0.9,0.1\nb,0,1\n",
        ",0,1\n0,0.9,0.1\n1,0,1\n",
        "0,1\n0.9,0.1\n0.0,1.0\n",
    ],
)
def test_a_table_is_a_list_of_rows_without_its_labels(loaded, text):
    assert loaded(text).params["t"] == MATRIX


def test_rows_may_repeat_or_differ_in_length(loaded):
    assert loaded("1,2\n1,2\n3\n4,5,6\n").params["t"] == [[1, 2], [1, 2], [3], [4, 5, 6]]


def test_labels_that_the_world_uses_are_keys(loaded):
    world = loaded(",ill,well\nwell,1,2\nill,3,4\n", values="[well, ill]", reward="t[x][well]")
    assert mdp_engine.solve(world).values.tolist() == [2, 4]
    world = loaded("age,men,women\n50,1,2\n51,3,4\n", "{file: t.csv, key: age}", "50..51", "t[x][women]")
    assert mdp_engine.solve(world).values.tolist() == [2, 4]


def test_data_serves_as_a_param_does(loaded, saved):
    saved("size\n2\n5\n", "t.csv")
    text = "kind: rules\ndata: {t: {file: t.csv, column: size}}\nparams: {all: sum(t)}\nvariables: {x: t}\n"
    world = mdp_engine.load(saved(text + "actions: {go: {reward: x / all, end: true}}", "w.yaml"))
    assert mdp_engine.solve(world).values == pytest.approx([2 / 7, 5 / 7])
    Path("t.csv").unlink()
    assert mdp_engine.solve(pickle.loads(pickle.dumps(world)), params={"t": [1, 3]}).values.tolist() == [
        0.25,
        0.75,
    ]


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("age,qx\n0,0.1\n1,\n2,1\n", "column: qx", r"t.csv:3:\d: the value is missing"),
        ("age,qx\n0,0.1\n1,n/a\n", "column: qx", r"t.csv:3:3: the value 'n/a' is not a number"),
        ("age,qx\n0,0,1\n", "column: qx", "more cells than the header's 2"),
        ("age,qx\n0,0.1\n", "column: qxx", "did you mean 'qx'"),
        ("qx,qx\n0,0.1\n", "column: qx", "two columns"),
        ("0.1\n0.5\n", "column: qx", "give the file a header"),
        ("age,qx\n", "column: qx", "no rows"),
        ("", "", "no table"),
        ("0.1\nn/a\n0.3\n", "", "t.csv:2"),
        ("age,qx\n0,0.1\n0,0.2\n", "key: age", "two rows have the key 0"),
    ],
)
def test_a_fault_in_the_file_is_shown_there(loaded, text, entry, message):
    with pytest.raises(WorldError, match=message):
        _ = loaded(text, f"{{file: t.csv, {entry}}}").model


@pytest.mark.parametrize(
    "name", ["../key.csv", "../none.csv", "link.csv", "door/key.csv", "sub/../../key.csv", "{}/key.csv"]
)
def test_nothing_outside_the_worlds_folder_is_read(tmp_path, name):
    (folder := tmp_path / "student").mkdir()
    (tmp_path / "key.csv").write_text("42\n")
    (folder / "sub").mkdir()
    (folder / "link.csv").symlink_to(tmp_path / "key.csv")
    (folder / "door").symlink_to(tmp_path)
    text = f"kind: rules\ndata: {{t: {{file: '{name.format(tmp_path)}'}}}}\n"
    text += "variables: {x: bool}\nactions: {go: {}}"
    (folder / "w.yaml").write_text(text)
    with pytest.raises(WorldError, match="leads outside the world's own folder"):
        _ = mdp_engine.load(folder / "w.yaml").model
    with pytest.raises(WorldError, match="has no folder"):
        _ = mdp_engine.load(text).model


def test_the_folder_is_the_worlds_wherever_the_program_stands(tmp_path, monkeypatch):
    (tmp_path / "model" / "in").mkdir(parents=True)
    (tmp_path / "model" / "in" / "t.csv").write_text("7\n")
    text = "kind: rules\ndata: {t: {file: 'in\\t.csv'}}\nvariables: {x: bool}\nactions: {go: {}}"
    (tmp_path / "model" / "w.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    world = mdp_engine.load("model/w.yaml")
    monkeypatch.chdir(tmp_path / "model" / "in")
    assert world.params["t"] == [[7]]
