"""`kind: rules`: state variables, and actions that are small random programs."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from mdp_engine.expressions.parser import parse
from mdp_engine.expressions.scalars import Value
from mdp_engine.expressions.tree import Expression
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.readers.conditions import holds_in
from mdp_engine.readers.world import Role, Settings
from mdp_engine.readers.yaml.common import YamlWorld, name_of
from mdp_engine.readers.yaml.nodes import Node
from mdp_engine.readers.yaml.params import Constants, is_same, words_under
from mdp_engine.readers.yaml.rules_data import folder_of, read_data
from mdp_engine.readers.yaml.rules_domains import read_variable
from mdp_engine.readers.yaml.rules_program import ProgramReader
from mdp_engine.rules.compiler import Memo, compile_model
from mdp_engine.rules.instance import Instance
from mdp_engine.rules.ledger import names_beyond_rewards
from mdp_engine.rules.names import VariableNames
from mdp_engine.rules.policies import chosen_actions
from mdp_engine.rules.program import CompileOptions, Let, Reward
from mdp_engine.rules.scopes import checked_globals
from mdp_engine.rules.space import ActionFamily, Space
from mdp_engine.support.arrays import Indices
from mdp_engine.support.errors import Fault, Position, raise_faults


class RulesWorld(YamlWorld):
    def __init__(self, root: Node) -> None:
        super().__init__(root)
        self.program = ProgramReader(root).read()
        self.declared = [*self.declared, *root.entries("data")]
        self._folder = folder_of(root)
        self._data: Constants | None = None
        self._latest: Memo | None = None
        """A sweep of a parameter compiles the same file again and again."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_latest": None}

    def symbols(self) -> dict[str, Value]:
        return {symbol: symbol for symbol in sorted(self.program.symbols)}

    def data(self, settings: Settings) -> Constants:
        if self._data is None:
            uses = self.program.uses if "data" in self.root else ()
            free = (
                name for use in uses for name, _ in use.expression.names_outside(use.names, self.declared)
            )
            symbols = self.program.symbols.union(free)
            entries = self.root.entries("data").items()
            self._data = {
                name: read_data(own, self._folder, symbols, settings.limits) for name, own in entries
            }
        return self._data

    def compile(self, settings: Settings) -> Model:
        earlier = self._latest
        instance, changed = self._instance(settings, earlier.instance if earlier else None)
        goal, model = self.goal(settings, instance.world.constants), None
        if earlier and earlier.repayer and changed is not None and changed.isdisjoint(self._beyond_rewards):
            model = earlier.repayer.repaid(instance, changed, goal)
        if model is None:
            model, self._latest = compile_model(instance, name_of(self.root), goal, earlier)
        if "labels" not in self.root:
            return model
        labels = {
            name: holds_in(model.states, own, instance.world, {}) for name, own in self.program.labels.items()
        }
        return replace(model, make_labels=partial(dict, labels | self.listed_labels(model.states)))

    def constants(self, settings: Settings) -> Mapping[str, Value]:
        return checked_globals(self.program, self.parameters(settings), settings.exact).constants

    def formulas(self, names: Collection[str], settings: Settings) -> Mapping[str, Expression]:
        return self.program.lets

    def instance(self, settings: Settings) -> Instance:
        """The compiler's input: the program, with the parameters and the domains worked out."""
        return self._instance(settings, None)[0]

    def _instance(self, settings: Settings, earlier: Instance | None) -> tuple[Instance, set[str] | None]:
        """With the names whose values differ from those of the earlier one; None if more than values does."""
        options, limits = CompileOptions(settings.exact, settings.normalize, settings.limits), settings.limits
        earlier = earlier if earlier and earlier.options == options else None
        world = checked_globals(
            self.program, self.parameters(settings), settings.exact, earlier.world if earlier else None
        )
        changed = None
        if earlier and (before := earlier.world.constants).keys() == world.constants.keys():
            changed = {name for name, value in world.constants.items() if not is_same(value, before[name])}
            if changed.isdisjoint(self._in_domains):
                return Instance(self.program, world, earlier.space, earlier.families, options), changed

        def space(declared: Mapping[str, Node]) -> Space:
            return Space(
                [read_variable(name, node, world.constants, limits) for name, node in declared.items()]
            )

        states, families, count = space(self.root.entries("variables")), [], 0
        for action in self.program.actions:
            declared = self.root["actions"][action.name].entries("args")
            raise_faults(_varying_arguments(declared, world.variables))
            families.append(ActionFamily(action, arguments := space(declared), count))
            limits.check("actions", count := count + arguments.size, action.position)
        return Instance(self.program, world, states, families, options), changed

    @property
    def _domains(self) -> list[object]:
        """The text of the values of every variable and argument."""
        return [
            self.root.value["variables"],
            *(own.get("args", {}) for own in self.root.value["actions"].values()),
        ]

    @cached_property
    def _in_domains(self) -> set[str]:
        return words_under(self._domains)

    @cached_property
    def _beyond_rewards(self) -> frozenset[str]:
        return names_beyond_rewards(self.program) | self._in_domains

    def role_of(self, parameter: str, settings: Settings) -> Role:
        program = self.program
        parts = [part for action in program.actions for part in action.body.instructions()]
        rewards = {*program.reward.values(), *(part.amount for part in parts if isinstance(part, Reward))}
        lets = [*program.lets.items(), *((part.name, part.value) for part in parts if isinstance(part, Let))]
        others = {use.expression for use in program.uses} - rewards - {value for _, value in lets}
        return self.role_among(parameter, settings, rewards, [others, self._domains], lets)

    def actions_chosen_by(self, expression: str, model: Model, settings: Settings) -> Indices | None:
        if not isinstance(model.states, VariableNames):
            return None
        policy = parse(expression, Position("policy", 1, 1, expression, len(expression)))
        chosen = np.full(model.state_count, NO_ACTION, np.int32)
        if len(playing := np.flatnonzero(~model.terminal)):
            chosen[playing] = chosen_actions(policy, self.instance(settings), model.states.codes(playing))
        return chosen


def _varying_arguments(declared: Mapping[str, Node], variables: frozenset[str]) -> Iterator[Fault]:
    for name, node in declared.items():
        if node.is_text and (used := variables.intersection(re.findall(r"\w+", node.text))):
            fix = f"list every value that it can ever have, and narrow them with 'when: {name} <= ...'"
            yield node.fault(f"an argument's values cannot depend on the variable '{min(used)}'", fix)
