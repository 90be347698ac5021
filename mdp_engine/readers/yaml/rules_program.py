"""From the nodes of a rules file to a `Program`."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from mdp_engine.expressions import tree
from mdp_engine.expressions.parser import is_name, parse, parse_range
from mdp_engine.expressions.tree import Expression
from mdp_engine.model.model import PLAIN
from mdp_engine.readers.text.numerals import typed_slack
from mdp_engine.readers.yaml.common import named_rewards
from mdp_engine.readers.yaml.nodes import Node
from mdp_engine.readers.yaml.rules_domains import symbols_in
from mdp_engine.rules import program
from mdp_engine.rules.program import Compound, Instruction, NameSet, Program, Use
from mdp_engine.support.errors import Fault, Position, WorldError, raise_faults, suggestion

_STEP_BODY = ("draw", "let", "reward", "end", "next")
_YAML_TRUTH = {"yes": "true", "no": "false", "true": "true", "false": "false"}
_NOTHING: NameSet = frozenset()


def _as_text(node: Node) -> str:
    return f"[{', '.join(map(_as_text, node))}]" if node.is_list else node.text


class ProgramReader:
    """Reads on past a fault, so that the user hears of several at once."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._faults: list[Fault] = []
        self._uses: list[Use] = []
        self._params = {name: node["file"] for name, node in root.entries("data").items()} | root.entries(
            "params"
        )
        self._variables = root.entries("variables")
        self._kinds = dict.fromkeys(root.entries("params"), "a parameter")
        self._state_names = frozenset([*self._variables, *root.entries("let")])
        self._visible = self._state_names
        self._behind: dict[str, NameSet] = {}
        self._symbols: set[str] = set()
        self._reward_names: dict[str, None] = {}

    def read(self) -> Program:
        root = self._root
        self._declare_all()
        lets = self._lets(root.entries("let"))
        terminal, opponent = self._condition(root, "terminal"), self._condition(root, "opponent")
        reward, labelled = self._rewards(root), root.entries("labels").items()
        labels = {name: self._expression(node) for name, node in labelled if not node.is_list}
        start = self._start(root["start"]) if "start" in root else None
        actions = [self._action(name, node) for name, node in root["actions"].items()]
        only_reachable = root["states"].text == "reachable" if "states" in root else start is not None
        if only_reachable and start is None:
            self._faults.append(root["states"].fault("reachable from where?", "add start, or write 'all'"))
        raise_faults(self._faults)
        return Program(
            variables=frozenset(self._variables),
            variables_position=root["variables"].key_position,
            lets=lets,
            terminal=terminal,
            reward=reward,
            reward_names=list(self._reward_names) or [PLAIN],
            labels=labels,
            opponent=opponent,
            start=start,
            only_reachable=only_reachable,
            actions=actions,
            symbols=frozenset(self._symbols),
            uses=self._uses,
        )

    def _declare_all(self) -> None:
        for name, node in self._root.entries("data").items():
            self._check_name(name, node.key_position)
            self._kinds[name] = "a parameter"
        for key, kind in (("variables", "a variable"), ("let", "a named expression")):
            for name, node in self._root.entries(key).items():
                self._check_name(name, node.key_position)
                self._kinds[name] = kind
        arguments = (
            node for _, action in self._root["actions"].items() for node in action.entries("args").values()
        )
        for domain in (*self._variables.values(), *arguments):
            for symbol, position in symbols_in(domain, self._params):
                self._check_name(symbol, position, may_hide="a symbol")
                self._symbols.add(symbol)
                self._kinds[symbol] = "a symbol"

    def _check_name(self, name: str, position: Position, may_hide: str = "") -> None:
        if not is_name(name):
            fix = "use letters, digits and underscores, begin with a letter, and avoid words such as 'in'"
            self._faults.append(Fault(f"an expression could not refer to '{name}'", fix, position))
        elif (kind := self._kinds.get(name, may_hide)) != may_hide:
            fix = "choose another name" + "; only 'next' changes a variable" * (kind == "a variable")
            self._faults.append(Fault(f"'{name}' is already {kind}", fix, position))

    def _bind(self, name: str, node: Node) -> None:
        self._check_name(name, node.key_position, may_hide="a parameter")
        self._visible |= {name}

    def _lets(self, nodes: Mapping[str, Node]) -> dict[str, Expression]:
        lets = {name: self._expression(node) for name, node in nodes.items()}
        uses = {name: lets.keys() & lets[name].names for name in lets}
        try:
            for name in TopologicalSorter(uses).static_order():
                self._behind[name] = self._reads(lets[name])
        except CycleError as error:
            cause = f"these names are defined by each other: {' -> '.join(error.args[1])}"
            self._faults.append(nodes[error.args[1][0]].fault(cause, "break the circle"))
        return lets

    def _start(self, node: Node) -> program.Action:
        self._visible = self._state_names
        start = Compound(_NOTHING, self._steps(node) if node.is_list else [self._assign(node)])
        for part in start.instructions():
            if isinstance(part, program.Reward | program.Terminate):
                where = (part.amount if isinstance(part, program.Reward) else part.condition).position
                self._faults.append(Fault("start can neither pay nor end", "move this to an action", where))
        if missing := [name for name in self._variables if name not in start.writes]:
            fix = f"give it a value, as in start: {{{missing[0]}: ...}}"
            self._faults.append(Fault(f"start does not set '{missing[0]}'", fix, node.key_position))
        return program.Action("start", None, start, node.key_position)

    def _action(self, name: str, node: Node) -> program.Action:
        self._visible = self._state_names
        for argument, domain in node.entries("args").items():
            self._bind(argument, domain)
        when = self._condition(node, "when")
        return program.Action(name, when, Compound(_NOTHING, self._step(node)), node.key_position)

    def _steps(self, nodes: Node) -> list[Instruction]:
        return [part for node in nodes for part in self._step(node)]

    def _step(self, node: Node) -> list[Instruction]:
        condition = self._condition(node, "if")
        outside, first_use = self._visible, len(self._uses)
        repeat = self._condition(node, "while")
        if "steps" not in node:
            body: list[Instruction] = [program.ActionStep(_NOTHING, self._body(node))]
        else:
            body = self._steps(node["steps"])
            for key in filter(node.__contains__, _STEP_BODY):
                fix = "move it into one of the steps"
                cause = f"'{key}' cannot stand beside 'steps'"
                self._faults.append(Fault(cause, fix, node[key].key_position))
        if repeat:
            # A pass may read what the pass before it bound.
            bound = self._visible - outside
            self._uses[first_use:] = [use._replace(names=use.names | bound) for use in self._uses[first_use:]]
            body = [program.ActionStep(_NOTHING, [program.While(self._reads(repeat), body, repeat)])]
        return [program.Branch(self._reads(condition), body, condition)] if condition else body

    def _body(self, node: Node) -> list[Instruction]:
        body: list[Instruction] = [self._draw(name, entry) for name, entry in node.entries("draw").items()]
        for name, entry in node.entries("let").items():
            value = self._expression(entry)
            self._bind(name, entry)
            body.append(program.Let(self._reads(value), name, value))
        for name, amount in self._rewards(node).items():
            pay = program.Reward(self._reads(amount), amount, name)
            # A reward that no draw affects is paid before them: once, and without rounding.
            body.insert(len(body) if any(pay.reads & part.writes for part in body) else 0, pay)
        if ending := self._condition(node, "end"):
            body.append(program.Terminate(self._reads(ending), ending))
        return [*body, self._assign(node["next"])] if "next" in node else body

    def _rewards(self, node: Node) -> dict[str, Expression]:
        written = named_rewards(node.get("reward")).items()
        amounts = {name: self._expression(own) for name, own in written if (name, own.value) != (PLAIN, "0")}
        self._reward_names |= dict.fromkeys(amounts)
        return amounts

    def _draw(self, name: str, node: Node) -> program.Draw:
        distribution: Expression | list[program.Alternative]
        if node.is_mapping:
            distribution = [self._chance(key, entry) for key, entry in node.items()]
            reads = self._reads(*(part for chance in distribution for part in chance[:3] if part))
        else:
            distribution = self._expression(node, is_distribution=True)
            reads = self._reads(distribution)
            self._symbols.update(self._new_words(distribution.root))
        self._bind(name, node)
        return program.Draw(reads, name, distribution, node.position)

    def _new_words(self, distribution: tree.Syntax) -> list[str]:
        """The symbols that `uniform([heads, tails])` brings. One new word among known ones is a typo."""
        match distribution:
            case tree.Call(name="uniform", parts=[tree.Name(name=name)]) if name in self._params:
                return [word for word, _ in symbols_in(self._params[name], self._params)]
            case tree.Call(name="uniform", parts=[tree.ListDisplay(parts=items)]):
                words = [
                    item.name for item in items if isinstance(item, tree.Name) and self._is_new(item.name)
                ]
                return words if len(words) == len(items) else []
        return []

    def _is_new(self, word: str) -> bool:
        return word not in self._visible and word not in self._kinds

    def _chance(self, key: str, node: Node) -> program.Alternative:
        if is_name(key) and self._is_new(key):
            self._symbols.add(key)
        if ".." not in key:
            first, last = self._use(self._parse(key, node.key_position)), None
        else:
            try:
                first, last = map(self._use, parse_range(key, node.key_position) or ())
            except WorldError as error:
                raise WorldError(*self._faults, *error.faults) from None
        probability = self._expression(node)
        return program.Alternative(first, last, probability, typed_slack([probability.text])[0])

    def _assign(self, node: Node) -> program.Assign:
        targets = list(self._targets(node))
        reads = self._reads(*(part for target in targets for part in (*target.indices, target.value)))
        return program.Assign(reads | {target.variable for target in targets if target.indices}, targets)

    def _targets(self, node: Node) -> Iterator[program.Target]:
        for key, entry in node.items():
            written = self._parse(key, entry.key_position)
            whole, indices = written.root, list[Expression]()
            while isinstance(whole, tree.Lookup):
                indices.insert(0, self._use(written.part(whole.parts[1])))
                whole = whole.parts[0]
            if (name := written.source(whole)) in self._variables:
                yield program.Target(name, tuple(indices), self._expression(entry), entry.position)
            elif written.text == key:
                fix = suggestion(name, self._variables)
                self._faults.append(Fault(f"'{name}' is not a variable", fix, entry.key_position))

    def _condition(self, node: Node, key: str) -> Expression | None:
        if key not in node:
            return None
        text = _as_text(node[key])
        if text.lower() in _YAML_TRUTH and self._is_new(text):
            return parse(_YAML_TRUTH[text.lower()], node[key].position)
        return self._expression(node[key])

    def _expression(self, node: Node, is_distribution: bool = False) -> Expression:
        return self._use(self._parse(_as_text(node), node.position), is_distribution)

    def _use(self, expression: Expression, is_distribution: bool = False) -> Expression:
        self._uses.append(Use(expression, self._visible, is_distribution))
        return expression

    def _parse(self, text: str, position: Position) -> Expression:
        try:
            return parse(text, position)
        except WorldError as error:
            self._faults += error.faults
            return parse("0", position)

    def _reads(self, *expressions: Expression) -> NameSet:
        names = {name for expression in expressions for name in expression.names}
        return _NOTHING.union(*(self._behind.get(name, [name]) for name in names))
