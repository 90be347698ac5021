"""`kind: tree`: a Monte Carlo search tree whose nodes read wins/playouts."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdp_engine.mcts.given import MOST_PLAYOUTS, GivenTree
from mdp_engine.model.model import Model
from mdp_engine.readers.world import Definition, Settings
from mdp_engine.readers.yaml.nodes import Node
from mdp_engine.support.errors import refusal

_MOST_NODES = 2000
_LABEL = re.compile(r"(?:(.*[^\s=])[\s=]+)??(\d{1,12}(?:\.\d+)?)\s*/\s*(\d{1,12})")


class _Written(NamedTuple):
    label: str
    place: Node
    """The label itself or, where that is a key, the children under it."""
    has_children: bool

    def refusal(self, cause: str, fix: str) -> Exception:
        return refusal(cause, fix, self.place.key_position)


@dataclass(frozen=True, eq=False)
class TreeFile(Definition):
    root: Node

    def compile(self, settings: Settings) -> Model:
        raise self.root["kind"].error("this is a search tree, not a world", "give it to mdp search")

    def tree(self) -> GivenTree:
        """A node without a name is called by its place: `1.2` is the second child of the root's first."""
        written = list(_nodes_in(self.root["root"]))
        if len(written) != 1:
            fix = "write one node, and indent its children under it"
            raise self.root["root"].error(f"a tree has one root, and this has {len(written)}", fix)
        parent, level, places = [0], [0], ["root"]
        for number, node in enumerate(written):  # The list grows as it is read, a level at a time.
            for rank, child in enumerate(_nodes_in(node.place) if node.has_children else (), 1):
                written.append(child)
                parent.append(number)
                level.append(level[number] + 1)
                places.append(f"{places[number]}.{rank}" if number else str(rank))
                if len(written) > _MOST_NODES:
                    raise child.refusal(f"the tree has more than {_MOST_NODES:,} nodes", "leave some out")
        if len(written) == 1:
            raise written[0].refusal("the root has no children to select among", "list them under it")
        typed, wins, playouts = zip(*map(_counts, written), strict=True)
        names = [name or place for name, place in zip(typed, places, strict=True)]
        tree = GivenTree(self._players(), names, *map(np.array, (parent, level, wins, playouts)))
        _check(tree, written)
        return tree

    def _players(self) -> tuple[str, str]:
        first, second = self.root.value.get("players", ("white", "black"))
        if len({first.casefold(), second.casefold(), "draw", ""}) < 4:
            raise self.root["players"].error("the players need two different names", "write [white, black]")
        return first, second


def _nodes_in(part: Node) -> Iterator[_Written]:
    if part.is_list:
        yield from (node for item in part for node in _nodes_in(item))
    elif part.is_mapping:
        yield from (_Written(label, below, True) for label, below in part.items())
    elif part.text not in ("", "null", "~"):
        yield _Written(part.text, part, False)


def _counts(node: _Written) -> tuple[str | None, float, int]:
    parts = _LABEL.fullmatch(node.label.strip())
    if not parts or "/" in (parts[1] or ""):
        fix = (
            "write wins/playouts, as in 3/4 or left 3/4; put a colon before its children, a dash before each"
        )
        raise node.refusal(f"cannot read the node '{node.label[:40]}'", fix)
    if (wins := float(parts[2])) > (playouts := int(parts[3])):
        raise node.refusal(f"the node '{node.label}' has more wins than playouts", "write wins/playouts")
    if playouts > MOST_PLAYOUTS:
        raise node.refusal(
            f"the node '{node.label}' has too many playouts", f"give at most {MOST_PLAYOUTS:,}"
        )
    return parts[1], wins, playouts


def _check(tree: GivenTree, written: list[_Written]) -> None:
    for number, node in enumerate(written):
        if tree.playouts[number] > tree.playouts[tree.parent[number]]:
            fix = "correct the count, or its indentation"
            raise node.refusal(f"the node '{node.label}' has more playouts than its parent", fix)
        if (below := tree.playouts[tree.children(number)].sum()) > tree.playouts[number]:
            note = "note: %s: the children of '%s' have %s playouts between them"
            logging.getLogger("mdp_engine").warning(note, node.place.key_position, node.label, below)
