"""A block of states: its pairs of a state and an action, and the rows that they come to."""

from typing import NamedTuple

import numpy as np

from mdp_engine.expressions.columns import Vector, integers, take, whole_numbers
from mdp_engine.expressions.grouping import ROOM
from mdp_engine.model.tensors import END
from mdp_engine.rules.paths import Paths, joined
from mdp_engine.rules.space import ActionFamily, Codes
from mdp_engine.support.arrays import Flags, Indices, Numbers, pick_runs, starts_from


class RowBlock(NamedTuple):
    """The rows of a block of states. A row's expected reward is `gains - losses`."""

    state: Indices
    """(rows,): within the block."""
    action: Indices
    gains: Numbers
    """(rows, rewards)"""
    losses: Numbers
    may_end: Flags
    length: Indices
    successor: Codes
    """(outcomes,): `END` occurs only where rewards are kept for each outcome."""
    probability: Numbers
    reward: Numbers
    """(outcomes,), or empty."""

    @property
    def transitions(self) -> int:
        return max(len(self.successor), len(self.state))


class Pairs(NamedTuple):
    """States of a block, each with one combination of an action's arguments."""

    family: ActionFamily
    codes: Codes
    variables: dict[str, Vector]
    state: Indices
    choice: Indices

    def take(self, chosen: Indices) -> "Pairs":
        return self._replace(state=self.state.take(chosen), choice=self.choice.take(chosen))

    def columns(self) -> dict[str, Vector]:
        variables = {name: take(value, self.state) for name, value in self.variables.items()}
        return variables | self.family.arguments.decode(self.choice)


def merged_by_successor(paths: Paths, successor: Codes, ended: list[Paths]) -> tuple[Paths, Codes]:
    table = None
    if successor.dtype == object:
        table, successor = np.unique(successor, return_inverse=True)
    parts = [paths.bind({"to": integers(successor, ROOM - 1)})]
    parts += [part.bind({"to": END}) for part in ended]
    paths = joined(parts)
    if paths.roundings:
        paths = paths.merged()
    successor = whole_numbers(paths.columns["to"], len(paths))
    return paths, successor if table is None else np.append(table, END)[successor]


def in_state_order(parts: list[RowBlock]) -> RowBlock:
    if len(parts) == 1:
        return parts[0]
    rows = RowBlock(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    order = np.argsort(rows.state, kind="stable")
    outcomes = pick_runs(starts_from(rows.length), order)[1]
    per_outcome = [array.take(outcomes) if len(array) else array for array in rows[-3:]]
    return RowBlock._make([*(array.take(order, axis=0) for array in rows[:-3]), *per_outcome])
