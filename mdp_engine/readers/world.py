"""A world: a checked file that is not yet numbers, and compiles with given settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

from mdp_engine.expressions.degrees import degree
from mdp_engine.expressions.scalars import Value
from mdp_engine.expressions.tree import Expression
from mdp_engine.model.goal import UNSTATED, Criterion, Goal, Objective
from mdp_engine.model.model import Model
from mdp_engine.model.rewards import rewards_of
from mdp_engine.readers.fractions import in_fractions
from mdp_engine.readers.questions import Question, posed, typed, words_in
from mdp_engine.readers.text.headings import ChosenRoles
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.support.arrays import Flags, Indices
from mdp_engine.support.errors import Fault, Position, raise_faults, refusal, suggestion
from mdp_engine.support.limits import USUAL_LIMITS, Limits

Convention: TypeAlias = Literal["state", "entry", "exit"]
"""When a grid's cell pays its reward."""
Role: TypeAlias = Literal["rewards", "discount", "other"]
"""Affinely in the rewards and nowhere else, as the discount and nowhere else, or in some other way."""


@dataclass(frozen=True)
class Settings(Question):
    """The user's options, which override the file. None leaves a choice to the file."""

    params: Mapping[str, object] = field(default_factory=dict)
    """Python numbers, lists and mappings, or text as it would stand in the file."""
    discount: Fraction | None = None
    horizon: int | None = None
    criterion: Criterion | None = None
    objective: Objective | None = None
    convention: Convention | None = None
    normalize: bool = False
    trust_names: bool = False
    exact: bool = False
    limits: Limits = USUAL_LIMITS
    column: ChosenRoles = field(default_factory=ChosenRoles)

    def chosen_goal(self) -> dict[str, Any]:
        """The fields of `Goal` that are not left to the file."""
        return {key: value for key in vars(UNSTATED) if (value := getattr(self, key)) is not None}

    def goal_over(self, written: Goal) -> Goal:
        """The model's goal, for input that has no params and states a goal of its own."""
        if self.params:
            raise_faults(unknown_params(self.params, []))
        return Goal(**vars(written) | self.chosen_goal()).checked(self.exact)


DEFAULTS = Settings()
_UNASKED = vars(Question())


def unknown_params(overrides: Mapping[str, object], known: list[str]) -> Iterator[Fault]:
    for name in overrides:
        if name in vars(UNSTATED) and name not in known:
            yield Fault(f"'{name}' is not one of this world's params", f"use --{name}")
        elif name not in known:
            fix = suggestion(str(name), known) if known else "remove it: this world has no params"
            yield Fault(f"there is no parameter '{name}' to set", fix)


class Definition(ABC):
    """What a reader makes of a file."""

    unrewarded: Position | None = None
    """The header of a table that has no column of rewards."""
    declared: Collection[str] = ()
    """The names of its `params`."""
    optimize: str | None = None
    """The file's own formula of its rewards."""

    @abstractmethod
    def compile(self, settings: Settings) -> Model: ...

    def parameters(self, settings: Settings) -> Mapping[str, Value]:
        """The value of each of the file's `params`."""
        return {}

    def role_of(self, parameter: str, settings: Settings) -> Role:
        """How one of the `params` enters the world. Whatever its expressions do not prove is "other"."""
        return "other"

    def degrees_in(self, parameter: str, settings: Settings) -> Mapping[str, int]:
        """The degree of each of the `params` in one of them."""
        return {parameter: 1}

    def may_read(self, params: Collection[str]) -> bool:
        """Whether one of these could change the compiled model."""
        return any(name in self.declared for name in params)

    def constants(self, settings: Settings) -> Mapping[str, Value]:
        """What its `formulas` may read beside the params."""
        return {}

    def formula(self) -> Expression | None:
        """`optimize`, parsed."""
        return None

    def formulas(self, names: Collection[str], settings: Settings) -> Mapping[str, Expression]:
        """The file's named expressions of the state, as far as a condition with these names may need them."""
        return {}

    def actions_chosen_by(self, expression: str, model: Model, settings: Settings) -> Indices | None:
        """For each state, the index in `model.actions` that a policy such as `order(5 - stock)` names.

        Terminal states get `NO_ACTION`. None where the world has no variables to speak of.
        """
        return None


@dataclass(frozen=True, eq=False)
class Compiled(Definition):
    """A model from arrays or from a `.npz` file, of which only the goal and the number type can change."""

    model: Model

    def compile(self, settings: Settings) -> Model:
        if settings is DEFAULTS:
            return self.model
        model = in_fractions(self.model) if settings.exact and not self.model.exact else self.model
        goal = replace(settings, exact=model.exact).goal_over(model.goal)
        return model if goal == model.goal else replace(model, goal=goal)


