"""`kind: features`: expressions of a state and an action, worked out for every row of a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from mdp_engine.expressions.arrays import RowError
from mdp_engine.expressions.columns import UNBOUND, doubles, from_table, values_at
from mdp_engine.expressions.parser import is_name, parse
from mdp_engine.expressions.scalars import Value
from mdp_engine.expressions.tree import Expression
from mdp_engine.learning.setup import Features
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.world import Definition, Settings, World
from mdp_engine.readers.yaml.nodes import Node, read_yaml
from mdp_engine.readers.yaml.params import Constants, number_of
from mdp_engine.readers.yaml.rules import RulesWorld
from mdp_engine.readers.yaml.schema import check_schema
from mdp_engine.rules.names import VariableNames
from mdp_engine.rules.scopes import Globals, Scope
from mdp_engine.rules.space import ActionFamily
from mdp_engine.support.arrays import Indices, Numbers
from mdp_engine.support.errors import Fault, Position, raise_faults, refusal, suggestion
from mdp_engine.support.limits import Limits

_LARGEST = 1e50
_TRUTH = {"true": True, "false": False}


@dataclass(frozen=True, eq=False)
class FeatureFile(Definition):
    root: Node
    limits: Limits = field(default_factory=Limits)

    @staticmethod
    def read(source: Source, limits: Limits) -> "FeatureFile":
        root = read_yaml(source, limits)
        check_schema(root, ["features"])
        return FeatureFile(root, limits)

    def compile(self, settings: Settings) -> Model:
        fix = "learn with it: mdp learn WORLD --features FILE"
        raise self.root["kind"].error("this is a file of features, not a world", fix)

    def expressions(self) -> dict[str, Expression]:
        """Each feature's, once all that does not depend on a world has been checked."""
        self._attributes()
        nodes = {name: own["value"] if own.is_mapping else own for name, own in self.root["features"].items()}
        return {name: parse(node.text, node.position) for name, node in nodes.items()}

    @property
    def actions(self) -> dict[str, Node]:
        """The listed actions, each with its entry."""
        if (listed := self.root.get("actions")) is None:
            return {}
        return {node.text: node for node in listed} if listed.is_list else dict(listed.items())

    def features_of(self, model: Model, world: World | None) -> Features:
        raise_faults(self._unknown_actions(model))
        entries = dict(self.root["features"].items())
        self.limits.check("transitions", model.row_count * len(entries), self.root["features"].key_position)
        expressions = self.expressions().values()
        rows = np.flatnonzero(model.action_of_row != NO_ACTION)
        scope = self._scope(model, world, rows, {name for each in expressions for name in each.names})
        values = np.zeros((model.row_count, len(entries)), model.reward.dtype)
        for index, expression in enumerate(expressions):
            values[rows, index] = _column(expression, scope, model, rows)
        weights = [_weight(entry, world.params if world else {}, model.exact) for entry in entries.values()]
        return Features(list(entries), values, np.array(weights, model.reward.dtype))

    def _unknown_actions(self, model: Model) -> Iterator[Fault]:
        for name, node in self.actions.items():
            if name not in model.actions:
                cause = f"there is no action '{name}' in {model.name}"
                yield Fault(cause, suggestion(name, model.actions), node.key_position)

    def _scope(self, model: Model, world: World | None, rows: Indices, used: set[str]) -> Scope:
        states, actions = model.state_of_row[rows], model.action_of_row[rows]
        definition = world.definition if world else None
        rules = definition.instance(world.settings) if world and isinstance(definition, RulesWorld) else None
        tables = self._action_tables(model, rules.families if rules else ())
        columns = {name: from_table(table, actions) for name, table in tables.items()}
        words = [value for table in tables.values() for value in table]
        if "state" in used or not isinstance(model.states, VariableNames):
            named = list(map(_meaning, model.states))
            columns["state"], words = from_table(named, states), words + named
        symbols = {word: word for word in words if isinstance(word, str) and is_name(word)}
        if not (rules and isinstance(model.states, VariableNames)):
            constants = {**symbols, **(world.params if world else {})}
            return Scope(Globals(constants, {}, frozenset()), columns, len(rows))
        variables = model.states.columns(states)
        for name in variables.keys() & self._attributes().keys():
            cause = f"'{name}' is both an attribute and a variable of {model.name}"
            raise refusal(cause, "rename the attribute", self.root["actions"].key_position)
        symbols = {word: word for word in symbols.keys() - set(rules.scope({}, 0))}
        return rules.scope({**symbols, **columns, **variables}, len(rows))

    def _attributes(self) -> dict[str, dict[str, Value]]:
        """Attribute to action to value."""
        found: dict[str, dict[str, Value]] = {}
        for action, entry in self.actions.items():
            for name, node in entry.items() if entry.is_mapping else ():
                if not is_name(name) or name in ("state", "action"):
                    fix = "use letters, digits and underscores, and neither 'state' nor 'action'"
                    raise refusal(f"an attribute cannot be called '{name}'", fix, node.key_position)
                found.setdefault(name, {})[action] = _meaning(node.text)
        return found

    def _action_tables(self, model: Model, families: Sequence[ActionFamily]) -> dict[str, list[Value]]:
        """`action`, each argument and each attribute, with its value for each of the model's actions."""
        by_name: dict[str, dict[str, Value]] = {"action": {name: _meaning(name) for name in model.actions}}
        for family in (family for family in families if family.arguments.variables):
            # `ship(1,2)` is the `action` ship, with a value for each of its `args`.
            choices = np.arange(family.arguments.size)
            actions = family.names(choices)
            for name, column in {"action": family.action.name, **family.arguments.decode(choices)}.items():
                by_name.setdefault(name, {}).update(zip(actions, values_at(column, choices), strict=True))
        by_name |= self._attributes()
        return {name: [own.get(action, UNBOUND) for action in model.actions] for name, own in by_name.items()}


