"""What UCT makes of a given search tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from mdp_engine.api.results.result import PlotAxes, Result
from mdp_engine.mcts.given import MOST_PLAYOUTS, GivenTree, Takeover
from mdp_engine.mcts.tree import ROOT
from mdp_engine.render import given_trees, plots
from mdp_engine.render.blocks import Block, Heading, Table, Verbatim, View
from mdp_engine.render.given_trees import called, record, uct_lines
from mdp_engine.render.numbers import DIGITS, counted, json_numbers, trimmed
from mdp_engine.support.arrays import Numbers
from mdp_engine.writers.dot import quoted


@dataclass(frozen=True, eq=False, repr=False)
class TreeAnalysis(Result):
    """Arrays are in the order of `children`. All is of the tree after the playout, if there is one."""

    name: str
    given: GivenTree
    after: GivenTree
    exploration: float
    leaf: int | None
    """Where the playout began."""
    winner: str | None

    @property
    def children(self) -> list[str]:
        return [self.after.names[child] for child in self.after.children()]

    @property
    def uct(self) -> Numbers:
        return np.array([self.after.uct(child, self.exploration) for child in self.after.children()])

    @property
    def selected(self) -> str:
        return self.after.names[self._path[1]]

    @cached_property
    def losses(self) -> int | None:
        """How many playouts in a row the selected child must lose before another is selected."""
        return self.after.losses_to_unseat(self.exploration) if len(self.children) > 1 else None

    @property
    def least_exploration(self) -> float | None:
        """The constant from which on another child is first selected: 0 if one is with no exploration."""
        return next((own.exploration for own in self._takeovers if own.child != self._path[1]), None)

    @property
    def tree(self) -> dict[int, dict[str, Any]]:
        """Each node by its number, as in JSON; the root is 0."""
        tree = self.after
        return {
            node: {"name": name, "player": tree.player(node), "wins": float(tree.wins[node])}
            | {"playouts": int(tree.playouts[node])}
            | ({} if node == ROOT else {"parent": int(tree.parent[node])})
            for node, name in enumerate(tree.names)
        }

    def dot(self, digits: int = DIGITS, all: bool = False) -> str:
        """The tree for Graphviz. It takes the arguments of `Search.dot`, but is never rounded or cut."""
        return "".join(
            f"{line}\n" for line in given_trees.dot_lines(self.after, self.name, self._marked, quoted)
        )

    @property
    def summary(self) -> str:
        return f"{self.name}: {counted(len(self.after.names), 'node')}, exploration {self.exploration:.6g}"

    @cached_property
    def _path(self) -> list[int]:
        return self.after.selected_path(self.exploration)

    @cached_property
    def _takeovers(self) -> list[Takeover]:
        return list(self.after.takeovers())

    @property
    def _marked(self) -> list[int]:
        return self._path if self.leaf is None else self.after.path_to(self.leaf)

    @property
    def _title(self) -> str:
        if self.leaf is None:
            return "The tree as given"
        outcome = "is drawn" if self.winner == "draw" else f"{self.winner} wins"
        return f"The tree after a playout from {self.after.names[self.leaf]} that {outcome}"

    def _after_losses(self, count: int) -> GivenTree:
        return self.after.backed_up(self._path[1], 0, count)

    def streamed_fields(self) -> dict[str, Any]:
        names = self.after.names
        successor = self.losses and names[self._after_losses(self.losses).selected_path(self.exploration)[1]]
        return {
            "winner": self.winner,
            "leaf": self.leaf,
            "exploration": self.exploration,
            "uct": dict(zip(self.children, json_numbers(self.uct), strict=True)),
            "selected": self.selected,
            "path": [names[node] for node in self._path],
            "losses": self.losses,
            "selected_after_losses": successor,
            "least_exploration": self.least_exploration,
            "selected_from": {names[child]: constant for constant, child in self._takeovers},
            "tree": {str(number): node for number, node in self.tree.items()},
        }

    def csv_table(self) -> Table:
        tree, children = self.after, self.after.children()
        marks = ["*" if child == self._path[1] else "" for child in children]
        counts = {"wins": tree.wins[children], "playouts": tree.playouts[children]}
        return Table.of({"child": self.children, **counts, "uct": self.uct, "selected": marks})

    def blocks(self, view: View) -> Iterator[Block]:
        tree = self.after
        yield from (Heading(self._title), Verbatim("\n".join(given_trees.tree_lines(tree, self.given))))
        yield Heading("UCT values in that tree: wins/n + c*sqrt(log(N)/n)")
        yield Verbatim("\n".join(uct_lines(tree, self.exploration, view.digits)))
        yield f"Selection goes to {', then '.join(called(tree, node) for node in self._path[1:])}."
        if len(self.children) > 1:
            yield from self._losing(view.digits)
            yield from self._other_constants(view.digits)
        yield self.summary

    def _losing(self, digits: int) -> Iterator[Block]:
        yield Heading(f"If {self.after.player(self._path[1])} loses every playout through {self.selected}")
        if (losses := self.losses) is None:
            yield f"No other child is selected within {MOST_PLAYOUTS:,} iterations."
            return
        for count in range(max(losses - 1, 1), losses + 1):
            tree = self._after_losses(count)
            lines = [f"after {counted(count, 'iteration')}", *uct_lines(tree, self.exploration, digits)]
            yield Verbatim("\n".join(f"  {line}" for line in lines))
        other = called(tree, tree.selected_path(self.exploration)[1])
        yield f"After {counted(losses, 'lost playout')}, iteration {losses + 1:,} selects {other}."

    def _other_constants(self, digits: int) -> Iterator[Block]:
        tree, first = self.after, self._takeovers[0].child
        yield Heading("With other constants")
        lines = [f"  {called(tree, first)} from c = 0"]
        for (_, leader), (constant, rival) in pairwise(self._takeovers):
            working = f"{given_trees.crossing(tree, leader, rival)} = {trimmed(constant, digits)}"
            lines.append(f"  {called(tree, rival)} above c = {working}")
        yield Verbatim("\n".join(lines))
        if (least := self.least_exploration) is None:
            yield f"No constant selects another child than {self.selected} ({record(tree, self._path[1])})."
        elif first != self._path[1]:
            yield f"Another child, {tree.names[first]}, is selected already at c = 0."
        else:
            yield f"Another child is selected once c passes {trimmed(least, digits)}."

    def draw(self, axes: PlotAxes) -> None:
        path_is = "selected" if self.leaf is None else "backed up"
        plots.given_trees.draw_tree(axes, self._title, self.after, self._marked, path_is)
