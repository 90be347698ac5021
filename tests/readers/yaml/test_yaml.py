import json
from fractions import Fraction

import numpy as np
import pytest
import yaml
from oracles.reading import complaint, model_of, rows, values

import mdp_engine
from mdp_engine.readers.bundled import bundled_worlds, schemas, starters
from mdp_engine.readers.inputs.features import FeatureFile
from mdp_engine.readers.load import read_world
from mdp_engine.readers.text.sources import read_source
from mdp_engine.readers.world import Settings
from mdp_engine.readers.yaml.schema import validator
from mdp_engine.support.errors import WorldError
from mdp_engine.support.limits import Limits

SHIPPED = {**bundled_worlds(), **{f"starter-{kind}": path for kind, path in starters().items()}}
FEATURES = SHIPPED.pop("starter-features")


def table(action, top=""):
    return f"kind: table\nstates:\n  a:\n    actions:\n      go: {action}\n  b: {{terminal: true}}\n{top}"


@pytest.mark.parametrize("path", SHIPPED.values(), ids=SHIPPED)
def test_shipped_files_compile_and_suit_an_editor(path):
    world = read_world(path, Settings())
    if world.format == "constraints":
        assert world.definition.system(Settings()).constraints
    elif world.format == "tree":
        assert world.definition.tree().children()
    else:
        assert world.model.transition_count > 0
    if path.suffix == ".yaml":
        assert world.description
        typed = json.loads(json.dumps(yaml.safe_load(path.read_text())))
        assert list(validator(world.format).iter_errors(typed)) == []


def test_the_starter_of_features_describes_blackjack():
    world = read_world("blackjack", Settings(exact=True))
    features = FeatureFile.read(read_source(FEATURES), Limits()).features_of(world.model, world)
    stop, draw = world.model.rows_of(world.model.states.index("14"))
    assert features.values[[stop, draw]].tolist() == [[Fraction(2, 3), 0, 0], [0, 1, Fraction(3, 10)]]


@pytest.mark.parametrize("kind", ["deterministic", "stochastic"])
def test_each_hunt_is_the_same_as_lab_and_as_yaml(kind):
    lab, written = (read_world(f"hunt-{kind}{end}", Settings(exact=True)).model for end in (".lab", ""))
    assert rows(lab) == rows(written)


@pytest.mark.parametrize("kind", ["table", "grid"])
def test_every_key_of_a_schema_is_described(kind):
    def undescribed(rule):
        if isinstance(rule, dict):
            yield from (
                key for key, entry in rule.get("properties", {}).items() if "description" not in entry
            )
            for part in rule.values():
                yield from undescribed(part)

    assert list(undescribed(json.loads(schemas()[kind].read_text()))) == []


def test_names_and_numbers_are_read_as_typed():
    text = "kind: table\nstates:\n  on: {actions: {no: {to: {010: 1e-3, 1:30: 0.999}, reward: -.04}}}\n"
    model = model_of(text + "  010: {terminal: true}\n  1:30: {terminal: yes, reward: 1/13}\n", exact=True)
    assert rows(model) == {
        ("on", "no"): (Fraction(-1, 25), {"010": Fraction(1, 1000), "1:30": Fraction(999, 1000)}),
        ("010", ""): (0, {}),
        ("1:30", ""): (Fraction(1, 13), {}),
    }


def test_repeated_next_states_add_up_and_keep_their_own_rewards():
    model = model_of(table("[{to: b, p: .25, reward: 4}, {end: true, p: .5}, {to: b, p: .25, reward: 8}]"))
    assert rows(model)["a", "go"] == (3, {"b": 0.5})
    assert model.may_end.tolist() == [True, True]
    assert model.outcomes.reward[:3].tolist() == [4, 0, 8]


def test_a_fair_bet_pays_exactly_nothing():
    model = model_of(table("[{to: a, p: 0.1, reward: 2.1}, {to: a, p: 0.7, reward: -0.3}, {to: a, p: 0.2}]"))
    assert model.reward[0] == 0


@pytest.mark.parametrize(
    ("given", "reward"), [("0.1", Fraction(3, 10)), (0.1, Fraction(3, 10)), ("2 * 3", 18), (np.int64(2), 6)]
)
def test_an_override_reaches_the_params_that_use_it(given, reward):
    text = table("{to: b, reward: 'prizes[1]'}", "params: {base: 1, prizes: [0, 3 * base]}")
    assert model_of(text, params={"base": given}, exact=True).reward[0] == reward


