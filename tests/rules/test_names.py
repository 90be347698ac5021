"""A rules world's states are found by parsing their names or, once many are asked for, in a table."""

import mdp_engine

WORLD = """
kind: rules
variables: {stock: 0..299, busy: bool}
actions: {wait: {reward: 1}}
"""


def test_one_name_is_found_without_listing_the_others():
    states = mdp_engine.load(WORLD).model.states
    assert states.find("stock=7,busy=true") == 15
    assert "_by_name" not in vars(states)


def test_every_name_is_found_and_no_other():
    states = mdp_engine.load(WORLD).model.states
    names = [f"stock={stock},busy={busy}" for stock in range(301) for busy in ("false", "true")]
    assert list(map(states.find, names)) == [*range(600), None, None]
