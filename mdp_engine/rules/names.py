"""The states of a rules world: their names, their variables, and their places in a grid."""

import re
from functools import cached_property
from math import prod

import numpy as np

from mdp_engine.expressions.columns import Vector
from mdp_engine.expressions.grouping import group
from mdp_engine.model.layout import NO_STATE, Axis, Layout
from mdp_engine.model.names import Names
from mdp_engine.rules.space import Codes, Space
from mdp_engine.rules.typed_columns import typed_columns
from mdp_engine.support.arrays import Indices, Numbers, index_type

MOST_PANELS = 8
_MOST_CELLS_A_STATE = 20
"""A grid with more panels than fit a page, or emptier than this, reads worse than a list."""
_NAMES_A_SEARCH = 10
"""To parse one name takes longer than to enter so many in a table of them all."""


class VariableNames(Names):
    """States that are combinations of variables' values: all, or those with the given sorted codes."""

    def __init__(self, space: Space, codes: Codes | None = None) -> None:
        self.space, self._searches = space, 0
        self._codes = None if codes is None or len(codes) == space.size else codes
        first, *others = space.variables.values()
        named = zip(space.variables, space.templates(), strict=True)
        listed = ",".join(f"{name}={value}" for name, value in named)
        self._template = listed if others or first.shape else "{}"

    def __len__(self) -> int:
        return self.space.size if self._codes is None else len(self._codes)

    def take(self, states: Indices) -> list[str]:
        return self.space.labels(self.codes(states), self._template)

    def find(self, name: str) -> int | None:
        self._searches += 1
        if _NAMES_A_SEARCH * self._searches > len(self) and (state := super().find(name)) is not None:
            return state
        if not (match := self._pattern.fullmatch(name)):
            return None
        labels = zip(self.space.domains, match.groups(), strict=True)
        places = [domain.place_of_label(label) for domain, label in labels]
        if min(places, default=0) < 0:
            return None
        code = self.space.codes((np.array([place]) for place in places), 1)
        state = int(code[0] if self._codes is None else np.searchsorted(self._codes, code)[0])
        return state if state < len(self) and self.codes(np.array([state]))[0] == code[0] else None

    def advice(self, name: str) -> str:
        """Says which variable is wrong. A similar name would be no help, since it is another state's."""
        if not (match := self._pattern.fullmatch(name.replace(" ", ""))):
            return f"name one like '{self[0]}'"
        owners = (own.name for own in self.space.variables.values() for _ in range(prod(own.shape)))
        for variable, domain, label in zip(owners, self.space.domains, match.groups(), strict=True):
            if domain.place_of_label(label) < 0:
                return f"'{variable}' is never {label}: its values are {domain}"
        return "it cannot be reached from the start; write 'states: all' to include it"

    def columns(self, states: Indices) -> dict[str, Vector]:
        """Each variable's values in these states."""
        return self.space.decode(self.codes(states))

    def parts(self, states: Indices) -> dict[str, Numbers]:
        return typed_columns(self.space, self.codes(states))

    def codes(self, states: Indices) -> Codes:
        return states.astype(np.int64, copy=False) if self._codes is None else self._codes[states]

    def states(self, codes: Codes) -> Indices:
        """The inverse of `codes`, for codes that are those of states."""
        if self._codes is None:
            return codes
        if self.space.size <= 4 * len(self):
            return self._state_of_code.take(codes)
        return np.searchsorted(self._codes, codes)

    def layout(self) -> Layout | None:
        """The two variables with the most values make a grid, and the others' few combinations its panels."""
        variables = list(self.space.variables.values())
        if len(variables) < 2 or any(variable.shape for variable in variables):
            return None
        places = self.space.places(self.codes(np.arange(len(self))))
        groups = [group([column], len(self)) for column in places]
        sizes = [len(examples) for _, examples in groups]
        axes = sorted(sorted(range(len(sizes)), key=lambda index: -sizes[index])[:2])
        others = [index for index in range(len(sizes)) if index not in axes]
        panels = group([places[index] for index in others], len(self))
        shape = (len(panels.examples), *(sizes[axis] for axis in axes))
        if shape[0] > MOST_PANELS or prod(shape) > _MOST_CELLS_A_STATE * len(self) + 1000:
            return None
        cells = np.full(shape, NO_STATE, index_type(len(self)))
        cells[panels.of_row, groups[axes[0]].of_row, groups[axes[1]].of_row] = np.arange(len(self))

        def labels(index: int, states: Indices) -> list[str]:
            return variables[index].domain.labels(places[index][states])

        rows, columns = (Axis(variables[axis].name, labels(axis, groups[axis].examples)) for axis in axes)
        titles = [[f"{variables[i].name}={label}" for label in labels(i, panels.examples)] for i in others]
        return Layout(cells, rows, columns, list(map(",".join, zip(*titles, strict=True))) or [""])

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(r"([^,\[\]]+)".join(map(re.escape, self._template.split("{}"))))

    @cached_property
    def _state_of_code(self) -> Indices:
        states = np.zeros(self.space.size, index_type(len(self)))
        states[self._codes] = np.arange(len(self))
        return states