def test_a_mapping_may_be_overridden_and_its_keys_may_be_ranges():
    text = table("{to: b, reward: 'deck[5]'}", "params: {deck: {1..9: 2, 10: 3}}")
    found = [
        model_of(text, params=given).reward[0] for given in ({}, {"deck": "{4..6: 7}"}, {"deck": {5: 8}})
    ]
    assert found == [2, 7, 8]


def test_json_aliases_and_merges_are_read():
    as_json = json.dumps({"states": {"a": {"terminal": True, "reward": 2}}, "kind": "table"}, indent="\t")
    assert values(model_of(as_json)) == {"a": 2}
    merged = (
        "kind: table\nstates:\n  a: &end {terminal: true, reward: 2}\n  b: *end\n  c: {<<: *end, reward: 5}\n"
    )
    assert values(model_of(merged)) == {"a": 2, "b": 2, "c": 5}


def test_a_start_may_be_a_distribution():
    start = model_of(table("{to: b}", "start: {b: 1/4, a: 3/4}")).start
    assert (start.states.tolist(), start.probability.tolist()) == ([1, 0], [0.25, 0.75])


def test_a_fault_shows_its_place_text_cause_and_fix():
    assert complaint(table("{to: b}", "discont: 0.9")) == (
        "w:7:1: 'discont' is not a key of this file\n"
        "    discont: 0.9\n"
        "    ^^^^^^^\n"
        "  fix: did you mean 'discount'?"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("{to: c, reward: lots}"), ["w:5:16", "no state 'c'", "w:5:27", "lots"]),
        (table("{to: b, rewrd: 1}"), ["w:5:19", "did you mean 'reward'"]),
        (table("[{to: b, prob: 1}]"), ["w:5:20", "'prob'"]),
        (table("b"), ["w:5:11", "mapping"]),
        (table("{to: b, reward: min(1, 2)}"), ["w:5:27", "quotes"]),
        (table("{to: {(1,1): 1/2}}"), ["w:5", "quotes"]),
        (table("{to: b, reward: wind[y]}"), ["w:5", "quotes"]),
        (table("{to: {b:1}}"), ["w:5", "space after the colon"]),
        (table("{to: b, reward: 0,5}"), ["w:5", "point"]),
        (table("{to: b}", "params:\n  x: [1] + pipe"), ["w:8", "quotes"]),
        (table("{to: b}", "params:\n  x: [q for q in pipe]"), ["w:8", "comprehension"]),
        (table("{to: b, end: true}"), ["w:5", "no next state"]),
        (table("{reward: 1}"), ["w:5", "where it leads"]),
        (table("[{to: a}, {to: b}]"), ["w:5", "no probability"]),
        (table("{to: b, reward: inf}"), ["w:5", "inf"]),
        (table("{to: b, reward: 1e999}"), ["w:5", "too large"]),
        (table("{to: {a: 1.1, b: -0.1}}"), ["w:5:28", "negative", "'go'"]),
        (table("{to: b}", "  c: {}"), ["w:7", "no actions"]),
        (table("{to: b}", "  010: {termnal: true}"), ["w:7", "'terminal'"]),
        (table("{to: b}", "  b: {terminal: true}"), ["w:7", "twice"]),
        (table("{to: b}", "start: c"), ["w:7", "no state 'c'"]),
        (table("{to: b}", "discount: 90"), ["w:7", "between 0 and 1"]),
        (table("{to: b}", "horizon: 2.5"), ["w:7", "whole"]),
        (table("{to: b}", "objective: minimise"), ["w:7", "'minimize'"]),
        (table("{to: b}", "criterion: average\ndiscount: .9"), ["w:8", "discount of 1"]),
        (table("{to: b}", "criterion: average\nhorizon: 3"), ["w:8", "horizon"]),
        (table("{to: b}", "---\nkind: grid"), ["second document"]),
        ("kind: tabel\n", ["w:1:7", "'table'"]),
        ("kind: table\n", ["needs the key 'states'"]),
        ("states:\n  a: {terminal: true}\n", ["kind"]),
        ("kind: table\nstates:\n\ta: {}\n", ["w:3", "tabs"]),
        ("kind: table\nstates: &s {a: *s}\n", ["w:2", "alias"]),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, expected):
    message = complaint(text)
    assert [part for part in expected if part not in message] == [], message


