"""A share's part of a given policy."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mdp_engine.model.model import Model
from mdp_engine.model.names import ListedNames
from mdp_engine.model.policy import Policy
from mdp_engine.model.shares import MOST_SHOWN, Share
from mdp_engine.readers.inputs import by_state
from mdp_engine.readers.inputs.policies import UNIFORM, AnyPolicy, PolicyResult, is_expression, read_policy
from mdp_engine.readers.world import Compiled, World
from mdp_engine.support.arrays import Indices, starts_from
from mdp_engine.support.errors import Position
from mdp_engine.support.ranks import Ranks


def read_share_of_policy(given: AnyPolicy, world: World, share: Share, ranks: Ranks) -> Policy:
    """`world` holds the share. On every rank the policy has chances, or on none."""
    if _is_a_rule(given, world):
        with ranks.agreeing():
            policy = read_policy(given, world)
    else:
        policy = _read_by_one(given, world, share, ranks)
    if not ranks.largest(any(rule.probability is not None for rule in (policy, *policy.later))):
        return policy
    return _by_rule(policy, lambda rule: replace(rule, probability=rule.chances.astype(float), later=()))


def _is_a_rule(given: AnyPolicy, world: World) -> bool:
    """Whether it gives any state's action without listing the others'."""
    if not isinstance(given, str):
        return callable(given) or (isinstance(given, PolicyResult) and given.model.peers.is_shared)
    if given in world.model.actions or given.lower() == UNIFORM:
        return True
    is_one_phrase = len(by_state.split_at_commas(given)) == 1 and not given.startswith(("[", "{"))
    return world.format == "rules" and is_one_phrase and not by_state.is_file(given) and is_expression(given)


def _read_by_one(given: AnyPolicy, world: World, share: Share, ranks: Ranks) -> Policy:
    """The first rank reads the list, against every state's name and actions, and deals it out."""
    model, span = world.model, share.span
    place = Position(os.fspath(given)) if isinstance(given, str | os.PathLike) else None
    world.settings.limits.check("states", share.whole_count, place)
    layout = share.whole_layout() if share.whole_layout and share.whole_count <= MOST_SHOWN else None
    own = span, list(model.states), np.diff(model.row_start), model.action_of_row
    outlines = ranks.exchanged([own, *[None] * (ranks.count - 1)])
    parts: list[Policy | None] = [None] * ranks.count
    with ranks.agreeing():
        if not ranks.rank:
            _, names, counts, actions = zip(
                *(own for own in outlines if own and not own[0].is_spare), strict=True
            )
            whole = _outline(
                model, [name for own in names for name in own], *map(np.concatenate, (counts, actions))
            )
            whole = replace(whole, make_layout=lambda: layout)
            compiled = World(model.name, "", "arrays", Compiled(whole))
            settings = replace(world.settings, params={}, optimize=None, convention=None)
            policy = read_policy(given, replace(compiled, settings=settings, compiled_by=compiled))
            parts = [own and _part(policy, own[0].first, own[0].stop) for own in outlines]
    part = ranks.exchanged(parts)[0]
    assert part is not None
    return part


def _outline(share: Model, names: list[str], counts: Indices, actions: Indices) -> Model:
    """The whole model's states and actions, with no transitions."""
    return Model(
        row_start=starts_from(counts),
        transition_start=np.zeros(len(actions) + 1, np.int32),
        successor=share.successor[:0],
        probability=share.probability[:0],
        reward=np.zeros(len(actions)),
        may_end=np.ones(len(actions), bool),
        goal=share.goal,
        states=ListedNames(names),
        actions=share.actions,
        action_of_row=actions,
    )


def _part(policy: Policy, first: int, stop: int) -> Policy:
    row_start = policy.row_start[first : stop + 1] - (before := policy.row_start[first])

    def cut(rule: Policy) -> Policy:
        own = slice(rule.start[first], rule.start[stop])
        return Policy(
            row_start, rule.rows[own] - before, None if rule.probability is None else rule.probability[own]
        )

    return _by_rule(policy, cut)


def _by_rule(policy: Policy, change: Callable[[Policy], Policy]) -> Policy:
    """With each decision rule changed. Those that shared their arrays still do."""
    rules = {id(rule.rows): rule for rule in (policy, *policy.later)}
    changed = {key: change(rule) for key, rule in rules.items()}
    later = tuple(changed[id(rule.rows)] for rule in policy.later)
    return replace(changed[id(policy.rows)], later=later, is_settled=policy.is_settled)
