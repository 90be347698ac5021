"""The keys that every YAML world has: `params`, and the goal."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from mdp_engine.expressions.scalars import Value
from mdp_engine.model.errors import WorldError
from mdp_engine.model.goal import Goal
from mdp_engine.readers.nodes import Node
from mdp_engine.readers.params import Names, evaluate_params, number_of, whole_number_of
from mdp_engine.readers.world import Definition, Settings


@dataclass(frozen=True, eq=False)
class YamlWorld(Definition):
    """The base of `table`, `grid` and `rules`. A reader takes the root, once it has passed its schema."""

    root: Node

    def symbols(self) -> Names:
        """Names that `params` may use besides each other."""
        return {}

    def parameters(self, settings: Settings) -> dict[str, Value]:
        return evaluate_params(self.root.get("params"), settings.params, settings.limits, self.symbols())

    def model_fields(self, settings: Settings, params: Names) -> dict[str, Any]:
        """`Model`'s `name`, `discount`, `horizon`, `criterion` and `objective`, checked."""
        chosen = settings.chosen_goal()
        nodes = {key: self.root[key] for key in vars(Goal()) if key in self.root and key not in chosen}
        written: dict[str, Any] = {key: node.value for key, node in nodes.items()}
        if "discount" in nodes:
            written["discount"] = number_of(nodes["discount"], params, settings.exact)
        if "horizon" in nodes:
            written["horizon"] = whole_number_of(nodes["horizon"], params)
        goal = Goal(**written, **chosen)
        try:
            fields = goal.model_fields(settings.exact)
        except WorldError:
            # Places are costly to find, so only a goal that has failed is checked with them.
            fields = goal.model_fields(settings.exact, {key: node.position for key, node in nodes.items()})
        return {"name": name_of(self.root), **fields}


def name_of(root: Node) -> str:
    return root["name"].text if "name" in root else PurePath(root.source.file).stem