def test_exact_refuses_what_is_no_fraction():
    assert "--exact" in complaint(table("{to: b, reward: sqrt(2)}"), exact=True)


def test_an_unknown_parameter_or_file_gets_the_nearest():
    assert "'living'" in complaint(table("{to: b}", "params: {living: 1}"), params={"livng": 2})
    with pytest.raises(WorldError, match="did you mean 'aima-4x3'"):
        read_world("aima4x3", Settings())


def test_deep_nesting_and_alias_bombs_are_refused_before_they_cost_anything():
    assert "limit on nesting" in complaint("kind: table\nparams: " + "[" * 100_000)
    levels = "".join(f"  p{n + 1}: &p{n + 1} [{', '.join([f'*p{n}'] * 9)}]\n" for n in range(20))
    assert "limit on aliases" in complaint(f"kind: table\nparams:\n  p0: &p0 [1]\n{levels}")
    listed = "".join(f"  p{n + 1}: [{', '.join([f'p{n}'] * 9)}]\n" for n in range(20))
    assert "limit on aliases" in complaint(table("{to: b}", f"params:\n  p0: 1\n{listed}"))


@pytest.mark.parametrize("limit", ["states", "transitions", "nesting", "bytes"])
def test_each_limit_can_be_set(limit):
    with pytest.raises(WorldError, match=f"--limit {limit}=N"):
        _ = read_world("racing", Settings(limits=Limits(**{limit: 2}))).model


def test_a_file_may_close_with_three_dashes():
    assert "w:5:16: there is no state 'c'" in complaint(table("{to: c}", "---\n"))


def test_a_world_may_be_text_or_a_mapping():
    text = """
        kind: table
        discount: 1/2
        states:
          1: {actions: {go: {to: 1, reward: 1/3}}}
    """
    states = {np.int64(1): {"actions": {"go": {"to": 1, "reward": Fraction(1, 3)}}}}
    mapping = {"kind": "table", "discount": np.float64(0.5), "states": states}
    for world in (text, json.dumps(mapping | {"states": {1: states[1]}}, default=str), mapping):
        assert mdp_engine.solve(world, exact=True)[1].value == Fraction(2, 3)


def test_a_fault_in_a_mapping_shows_its_entry():
    with pytest.raises(WorldError, match=r"(?s)<mapping>.*discuont"):
        mdp_engine.load({"kind": "grid", "map": "S +1", "discuont": 0.9})


def test_a_state_of_a_mapping_may_be_a_tuple():
    states = {(0, 0): {"actions": {"go": {"to": (0, 1), "reward": 2}}}, (0, 1): {"terminal": True}}
    assert mdp_engine.solve({"kind": "table", "states": states})[0, 0].value == 2


def test_a_reward_process_needs_no_action():
    assert mdp_engine.solve("random-walk", exact=True).values.tolist() == [
        Fraction(k, 6) for k in range(1, 6)
    ]
    weather = (
        "kind: table\ndiscount: 1/2\nstates: {sun: {reward: 3, to: {sun: 1/2, rain: 1/2}}, rain: {to: rain}}"
    )
    assert mdp_engine.solve(weather, exact=True).values.tolist() == [4, 0]


def test_a_game_tree_keeps_its_players_through_a_conversion(tmp_path):
    leaves = "actions: {a: {end: true, reward: 3}, b: {end: true, reward: 12}}"
    states = f"root: {{to: [min, max, max]}}, min: {{opponent: true, {leaves}}}, max: {{{leaves}}}"
    tree = f"kind: table\nstates: {{{states}}}"
    mdp_engine.convert(tree, tmp_path / "tree.yaml")
    for world in (tree, tmp_path / "tree.yaml"):
        assert mdp_engine.solve(world, exact=True).values.tolist() == [9, 3, 12]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("{to: a, actions: {go: {to: a}}}", "both"),
        ("{to: [a, c]}", "'c'"),
        ("{to: {a: 1/2}}", "sum"),
        ("{to: []}", "at least"),
    ],
)
def test_a_faulty_state_of_chance_is_refused(state, cause):
    with pytest.raises(WorldError, match=cause):
        mdp_engine.solve(f"kind: table\nstates: {{a: {state}}}")
