"""Combinations of variables' values, numbered in mixed radix with the first variable slowest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mdp_engine.expressions.columns import Vector
from mdp_engine.expressions.grouping import ROOM
from mdp_engine.expressions.scalars import show
from mdp_engine.model.names import RoundedActions
from mdp_engine.rules.domains import Domain, FiniteVariable
from mdp_engine.rules.program import Action
from mdp_engine.support.arrays import Indices
from mdp_engine.support.errors import refusal

Codes: TypeAlias = NDArray[Any]
"""The numbers of some combinations: 64-bit integers, or Python's own where those are too small."""


class Space:
    def __init__(self, variables: Sequence[FiniteVariable]) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.domains = [variable.domain for variable in variables for _ in range(prod(variable.shape))]
        """That of each cell, in order."""
        self.size = prod(map(len, self.domains))
        self.code_type = np.int64 if self.size < ROOM else object
        self._words = list(_words([len(domain) for domain in self.domains]))

    def places(self, codes: Codes) -> list[Indices]:
        """For each cell, where its value stands in its domain."""
        places: list[Indices] = []
        for radices in reversed(self._words):
            word = codes.astype(np.int64, copy=False) if len(self._words) == 1 else None
            if word is None:
                word, codes = (codes % prod(radices)).astype(np.int64), codes // prod(radices)
            for radix in reversed(radices[1:]):
                rest = word // radix
                places.append(word - rest * radix)
                word = rest
            places.append(word)
        return places[::-1]

    def codes(self, places: Iterator[Indices], count: int) -> Codes:
        codes: Codes = np.zeros(count, self.code_type)
        for radices in self._words:
            word = next(places).astype(np.int64)
            for radix in radices[1:]:
                word *= radix
                word += next(places)
            codes = word if self.size < ROOM else codes * prod(radices) + word.astype(object)
        return codes

    def decode(self, codes: Codes) -> dict[str, Vector]:
        """Each variable's column."""
        cells = (domain.values(at) for domain, at in zip(self.domains, self.places(codes), strict=True))
        return {name: variable.nested(cells) for name, variable in self.variables.items()}

    def labels(self, codes: Codes, template: str) -> list[str]:
        """The template, filled in with each combination's cells."""
        *befores, after = template.split("{}")
        cells = map(_labels_after, befores, self.domains, self.places(codes))
        return list(map("".join, zip(*cells, repeat(after, len(codes)), strict=True)))

    def templates(self) -> list[str]:
        """For each variable, its value with a field for each cell."""
        return [show(variable.nested(repeat("{}"))) for variable in self.variables.values()]


class ActionFamily(NamedTuple):
    """An action with arguments: one action of the model for each combination of their values."""

    action: Action
    arguments: Space
    first: int
    """Where its actions begin among the model's."""

    def names(self, choices: Indices) -> list[str]:
        name = self.action.name
        if not self.arguments.variables:
            return [name] * len(choices)
        labels = self.arguments.labels(choices, ",".join(self.arguments.templates()))
        return [f"{name}({label})" for label in labels]

    def in_full(self) -> "ActionFamily":
        """With no argument's label rounded."""
        arguments = self.arguments.variables.values()
        return self._replace(
            arguments=Space([replace(own, domain=own.domain.in_full()) for own in arguments])
        )


def action_names(families: Sequence[ActionFamily]) -> list[str]:
    names: dict[str, None] = {}
    for family in families:
        own = dict.fromkeys(family.names(np.arange(family.arguments.size)))
        if repeated := names.keys() & own:
            raise refusal(f"two actions are called '{min(repeated)}'", "rename one", family.action.position)
        names |= own
    if not any(domain.is_rounded for family in families for domain in family.arguments.domains):
        return list(names)
    rounded = RoundedActions(names)
    in_full = action_names([family.in_full() for family in families])
    rounded.in_full = {name: index for index, name in enumerate(in_full)}
    return rounded


def _labels_after(before: str, domain: Domain, places: Indices) -> list[str]:
    """Each value's label with a prefix. Where values repeat, each string is made once."""
    if not len(places) or 2 * (span := int(places.max()) - (low := int(places.min()))) >= len(places):
        return [before + label for label in domain.labels(places)]
    distinct = np.array([before + label for label in domain.labels(low + np.arange(span + 1))], object)
    labels: list[str] = distinct[places - low].tolist()
    return labels


def _words(radices: list[int]) -> Iterator[list[int]]:
    """Runs of cells whose combinations fit a machine integer, so that few operations need larger ones."""
    word: list[int] = []
    size = 1
    for radix in radices:
        if size * radix >= ROOM:
            yield word
            word, size = [], 1
        word.append(radix)
        size *= radix
    if word:
        yield word
