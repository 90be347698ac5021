"""What a traced run reports as it goes. Numbers are as the user reads them: costs are not negated."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from mdp_engine.model.policy import Policy
from mdp_engine.support.arrays import Number, Numbers


class Term(NamedTuple):
    """One outcome: probability * (reward + discount * value)."""

    probability: Number
    reward: Number
    successor: int
    """A state, or `END`."""
    value: Number


class ActionValue(NamedTuple):
    """One action's arithmetic: the state's reward plus the terms make `value`."""

    row: int
    terms: tuple[Term, ...]
    value: Number


@dataclass(frozen=True)
class Update:
    """One state was backed up."""

    sweep: int
    state: int
    state_reward: Number
    old: Number
    new: Number
    best: ActionValue
    actions: tuple[ActionValue, ...]
    followed: tuple[ActionValue, ...] = ()
    """Where a given policy decides, the actions that it may take. `best` is then the first."""
    chances: tuple[Number, ...] = ()
    """The probability of each of those."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """Every state has been backed up once more."""

    sweep: int
    change: Number
    values: Numbers


@dataclass(frozen=True, eq=False)
class Round:
    """A policy was evaluated, and then improved."""

    sweep: int
    values: Numbers
    policy: Policy
    improved: Policy
    q: Numbers
    steered: tuple[int, ...] = ()
    """At discount 1, the states in which `improved` is not by `q`, which would not get out of a loop."""


Event: TypeAlias = Update | Sweep | Round
