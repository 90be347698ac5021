"""A search tree as indented text, as a Graphviz diagram and as JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from mdp_engine.mcts.search import Snapshot
from mdp_engine.mcts.tree import ROOT
from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.render.blocks import View
from mdp_engine.render.columns import spans
from mdp_engine.render.numbers import trimmed_column
from mdp_engine.render.tables import MOST_ROWS
from mdp_engine.support.arrays import Indices
from mdp_engine.support.files import encodable

Part: TypeAlias = int
"""A node's number, or minus a branch's."""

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
        ancestors: Indices = np.arange(len(nodes.state))
        if self.levels is None:
            return ancestors
        above, left = branches.node[nodes.parent], self.levels
        while left:  # By doubling, since a tree may be very deep. The root is its own parent.
            ancestors = above[ancestors] if left % 2 else ancestors
            above, left = above[above], left // 2
        return np.flatnonzero(ancestors == ROOT)

    def shown(self, view: View) -> Indices:
        """Of a large tree, the most visited nodes. A parent ranks before its children, so they connect."""
        nodes = self.within_levels()
        if view.everything:
            return nodes
        return np.sort(nodes[np.argsort(~self.tree.nodes.visits[nodes], kind="stable")[:MOST_ROWS]])

    def lines(self, shown: Indices, digits: int) -> Iterator[str]:
        """Under each state its actions, and under each action the states that it has led to."""
        children, labels = self._children(shown), self._labels(shown, digits, "{}  {}".format)
        waiting = [(0, ROOT)]
        while waiting:
            level, part = waiting.pop()
            indent = "  " * level if level <= _DEEPEST_INDENT else f"{'  ' * _DEEPEST_INDENT}[{level}] "
            yield indent + labels[part]
            if part in children:
                waiting += [(level + 1, below) for below in children[part][::-1]]

    def dot_lines(self, shown: Indices, digits: int, quoted: Callable[..., str]) -> Iterator[str]:
        """States are ellipses, or boxes where the opponent moves. Several outcomes branch at a dot."""
        children, labels = self._children(shown), self._labels(shown, digits, quoted)
        states, opponent = self.tree.nodes.state[shown], self.model.opponent
        boxed = set() if opponent is None else set(shown[opponent[states] & (states != END)].tolist())
        yield from (f"digraph {quoted(encodable(self.model.name))} {{", "  rankdir=LR;")
        for node in shown.tolist():
            yield f"  n{node} [label={labels[node]}{', shape=box' if node in boxed else ''}];"
            for part in children.get(node, ()):
                if len(heads := children[part]) == 1:
                    yield f"  n{node} -> n{heads[0]} [label={labels[part]}];"
                    continue
                yield f"  a{-part} [shape=point];"
                yield f"  n{node} -> a{-part} [label={labels[part]}, arrowhead=none];"
                yield from (f"  a{-part} -> n{head};" for head in heads)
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

    def _children(self, shown: Indices) -> dict[Part, list[Part]]:
        """Each node's branches and each branch's nodes, in order."""
        nodes, branches, below = self.tree.nodes, self.tree.branches, shown[1:]
        below = below[np.lexsort((nodes.state[below], branches.row[nodes.parent[below]]))]
        leading = nodes.parent[below].astype(int)
        children: dict[Part, list[Part]] = defaultdict(list)
        for node, branch, above in np.column_stack([below, -leading, branches.node[leading]]).tolist():
            if branch not in children:
                children[above].append(branch)
            children[branch].append(node)
        return children

    def _labels(self, shown: Indices, digits: int, joined: Callable[[str, str], str]) -> dict[Part, str]:
        """A state or an action, joined to its counts."""
        nodes, branches = self.tree.nodes, self.tree.branches
        taken, visits = np.unique(nodes.parent[shown[1:]]).astype(int), nodes.visits[shown]
        names = [name or ENDED for name in self._names(shown)] + self.model.action_names(branches.row[taken])
        counts = [f"N = {count}" for count in visits.tolist()]
        counts += [f"n = {count}" for count in branches.visits[taken].tolist()]
        means = trimmed_column(np.append(nodes.total[shown] / visits, branches.mean[taken]), digits)
        labels = map(joined, names, map("{}, mean {}".format, counts, means))
        return dict(zip(np.append(shown, -taken).tolist(), labels, strict=True))

    def _names(self, nodes: Indices) -> list[str | None]:
        states = self.tree.nodes.state[nodes]
        names = np.full(len(nodes), None, object)
        names[states != END] = self.model.states.take(states[states != END])
        return list(names)


def _records(nodes: Indices, columns: dict[str, list[Any]]) -> dict[str, dict[str, Any]]:
    records = map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True)))
    return dict(zip(map(str, nodes.tolist()), records, strict=True))
