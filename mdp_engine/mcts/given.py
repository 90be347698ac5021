"""A search tree that is given, as in an exercise, and what UCT does with it next.

Two players alternate by level, and a node counts the wins of the player who moved into it (Russell and
Norvig, 4th edition, section 5.4). Selection and backup are those of `uct.py`, on a tree whose return is 1
where the player who moves at the root wins, and 0 where that player loses.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from mdp_engine.mcts.tree import ROOT, Rules, Tree, Uniforms, new_tree
from mdp_engine.mcts.uct import back_up, descend, select
from mdp_engine.model.sampling import Dynamics
from mdp_engine.support.arrays import Indices, Numbers, starts_from
from mdp_engine.support.kernels import SamplingKernel

MOST_PLAYOUTS = 1_000_000
"""Of a node, and of the losses that are played to unseat a child."""


class Takeover(NamedTuple):
    """For constants above `exploration`, up to the next takeover, the root selects `child`."""

    exploration: float
    child: int


@dataclass(frozen=True, eq=False)
class GivenTree:
    """Nodes are numbered level by level, from the root."""

    players: tuple[str, str]
    """Whose wins the root counts, and whose its children count."""
    names: list[str]
    parent: Indices
    level: Indices
    wins: Numbers
    """A draw is half a win."""
    playouts: Indices

    @cached_property
    def _child_start(self) -> Indices:
        return starts_from(np.bincount(self.parent[1:], minlength=len(self.names))) + 1

    def children(self, node: int = ROOT) -> range:
        return range(self._child_start[node], self._child_start[node + 1])

    def player(self, node: int) -> str:
        return self.players[self.level[node] % 2]

    def path_to(self, node: int) -> list[int]:
        return [ROOT] if node == ROOT else [*self.path_to(int(self.parent[node])), node]

    def uct(self, child: int, exploration: float) -> float:
        mean, bonus = self._line(child)
        return mean + exploration * bonus

    def selected_path(self, exploration: float) -> list[int]:
        """From the root down to a leaf, or to a node that has no playouts."""
        rules, tree = self._as_search(exploration)
        depth = descend(rules, tree, Uniforms(np.zeros(0), np.zeros(1, np.uint32)))
        path: list[int] = tree.path.node[: depth + 1].tolist()
        return path

    def backed_up(self, node: int, result: float, times: int = 1) -> "GivenTree":
        """After playouts from a node, whose `result` is that of the player who moves at the root."""
        rules, tree = self._as_search(0, node, times)
        _repeat.sized(10 * times)(rules, tree, int(self.level[node]), float(result), times, False)
        total, playouts = tree.nodes.total[: len(self.names)], tree.nodes.visits[: len(self.names)]
        return replace(self, wins=self._for_mover(total, playouts), playouts=playouts.astype(int))

    def losses_to_unseat(self, exploration: float) -> int | None:
        """How many playouts the selected child must lose before another is selected. None past the limit."""
        rules, tree = self._as_search(exploration, child := self.selected_path(exploration)[1], MOST_PLAYOUTS)
        for most in (1000, MOST_PLAYOUTS - 1000):  # The usual answer is small, and needs no compiling.
            _repeat.sized(10 * most)(rules, tree, 1, 0.0, most, True)
            if tree.nodes.chosen[ROOT] != child:
                return int(tree.nodes.visits[child] - self.playouts[child])
        return None

    def takeovers(self) -> Iterator[Takeover]:
        """The upper envelope of the children's UCT values, each a straight line in the constant."""
        lines = {child: self._line(child) for child in self.children()}
        leader = Takeover(0, self.selected_path(0)[1])
        while True:
            yield leader
            mean, bonus = lines[leader.child]
            steeper = [((mean - m) / (b - bonus), -b, child) for child, (m, b) in lines.items() if b > bonus]
            if not steeper or mean == inf:
                return
            leader = Takeover(*min(steeper)[::2])

    def _line(self, child: int) -> tuple[float, float]:
        """Its share of wins, and `sqrt(log(N) / n)`. An untried child comes before any other."""
        if not (playouts := int(self.playouts[child])):
            return inf, 0
        return float(self.wins[child]) / playouts, sqrt(log(self.playouts[self.parent[child]]) / playouts)

    def _for_mover(self, wins: Numbers, playouts: Indices) -> Numbers:
        """Converts, either way, between each node's own wins and those of whoever moves at the root."""
        return np.where(self.level % 2, wins, playouts - wins)

    def _as_search(self, exploration: float, leaf: int = ROOT, room: int = 0) -> tuple[Rules, Tree]:
        """Each node is a state, reached by the branch of its own number.

        The latest path leads to `leaf`, and there is `room` for so many more playouts.
        """
        count, depth, start = len(self.names), int(self.level.max()), self._child_start.astype(np.int64)
        every, widths, sign = np.arange(count), np.diff(start), np.where(self.level % 2, -1, 1)
        nothing, states = np.zeros(count), every.astype(np.int32)
        dynamics = Dynamics(
            start - 1, every, states[1:], nothing, nothing, nothing, widths == 0, states, nothing
        )
        tree = new_tree(ROOT, max(count, int(self.playouts.max())) + room, depth, exploration)
        nodes, branches = tree.nodes, tree.branches
        nodes.state[every], nodes.tried[every], nodes.first_branch[every] = every, widths, start[:-1]
        branches.row[every[1:]], branches.child[every] = every[:-1], every
        branches.following[every[1:-1]] = np.where(self.parent[2:] == self.parent[1:-1], every[2:], 0)
        nodes.visits[every] = branches.visits[every] = self.playouts
        nodes.total[every] = branches.total[every] = total = self._for_mover(self.wins, self.playouts)
        tried = self.playouts.clip(1)
        branches.mean[every] = np.where(self.playouts, total / tried, -sign * inf)
        branches.inverse_root[every] = 1 / np.sqrt(tried)
        for node in np.flatnonzero(widths).tolist():
            nodes.chosen[node] = select(tree, node, sign[node])
        path = self.path_to(leaf)
        tree.path.node[: len(path)], tree.path.branch[: len(path) - 1] = path, path[1:]
        return Rules(dynamics, sign, 1.0, depth + 1, depth), tree


@SamplingKernel
def _repeat(rules: Rules, tree: Tree, depth: int, result: float, times: int, while_selected: bool) -> None:
    """Back one result up the latest path so many times or, if asked, until the root selects another."""
    for _ in range(times):
        back_up(rules, tree, depth, result)
        if while_selected and tree.nodes.chosen[ROOT] != tree.path.branch[0]:
            break
