"""`search`: Monte Carlo tree search from one state, beside the exact answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from mdp_engine.api.amounts import expression_of, limited, number_of
from mdp_engine.api.loading import AnyNumber, AnyWorld, WorldOptions, exact_number, load
from mdp_engine.api.result import LargeResult, Trace, listener_for
from mdp_engine.api.solution import Solution
from mdp_engine.learning.search import (
    ITERATIONS,
    MOST_DEPTH,
    MOST_ITERATIONS,
    NEGLIGIBLE,
    Estimates,
    Searcher,
    rules_of,
    usual_exploration,
)
from mdp_engine.learning.search_events import Iteration
from mdp_engine.learning.search_tree import Rules
from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.model.builder import LARGEST_NUMBER
from mdp_engine.model.errors import Position, refusal
from mdp_engine.model.model import Model
from mdp_engine.model.sampling import seeded
from mdp_engine.render.blocks import Block, Column, Heading, Table, Verbatim, View
from mdp_engine.render.data import Members, json_text
from mdp_engine.render.numbers import DIGITS, counted, fixed, json_numbers
from mdp_engine.render.search_traces import SearchNarrator
from mdp_engine.render.states import MOST_ROWS, abridged, omission
from mdp_engine.render.trees import TreeView
from mdp_engine.solvers.answer import Request
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import solve_problem
from mdp_engine.solvers.undiscounted import Reduced
from mdp_engine.writers.dot import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS_UNDER_AVERAGE = 100
_RECORDS = 30


def search(
    world: AnyWorld,
    state: str | int | None = None,
    *,
    iterations: int = ITERATIONS,
    exploration: AnyNumber | None = None,
    depth: int | None = None,
    tree: bool = False,
    tree_after: int | None = None,
    tree_depth: int | None = None,
    trace: Trace[Iteration] = False,
    seed: int | None = None,
    progress: Callable[[float, str], None] | None = None,
    **options: Unpack[WorldOptions],
) -> "Search":
    """Choose an action by UCT, from `state` or the world's start. The keywords are those of `mdp search`."""
    iterations = limited(iterations, "iterations", MOST_ITERATIONS)
    depth = None if depth is None else limited(depth, "depth", MOST_DEPTH)
    levels = None if tree_depth is None else limited(tree_depth, "tree depth", MOST_DEPTH, 0)
    after = iterations if tree_after is None else limited(tree_after, "the tree's iteration", iterations)
    model = _with_returns(load(world, **options).model, depth)
    root, problem, (seed, random) = _root(model, state), Problem.of(model), seeded(seed)
    if problem.opponent is not None and model.horizon is None:
        Reduced(problem)  # It refuses a game that has no value, and that is best heard before a long search.
    rules = rules_of(model, problem, root, depth)
    boldness = usual_exploration(rules, problem, root) if exploration is None else _checked(exploration)
    listener = listener_for(trace, SearchNarrator(model, boldness))
    searcher, history = Searcher(rules, root, iterations, boldness, random), []
    for pause in sorted({after, *(round(iterations ** (at / _RECORDS)) for at in range(_RECORDS + 1))}):
        while searcher.done < pause:
            searcher.advance(pause, listener)
            if progress:
                progress(searcher.done / iterations, f"iteration {searcher.done:,}")
        history.append(searcher.estimates())
        if pause == after:
            view = TreeView(model, searcher.snapshot(), levels)
    shows_tree = tree or tree_after is not None or levels is not None
    return Search(model, rules, root, boldness, seed, history, searcher.cut, view, shows_tree)


def _with_returns(model: Model, depth: int | None) -> Model:
    """A search compares totals, so under `average` it takes those of a fixed number of steps."""
    if model.horizon == 0:
        raise refusal("with a horizon of 0 there is no step to choose", "give a horizon of 1 or more")
    if model.criterion != "average":
        return model
    return replace(model, criterion="total", horizon=depth or _STEPS_UNDER_AVERAGE)


def _root(model: Model, state: str | int | None) -> int:
    if state is not None:
        root = model.states.index(str(state))
    elif model.start and len(model.start.states) == 1:
        root = int(model.start.states[0])
    else:
        example = model.states[model.start.states[0] if model.start else model.terminal.argmin()]
        raise refusal("this world has no single start to search from", f"give --state, such as '{example}'")
    if model.terminal[root]:
        raise refusal(f"the state '{model.states[root]}' is terminal", "search from a state that has actions")
    return root


def _checked(exploration: AnyNumber) -> float:
    if isinstance(exploration, str):
        number = number_of(expression_of(exploration, Position("--exploration", 0, 0, exploration)))
    else:
        number = exact_number(exploration, "exploration")
    if not 0 <= number <= LARGEST_NUMBER:
        raise refusal(f"the exploration is {exploration}", "give a number from 0 to 1e300, or leave it out")
    return float(number)


