"""A model as a Graphviz state diagram."""

from collections.abc import Iterator

import numpy as np

from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.model.tensors import END
from mdp_engine.support.arrays import Number
from mdp_engine.support.files import encodable
from mdp_engine.writers.numerals import outcomes_in

# Graphviz reads backslash escapes and HTML entities in a label.
_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"} | {code: " " for code in range(32) if code != 10}
)


def dot_lines(model: Model) -> Iterator[str]:
    """States are ellipses, doubled where terminal. An action with several outcomes branches at a dot."""
    outcomes = model.outcomes
    yield f"digraph {quoted(encodable(model.name))} {{"
    yield "  rankdir=LR;"
    for state, name in enumerate(model.states):
        reward = outcomes.state_reward[state]
        looks = ", peripheries=2" if model.terminal[state] else ""
        if model.opponent is not None and model.opponent[state]:
            looks += ", shape=box"
        yield f"  s{state} [label={quoted(name, f'R = {_short(reward)}' if reward else '')}{looks}];"
    if model.start:
        yield '  start [shape=none, label="start"];'
        for state, chance in zip(*model.start, strict=True):
            yield f"  start -> s{state} [label={quoted(_short(chance) if chance != 1 else '')}];"
    acting = model.action_of_row != NO_ACTION
    if model.may_end[acting].any():
        yield '  end [shape=none, label="end"];'
    for row in np.flatnonzero(acting).tolist():
        yield from _edges(model, row)
    yield "}"


def _edges(model: Model, row: int) -> Iterator[str]:
    tail, action = f"s{model.state_of_row[row]}", model.action_name(row)
    chances: dict[tuple[int, Number], Number] = {}
    for successor, chance, reward in outcomes_in(model, row):
        chances[successor, reward] = chances.get((successor, reward), 0) + chance
    if len(chances) > 1:
        yield f"  a{row} [shape=point];"
        yield f"  {tail} -> a{row} [label={quoted(action)}, arrowhead=none];"
        tail, action = f"a{row}", ""
    for (successor, reward), chance in chances.items():
        numbers = f"p = {_short(chance)}" + (f", r = {_short(reward)}" if reward else "")
        head = "end" if successor == END else f"s{successor}"
        yield f"  {tail} -> {head} [label={quoted(action, numbers)}];"


def _short(number: Number) -> str:
    return f"{float(number):.6g}"


def quoted(*lines: str) -> str:
    return '"' + "\n".join(filter(None, lines)).translate(_ESCAPES) + '"'
