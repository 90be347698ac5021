"""A parsed expression: a small closed set of nodes, each knowing where it stands in the text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from mdp_engine.expressions.reals import CONSTANTS
from mdp_engine.support.errors import Fault, Position, suggestion

TextSpan: TypeAlias = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Syntax:
    span: TextSpan
    parts: tuple["Syntax", ...]


@dataclass(frozen=True, eq=False)
class Literal(Syntax):
    value: int | Fraction


@dataclass(frozen=True, eq=False)
class Name(Syntax):
    name: str


@dataclass(frozen=True, eq=False)
class Call(Syntax):
    """An operator (`+`, `not`, `negative`) or a function, applied to the parts."""

    name: str


@dataclass(frozen=True, eq=False)
class Relation(Syntax):
    """A chain, with one operator between each part and the next."""

    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Logic(Syntax):
    """`or` stops at the first true part, `and` at the first false one."""

    stop_at: bool


class Conditional(Syntax):
    """The parts are the condition, the value if it holds, and the value if not."""


class ListDisplay(Syntax):
    """A list of the parts."""


class Lookup(Syntax):
    """The parts are a list or a mapping, and an index or a key."""


class Slice(Syntax):
    """The parts are a list, a start, a stop and a stride. A plain `Syntax` stands for one left out."""


@dataclass(frozen=True, eq=False)
class Comprehension(Syntax):
    """One `for` of a comprehension. The parts are the list, the filter and what each pass yields."""

    targets: str | tuple[str, ...]
    nested: bool
    """Whether what it yields is the next `for` of the same comprehension."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.targets,) if isinstance(self.targets, str) else self.targets


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    root: Syntax
    position: Position | None = None

    @cached_property
    def names(self) -> dict[str, Name]:
        """The names that it reads from outside, each with its first use."""
        return {node.name: node for node in reversed(list(_free_names(self.root, frozenset())))}

    @cached_property
    def calls(self) -> list[Call]:
        return [node for node in descendants(self.root) if isinstance(node, Call)]

    def names_outside(self, *known: Collection[str]) -> list[tuple[str, Name]]:
        """Those of `names` that are in none of the collections, in the order of the text."""
        unknown = (item for item in self.names.items() if not any(item[0] in names for names in known))
        return sorted(unknown, key=lambda item: item[1].span)

    def unknown_names(self, known: Collection[str]) -> Iterator[Fault]:
        for name, node in self.names_outside(known, CONSTANTS):
            yield Fault(f"unknown name '{name}'", suggestion(name, known), self.position_of(node))

    def part(self, node: Syntax) -> "Expression":
        return Expression(self.text, node, self.position)

    def source(self, node: Syntax | None = None) -> str:
        return self.text[slice(*(node or self.root).span)]

    def position_of(self, node: Syntax | None = None) -> Position | None:
        return locate(self.text, (node or self.root).span, self.position)


def descendants(node: Syntax) -> Iterator[Syntax]:
    yield node
    for part in node.parts:
        yield from descendants(part)


def locate(text: str, span: TextSpan, position: Position | None) -> Position | None:
    """Where a span of the text stands in the file: the whole text's place, if it is folded or escaped."""
    if position is None or not position.column:
        return position
    for quotes in (0, 1):
        first = position.column - 1 + quotes
        if position.text.startswith(text[: max(span[1], 1)], first):
            return replace(position, column=first + span[0] + 1, width=max(span[1] - span[0], 1))
    return position


def _free_names(node: Syntax, bound: frozenset[str]) -> Iterator[Name]:
    if isinstance(node, Name) and node.name not in bound:
        yield node
    for place, part in enumerate(node.parts):
        if isinstance(node, Comprehension) and place == 1:
            bound = bound.union(node.names)
        yield from _free_names(part, bound)