@dataclass(frozen=True, eq=False, repr=False)
class Search(LargeResult):
    """Arrays are in the order of `actions`."""

    model: Model
    rules: Rules
    root: int
    exploration: float
    seed: int
    history: list[Estimates]
    """After some of the iterations, the last among them."""
    cut_playouts: int
    tree_view: TreeView
    shows_tree: bool

    @cached_property
    def actions(self) -> list[str]:
        return self.model.action_names(self._rows)

    @property
    def iterations(self) -> int:
        return self.history[-1].iteration

    @property
    def visits(self) -> Indices:
        return self.history[-1].visits

    @property
    def estimates(self) -> Numbers:
        """The mean return of each action; NaN if it was never tried."""
        return self.history[-1].means

    @property
    def action(self) -> str:
        """The most visited and, among those, the best so far."""
        return self.actions[int(self._ranking[0])]

    @cached_property
    def best(self) -> Solution:
        """The optimal solution, found on first use."""
        return Solution(self.model, Request(), solve_problem(self.model, Problem.of(self.model), Request()))

    @property
    def exact(self) -> Numbers:
        """What each action is worth, with the best play after it."""
        return self.best.q[self._rows]

    @property
    def optimal_actions(self) -> list[str]:
        return self.model.action_names(self._rows[self.best.optimal[self._rows]])

    @property
    def tree(self) -> dict[int, dict[str, Any]]:
        """Each node by its number, as in JSON; the root is 0."""
        return {int(number): node for nodes in self.tree_view.fields() for number, node in nodes.items()}

    def dot(self, digits: int = DIGITS, all: bool = False) -> str:
        """The tree for Graphviz: of a large one the most visited nodes, unless `all`."""
        shown = self.tree_view.shown(View(digits, all))
        return "".join(f"{line}\n" for line in self.tree_view.dot_lines(shown, digits, quoted))

    @property
    def summary(self) -> str:
        size = counted(len(self.tree_view.tree.nodes.state), "node")
        parts = [
            counted(self.iterations, "iteration"),
            *([size] if self.tree_view.tree.iteration == self.iterations else []),
            *([] if self.model.horizon is None else [f"horizon {self.model.horizon:,}"]),
            f"exploration {self.exploration:.6g}",
            f"seed {self.seed}",
        ]
        return f"{self.model.name}: {', '.join(parts)}"

    @property
    def _rows(self) -> Indices:
        return np.array(self.model.rows_of(self.root))

    @cached_property
    def _ranking(self) -> Indices:
        return np.lexsort((-self.rules.sign[self.root] * self.estimates, -self.visits))

    def streamed_fields(self) -> dict[str, Any]:
        def by_action(numbers: Numbers) -> dict[str, Any]:
            return dict(zip(self.actions, json_numbers(numbers), strict=True))

        return {
            "state": self.model.states[self.root],
            "action": self.action,
            "visits": by_action(self.visits),
            "estimates": by_action(self.estimates),
            "exact": by_action(self.exact),
            "optimal_actions": self.optimal_actions,
            "converged": self.best.converged,
            "iterations": self.iterations,
            "exploration": self.exploration,
            "depth": self.rules.depth,
            "cut_playouts": self.cut_playouts,
            "seed": self.seed,
            "tree": Members(json_text(nodes)[1:-1] for nodes in self.tree_view.fields()),
        }

    def table(self) -> Table:
        return self._table(np.arange(len(self.actions)))

    def _table(self, actions: Indices) -> Table:
        rows = self._rows[actions]
        marks = np.where(self.best.optimal[rows], "*", "").tolist()
        numbers = (self.visits[actions], self.estimates[actions], self.exact[actions])
        columns: list[Column] = [self.model.action_names(rows), *numbers, marks]
        return Table(["action", "visits", "estimate", "exact", "best"], columns)

    def blocks(self, view: View) -> Iterator[Block]:
        if self.shows_tree:
            shown = self.tree_view.shown(view)
            yield Heading(f"The tree after iteration {self.tree_view.tree.iteration:,}")
            yield Verbatim("\n".join(self.tree_view.lines(shown, view.digits)))
            yield from self.tree_omission(view)
        actions = np.sort(self._ranking[: None if view.everything else MOST_ROWS])
        yield self._table(actions)
        yield from omission(len(actions), len(self.actions), "actions")
        yield "\n".join(self._verdict(view.digits))

    def tree_omission(self, view: View) -> Iterator[str]:
        if not view.everything and (size := len(self.tree_view.within_levels())) > MOST_ROWS:
            yield f"The tree shows the {MOST_ROWS} most visited of {size:,} nodes; --all shows the rest."

    def _verdict(self, digits: int) -> Iterator[str]:
        is_opposed = self.rules.sign[self.root] != self.model.sense
        choice = f"In {self.model.states[self.root]} the search picks {self.action}"
        choice += " for the opponent" if is_opposed else ""
        if self.best.failure:
            yield f"{choice}. The exact values did not converge: {self.best.failure}."
        elif self.action in self.optimal_actions:
            yield f"{choice}, which is optimal."
        else:
            best = self.best.q[self.best.answer.rows[self.root]]
            loss = fixed(abs(best - self.exact[self._ranking[0]]), digits)
            yield f"{choice}, which loses {loss} against {abridged(self.optimal_actions)}."
        if self.cut_playouts and self.rules.discount**self.rules.depth > NEGLIGIBLE:
            cut, depth = counted(self.cut_playouts, "playout"), counted(self.rules.depth, "step")
            yield f"The depth of {depth} cut {cut} short; --depth sets another."
        yield self.summary

    def draw(self, axes: "Axes") -> None:
        from mdp_engine.render.plots.search import draw_estimates

        title = f"{self.model.name}: search from {self.model.states[self.root]}"
        draw_estimates(axes, title, self.actions, self._ranking, self.history, self.exact.astype(float))