@dataclass(frozen=True, eq=False, repr=False)
class World:
    name: str
    description: str
    format: str
    """A YAML file's kind, such as `table`, or else the format's name, such as `csv`."""
    definition: Definition
    settings: Settings = DEFAULTS
    path: str | None = None
    """The file that it was read from, if any."""
    compiled_by: "World | None" = None
    """One that differs only in what is asked of it, and whose compilation serves this one too."""
    html: "Callable[[World], str | None] | None" = None
    """How Jupyter shows it. `load` gives that, since the readers know nothing of rendering."""

    def __repr__(self) -> str:
        return f"<World {self.name} ({self.format})>"

    def _repr_html_(self) -> str | None:
        return self.html(self) if self.html else None

    @cached_property
    def model(self) -> Model:
        """The sparse tensors whose values are those asked for, built on first use."""
        settings = self.settings
        if not self._is_asked:
            return self.compiled
        settings.check(settings.chosen_goal())
        params = self.params
        where = partial(self._states_where, params)
        return posed(self.compiled, settings, self._formula, params, where, settings.objective)

    @cached_property
    def compiled(self) -> Model:
        """The model as the file has it, before `optimize`, `reach` or `until` is applied."""
        if self.settings.convention and self.format != "grid":
            raise refusal(f"only a grid has a convention, and this is a {self.format} world", "leave it out")
        return self.compiled_by.compiled if self.compiled_by else self.definition.compile(self.own_settings)

    @property
    def params(self) -> Mapping[str, Value]:
        """The file's, and any numbers that are set for the question alone."""
        # The definition remembers its lists from one compilation to the next, and a user may edit these.
        params = {name: _copied(own) for name, own in self.definition.parameters(self.own_settings).items()}
        given = self.settings.params
        return {**params, **{name: _number(name, given[name]) for name in given if name in self.free_names}}

    @cached_property
    def free_names(self) -> set[str]:
        """The words of the question that are none of the file's params, and so may be set at will."""
        if not self._is_asked:
            return set()
        formula = self.settings.optimize or self.definition.optimize or ""
        return words_in(formula, *self.settings.conditions).difference(self.definition.declared)

    def role_of(self, parameter: str) -> Role:
        """How a parameter enters the values that are asked for."""
        definition, settings = self.definition, self.own_settings
        role = definition.role_of(parameter, settings) if parameter in definition.declared else "rewards"
        if not self._is_asked:
            return role
        degrees = {name: own for name, own in definition.degrees_in(parameter, settings).items() if own}
        if not words_in(*self.settings.conditions).isdisjoint(degrees):
            return "other"
        if self.settings.reach is not None:
            return "other"
        rewards, formula = rewards_of(self.compiled).by_name, self._formula()
        degrees = {name: own for name, own in degrees.items() if name not in rewards}
        if not (in_weights := degree(formula.root, degrees) if formula else 0):
            return role
        return "rewards" if in_weights == 1 and self.is_weight(parameter) else "other"

    def is_weight(self, parameter: str) -> bool:
        """Whether a parameter changes only what is asked of the model."""
        if not self._is_asked or not (parameter in self.definition.declared or parameter in self.free_names):
            return False
        degrees = self.definition.degrees_in(parameter, self.own_settings)
        return not self.definition.may_read([name for name, own in degrees.items() if own])

    def check_tables(self, needs_rewards: bool = True) -> None:
        """Refuse what shows only once a command has read all its inputs."""
        self.settings.column.check_found()
        if needs_rewards:
            self.model.check_weighted()
        if needs_rewards and (header := self.definition.unrewarded) and not self.model.is_chance:
            fix = "add a column 'reward' or 'cost', or say which it is with --column reward=HEADING"
            raise refusal("this table has no rewards, so every value would be 0", fix, header)

    def varied(self, *, params: Mapping[str, object] | None = None, **settings: Any) -> "World":
        """The same file with some parameters, or some other fields of `Settings`, changed."""
        merged = {**self.settings.params, **(params or {})}
        world = replace(self, settings=replace(self.settings, params=merged, **settings), compiled_by=None)
        is_same = all(key in _UNASKED or getattr(self.settings, key) == own for key, own in settings.items())
        if is_same and world._is_asked and all(map(world.is_weight, params or ())):
            return replace(world, compiled_by=self.compiled_by or self)
        return world

    @property
    def _is_asked(self) -> bool:
        settings = self.settings
        return bool(settings.optimize is not None or self.definition.optimize or settings.conditions)

    @property
    def own_settings(self) -> Settings:
        """Without the params that only the question has."""
        if not (params := self.settings.params) or self.free_names.isdisjoint(params):
            return self.settings
        return replace(
            self.settings, params={key: params[key] for key in params if key not in self.free_names}
        )

    def _formula(self) -> Expression | None:
        text = self.settings.optimize
        return self.definition.formula() if text is None else typed(text, "--optimize")

    def _states_where(self, params: Mapping[str, Value], text: str, flag: str) -> Flags:
        from mdp_engine.readers.conditions import states_where  # Only now, since it needs the rules' scopes.

        constants = self.definition.constants(self.own_settings)
        formulas = self.definition.formulas(words_in(text), self.own_settings)
        return states_where(text, flag, self.compiled, {**constants, **params}, formulas)


def _copied(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if isinstance(value, list) else value


def _number(name: str, given: object) -> Value:
    if (number := numeral(str(given))) is None:
        raise refusal(
            f"the value set for '{name}' is '{given}', which is not a number", "write one such as 0.5"
        )
    return number
