"""Execution paths through an action, many side by side in arrays, each with its probability."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.expressions.columns import Vector, doubles, keys_of, settled, take, value_at, values_at
from mdp_engine.expressions.deferral import is_deferred, roughly
from mdp_engine.expressions.grouping import joint_key, sort_key
from mdp_engine.expressions.scalars import show
from mdp_engine.expressions.stacking import stack
from mdp_engine.model.builder import summed_groups
from mdp_engine.rules.program import Draw, Target
from mdp_engine.support.arrays import Flags, Indices, Numbers, starts_from
from mdp_engine.support.errors import Position

LEAST_PROBABILITY = 1e-300
"""What stands for any smaller one, so that an outcome that can happen is never lost to underflow."""
_MOST_DRAWS_SHOWN = 12


@dataclass(eq=False)
class OutcomeLimitError(Exception):
    """There would be more paths at once than the limit allows."""

    size: int
    limit: int
    position: Position | None


@dataclass(frozen=True, eq=False)
class Paths:
    origin: Indices
    """Ascending: where each path began, such as which state and action."""
    probability: Numbers
    columns: dict[str, Vector]
    reward: Vector = 0
    """What each path has been paid, where outcomes are kept apart by that."""
    roundings: int = 0
    """How many roundings a probability may be off by."""
    event: Indices | None = None
    """While a fault is being explained: each path's latest event."""

    def __len__(self) -> int:
        return len(self.origin)

    def keep(self, names: Collection[str]) -> "Paths":
        return replace(self, columns={name: value for name, value in self.columns.items() if name in names})

    def bind(self, columns: dict[str, Vector]) -> "Paths":
        return replace(self, columns=self.columns | columns)

    def take(self, rows: Indices, probability: Numbers | None = None) -> "Paths":
        return Paths(
            self.origin.take(rows),
            self.probability.take(rows) if probability is None else probability,
            {name: take(value, rows) for name, value in self.columns.items()},
            take(self.reward, rows),
            self.roundings,
            None if self.event is None else self.event.take(rows),
        )

    def starts(self, origins: int) -> Indices:
        return starts_from(np.bincount(self.origin, minlength=origins))

    def merged(self) -> "Paths":
        """Merge the paths of an origin that hold the same values, adding their probabilities. Sorted."""
        paths = self._merged_by(values := [*self.columns.values(), self.reward])
        if not any(map(is_deferred, values)):
            return paths
        # Two deferred numbers may be equal. They are worked out only if they are nearly so.
        values = [*paths.columns.values(), paths.reward]
        if paths._sorted_by(list(map(roughly, values)))[1].all():
            return paths
        *columns, reward = values = list(map(settled, values))
        return replace(
            paths, columns=dict(zip(paths.columns, columns, strict=True)), reward=reward
        )._merged_by(values)

    def _sorted_by(self, values: list[Vector]) -> tuple[Indices, Flags]:
        return sort_key(*joint_key([self.origin, *keys_of(values)], len(self)))

    def _merged_by(self, values: list[Vector]) -> "Paths":
        order, fresh = self._sorted_by(values)
        if fresh.all():
            return self.take(order)
        first, probability = summed_groups(self.probability, order, fresh)
        return replace(self.take(first, probability), roundings=self.roundings + 1)


def certain(count: int, columns: dict[str, Vector], exact: bool) -> Paths:
    """One path of probability 1 for each origin."""
    return Paths(np.arange(count), np.ones(count, object if exact else float), columns)


def joined(parts: Sequence[Paths]) -> Paths:
    """All these paths, in the order of their origins. Parts that have any must have the same names."""
    parts = [paths for paths in parts if len(paths)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    counts = list(map(len, parts))
    history = [paths.event for paths in parts if paths.event is not None]
    whole = Paths(
        np.concatenate([paths.origin for paths in parts]),
        np.concatenate([paths.probability for paths in parts]),
        {name: stack([paths.columns[name] for paths in parts], counts) for name in parts[0].columns},
        stack([paths.reward for paths in parts], counts),
        max(paths.roundings for paths in parts),
        np.concatenate(history) if history else None,
    )
    return whole.take(np.argsort(whole.origin, kind="stable"))


def numbers(column: Vector, count: int, exact: bool) -> Numbers:
    """A column of numbers, as a model holds them."""
    return np.array(values_at(column, np.arange(count)), object) if exact else doubles(column, count)


def product(first: Numbers, second: Numbers) -> Numbers:
    """The product of probabilities, kept from underflowing to 0."""
    with np.errstate(under="ignore"):
        both: Numbers = first * second
    return both if both.dtype == object else np.maximum(both, LEAST_PROBABILITY, out=both)


class _Events(NamedTuple):
    """One instruction's events, one for each path, numbered from `first`."""

    first: int
    earlier: Any
    """For each path, its event before this one."""
    cause: Draw | Target
    values: Vector
    """What was drawn, or the indices that were set."""


class History:
    """The draws and assignments along each path, kept only while a fault is being explained."""

    def __init__(self) -> None:
        self._events: list[_Events] = []
        self._count = 0

    def record(self, paths: Paths, cause: Draw | Target, values: Vector) -> Paths:
        self._events.append(_Events(self._count, paths.event, cause, values))
        self._count += len(paths)
        return replace(paths, event=np.arange(self._count - len(paths), self._count))

    def draws(self, latest: int) -> str:
        """Such as `card=3, card=10`."""
        drawn = [
            f"{cause.name}={show(value)}" for cause, value in self._back(latest) if isinstance(cause, Draw)
        ]
        return ", ".join(["..."] * (len(drawn) > _MOST_DRAWS_SHOWN) + drawn[:_MOST_DRAWS_SHOWN][::-1])

    def last_set(self, latest: int, variable: str, indices: list[int]) -> Position | None:
        for cause, value in self._back(latest):
            if isinstance(cause, Target) and cause.variable == variable and value == indices[: len(value)]:
                return cause.position
        return None

    def _back(self, latest: int) -> Iterator[tuple[Draw | Target, Any]]:
        for event in reversed(self._events):
            if latest >= event.first:
                yield event.cause, value_at(event.values, latest - event.first)
                latest = event.earlier[latest - event.first]
