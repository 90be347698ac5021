"""A search tree as indented text, as a Graphviz diagram and as JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from mdp_engine.learning.search import Snapshot
from mdp_engine.learning.search_tree import ROOT
from mdp_engine.model.arrays import Indices
from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.render.blocks import View
from mdp_engine.render.columns import spans
from mdp_engine.render.numbers import trimmed
from mdp_engine.render.states import MOST_ROWS

ENDED = "(end)"
_DEEPEST_INDENT = 60


@dataclass(frozen=True, eq=False)
class TreeView:
    model: Model
    tree: Snapshot
    levels: int | None
    """How many steps below the root to show; None for all."""

    def within_levels(self) -> Indices:
        nodes, branches = self.tree.nodes, self.tree.branches
        ancestors = np.arange(len(nodes.state))
        if self.levels is None:
            return ancestors
        above, left = branches.node[nodes.parent], self.levels
        while left:  # By doubling, since a tree may be very deep. The root is its own parent.
            ancestors = above[ancestors] if left % 2 else ancestors
            above, left = above[above], left // 2
        return np.flatnonzero(ancestors == ROOT)

    def shown(self, view: View) -> Indices:
        """Of a large tree, the most visited nodes. None has more visits than its parent, or is older."""
        nodes = self.within_levels()
        if view.everything:
            return nodes
        return np.sort(nodes[np.argsort(~self.tree.nodes.visits[nodes], kind="stable")[:MOST_ROWS]])

    def lines(self, shown: Indices, digits: int) -> Iterator[str]:
        """Under each state its actions, and under each action the states that it has led to."""
        names, children = dict(zip(shown.tolist(), self._names(shown), strict=True)), self._children(shown)
        waiting = [(0, ROOT, True)]
        while waiting:
            level, index, is_node = waiting.pop()
            indent = "  " * level if level <= _DEEPEST_INDENT else f"{'  ' * _DEEPEST_INDENT}[{level}] "
            if is_node:
                yield f"{indent}{names[index] or ENDED}  {self._node_counts(index, digits)}"
            else:
                yield f"{indent}{self._action(index)}  {self._branch_counts(index, digits)}"
            waiting += [(level + 1, below, not is_node) for below in children[index, is_node][::-1]]

    def dot_lines(self, shown: Indices, digits: int, quoted: Callable[..., str]) -> Iterator[str]:
        """States are ellipses, or boxes where the opponent moves. Several outcomes branch at a dot."""
        children, opponent = self._children(shown), self.model.opponent
        yield from (f"digraph {quoted(self.model.name)} {{", "  rankdir=LR;")
        for node, name in zip(shown.tolist(), self._names(shown), strict=True):
            is_opposed = name is not None and opponent is not None and opponent[self.tree.nodes.state[node]]
            label = quoted(name or ENDED, self._node_counts(node, digits))
            yield f"  n{node} [label={label}{', shape=box' if is_opposed else ''}];"
            for branch in children[node, True]:
                label, heads = (
                    quoted(self._action(branch), self._branch_counts(branch, digits)),
                    children[branch, False],
                )
                if len(heads) == 1:
                    yield f"  n{node} -> n{heads[0]} [label={label}];"
                    continue
                yield from (
                    f"  a{branch} [shape=point];",
                    f"  n{node} -> a{branch} [label={label}, arrowhead=none];",
                )
                yield from (f"  a{branch} -> n{head};" for head in heads)
        yield "}"

    def fields(self) -> Iterator[dict[str, dict[str, Any]]]:
        """Nodes by their numbers, a block at a time. They are not nested, since JSON readers limit depth."""
        root, below = np.split(self.within_levels(), [1])
        yield _records(root, self._node_columns(root))
        for nodes in (below[span] for span in spans(len(below))):
            yield _records(nodes, self._node_columns(nodes) | self._branch_columns(nodes))

    def _node_columns(self, nodes: Indices) -> dict[str, list[Any]]:
        visits, total = self.tree.nodes.visits[nodes], self.tree.nodes.total[nodes]
        return {"state": self._names(nodes), "visits": visits.tolist(), "mean": (total / visits).tolist()}

    def _branch_columns(self, nodes: Indices) -> dict[str, list[Any]]:
        branches, leading = self.tree.branches, self.tree.nodes.parent[nodes]
        return {
            "parent": branches.node[leading].tolist(),
            "action": self.model.action_names(branches.row[leading]),
            "action_visits": branches.visits[leading].tolist(),
            "action_mean": branches.mean[leading].tolist(),
        }

    def _children(self, shown: Indices) -> dict[tuple[int, bool], list[int]]:
        """A node's branches by (node, True) and a branch's nodes by (branch, False), in order."""
        nodes, branches, below = self.tree.nodes, self.tree.branches, shown[1:]
        below = below[np.lexsort((nodes.state[below], branches.row[nodes.parent[below]]))]
        children: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for node, branch in zip(below.tolist(), nodes.parent[below].tolist(), strict=True):
            if not children[branch, False]:
                children[int(branches.node[branch]), True].append(branch)
            children[branch, False].append(node)
        return children

    def _names(self, nodes: Indices) -> list[str | None]:
        states = self.tree.nodes.state[nodes]
        names = np.full(len(nodes), None, object)
        names[states != END] = self.model.states.take(states[states != END])
        return list(names)

    def _action(self, branch: int) -> str:
        return self.model.action_name(self.tree.branches.row[branch])

    def _node_counts(self, node: int, digits: int) -> str:
        visits = self.tree.nodes.visits[node]
        return f"N = {visits}, mean {trimmed(self.tree.nodes.total[node] / visits, digits)}"

    def _branch_counts(self, branch: int, digits: int) -> str:
        branches = self.tree.branches
        return f"n = {branches.visits[branch]}, mean {trimmed(branches.mean[branch], digits)}"


def _records(nodes: Indices, columns: dict[str, list[Any]]) -> dict[str, dict[str, Any]]:
    records = map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True)))
    return dict(zip(map(str, nodes.tolist()), records, strict=True))