def _meaning(name: str) -> Value:
    """A number, a truth value, a list for a name such as `(1,2)`, or else the name as a symbol."""
    if (number := numeral(name)) is not None:
        return number
    if re.fullmatch(r"[(\[][^()\[\]]+[)\]]", name):
        return [_meaning(part.strip()) for part in name[1:-1].split(",")]
    return _TRUTH.get(name.lower(), name)


def _column(expression: Expression, scope: Scope, model: Model, rows: Indices) -> Numbers:
    def refuse(index: int, cause: str, fix: str, position: Position | None) -> Exception:
        state, action = model.states[model.state_of_row[rows[index]]], model.action_name(rows[index])
        return refusal(f"{cause}, in state '{state}' with action '{action}'", fix, position)

    raise_faults(expression.unknown_names(dict.fromkeys(scope)))
    try:
        column = scope.value(expression)
    except RowError as error:
        raise refuse(error.rows[0], *vars(error.faults[0]).values()) from None
    numbers = doubles(column, len(rows))
    for index in np.flatnonzero(~(abs(numbers) <= _LARGEST))[:1].tolist():
        fix = f"give a number below {_LARGEST:g}, or a condition such as 'action == NAME'"
        raise refuse(index, "this feature is not a usable number", fix, expression.position_of())
    if not model.exact:
        return numbers
    values = [value for value in values_at(column, np.arange(len(rows))) if isinstance(value, int | Fraction)]
    if len(values) < len(rows):
        raise refusal("this feature is no fraction", "leave out --exact", expression.position_of())
    return np.array(list(map(Fraction, values)), object)


def _weight(entry: Node, params: Constants, exact: bool) -> Fraction:
    if (node := entry.get("weight")) is None:
        return Fraction(0)
    if abs(weight := number_of(node, params, exact)) > _LARGEST:
        raise node.error("this weight is too large", f"keep it below {_LARGEST:g}")
    return weight
