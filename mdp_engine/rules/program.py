"""The compiler's input: actions as instructions, each of which knows the names that it reads and writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from mdp_engine.expressions.tree import Expression
from mdp_engine.support.errors import Position
from mdp_engine.support.limits import Limits

NameSet: TypeAlias = frozenset[str]


@dataclass(frozen=True, eq=False)
class Instruction:
    reads: NameSet
    """The names that it reads itself, those behind a named expression included."""

    @property
    def writes(self) -> NameSet:
        return frozenset()

    def needs(self, after: NameSet) -> NameSet:
        """Liveness analysis: the names that are live before it, given those that are live after it."""
        return self.reads | (after - self.writes)


class Alternative(NamedTuple):
    """An entry of a mapping from values to probabilities."""

    value: Expression
    last: Expression | None
    """Where `value` begins a range, its other end."""
    probability: Expression
    slack: float
    """How far the probability may be off, given its decimal places. NaN leaves that to its value."""


@dataclass(frozen=True, eq=False)
class Binding(Instruction):
    name: str

    @property
    def writes(self) -> NameSet:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Draw(Binding):
    distribution: Expression | list[Alternative]
    position: Position


@dataclass(frozen=True, eq=False)
class Let(Binding):
    value: Expression


@dataclass(frozen=True, eq=False)
class Reward(Instruction):
    amount: Expression
    name: str


@dataclass(frozen=True, eq=False)
class Terminate(Instruction):
    condition: Expression


class Target(NamedTuple):
    variable: str
    indices: tuple[Expression, ...]
    value: Expression
    position: Position


@dataclass(frozen=True, eq=False)
class Assign(Instruction):
    targets: Sequence[Target]

    @cached_property
    def writes(self) -> NameSet:
        return frozenset(target.variable for target in self.targets)


@dataclass(frozen=True, eq=False)
class Compound(Instruction):
    body: Sequence[Instruction]

    @cached_property
    def writes(self) -> NameSet:
        return frozenset().union(*(part.writes for part in self.body))

    @cached_property
    def is_random(self) -> bool:
        return any(isinstance(part, Draw) for part in self.instructions())

    @cached_property
    def paid_from(self) -> NameSet:
        """The names that its rewards and lets read."""
        return frozenset().union(
            *(part.reads for part in self.instructions() if isinstance(part, Let | Reward))
        )

    def instructions(self) -> Iterator[Instruction]:
        """The simple ones, at any depth."""
        for part in self.body:
            yield from part.instructions() if isinstance(part, Compound) else [part]

    def needs(self, after: NameSet) -> NameSet:
        return self.needed_along(after)[0]

    def needed_along(self, after: NameSet) -> list[NameSet]:
        """The live names before each instruction of the body, and lastly after them all."""
        if after not in self._needed:
            needed = [after]
            for part in reversed(self.body):
                needed.append(part.needs(needed[-1]))
            self._needed[after] = needed[::-1]
        return self._needed[after]

    @cached_property
    def _needed(self) -> dict[NameSet, list[NameSet]]:
        return {}


class ActionStep(Compound):
    """One step of an action. It runs once for each distinct combination of the names that it needs."""


@dataclass(frozen=True, eq=False)
class Branch(Compound):
    condition: Expression

    def needs(self, after: NameSet) -> NameSet:
        return self.reads | after | self.needed_along(after)[0]


class While(Branch):
    """Runs its body again and again, for as long as the condition holds."""


class Action(NamedTuple):
    name: str
    when: Expression | None
    body: Compound
    position: Position


class Use(NamedTuple):
    """An expression of the file, with the names besides the parameters and symbols that it may read."""

    expression: Expression
    names: NameSet
    is_distribution: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """All of a world that no parameter changes."""

    variables: NameSet
    variables_position: Position
    lets: Mapping[str, Expression]
    terminal: Expression | None
    reward: Mapping[str, Expression]
    """R(s), by the name of each reward."""
    reward_names: Sequence[str]
    """Of all that it pays anywhere; at least one."""
    labels: Mapping[str, Expression]
    opponent: Expression | None
    start: Action | None
    """Sets every variable, for the states that episodes begin in."""
    only_reachable: bool
    actions: Sequence[Action]
    symbols: NameSet
    uses: Sequence[Use]
    """Every expression above."""


class CompileOptions(NamedTuple):
    exact: bool
    normalize: bool
    limits: Limits
