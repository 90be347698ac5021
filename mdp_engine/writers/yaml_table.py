"""A model as a `kind: table` world."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import yaml

from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.support.arrays import Number
from mdp_engine.support.errors import refusal
from mdp_engine.support.files import encodable
from mdp_engine.writers.numerals import exactly, goal_of, outcomes_in

_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_]\w*|0|[1-9][0-9]*", re.ASCII)
_LONGEST_KEY = 1000


def yaml_lines(model: Model, description: str = "") -> Iterator[str]:
    states, actions = list(map(_name, model.states)), list(map(_name, model.actions))
    yield "kind: table"
    yield f"name: {_scalar(encodable(model.name))}"
    if description:
        yield f"description: {_scalar(description)}"
    yield from (f"{key}: {text}" for key, text in goal_of(model).items())
    if model.start:
        yield f"start: {_distribution(states, model.start.states.tolist(), model.start.probability.tolist())}"
    yield "states:"
    for state, (first, last) in enumerate(pairwise(model.row_start.tolist())):
        reward = model.outcomes.state_reward.item(state)
        if model.terminal[state]:
            yield f"  {states[state]}: {{terminal: true{_reward(reward)}}}"
            continue
        yield f"  {states[state]}:"
        if reward:
            yield f"    reward: {exactly(reward)}"
        if model.opponent is not None and model.opponent[state]:
            yield "    opponent: true"
        yield "    actions:"
        for row in range(first, last):
            yield from _action(actions[model.action_of_row[row]], states, outcomes_in(model, row))


def _action(name: str, states: list[str], outcomes: list[tuple[int, Number, Number]]) -> Iterator[str]:
    targets, chances, rewards = zip(*outcomes, strict=True)
    if targets == (END,):
        yield f"      {name}: {{end: true{_reward(rewards[0])}}}"
    elif END not in targets and len(set(targets)) == len(targets) and len(set(rewards)) == 1:
        yield f"      {name}: {{to: {_distribution(states, targets, chances)}{_reward(rewards[0])}}}"
    else:
        yield f"      {name}:"
        for target, chance, reward in outcomes:
            where = "end: true" if target == END else f"to: {states[target]}"
            yield f"        - {{{where}, p: {exactly(chance)}{_reward(reward)}}}"


def _distribution(states: list[str], targets: Sequence[int], chances: Sequence[Number]) -> str:
    if len(targets) == 1:
        return states[targets[0]]
    entries = (f"{states[to]}: {exactly(chance)}" for to, chance in zip(targets, chances, strict=True))
    return f"{{{', '.join(entries)}}}"


def _reward(reward: Number) -> str:
    return f", reward: {exactly(reward)}" if reward else ""


def _name(name: str) -> str:
    if not name or len(written := _scalar(name)) > _LONGEST_KEY:
        raise refusal(f"YAML cannot have '{name[:40]}' as a key", "rename it, or convert to .npz")
    return written


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    if text.isprintable() and unicodedata.is_normalized("NFC", text):
        return "'" + text.replace("'", "''") + "'"
    return yaml.dump(text, default_style='"', width=2**30).rstrip("\n")
