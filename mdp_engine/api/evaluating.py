"""`evaluate`: what a given policy earns, and where it falls short of the best."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from mdp_engine.api.loading import AnyWorld, WorldOptions, load
from mdp_engine.api.result import LargeResult
from mdp_engine.api.solution import Solution, failure_of
from mdp_engine.api.solving import checked_tolerance, warn_of
from mdp_engine.model.arrays import Flags, Indices, Number, Numbers
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.readers.policies import AnyPolicy, read_policy
from mdp_engine.render.blocks import Block, Column, Table, View
from mdp_engine.render.by_state import ByState
from mdp_engine.render.columns import Labels
from mdp_engine.render.courses import cs747_results, lab_results
from mdp_engine.render.numbers import counted, fixed, json_number
from mdp_engine.render.states import (
    ActionSets,
    abridged,
    action_cells,
    grid_layout,
    grids,
    omission,
    shown_states,
    state_labels,
    value_grids,
)
from mdp_engine.solvers.answer import TOLERANCE, Answer, Request, rounded_up
from mdp_engine.solvers.events import as_written
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import solve_problem, under_policy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def evaluate(
    world: AnyWorld,
    policy: AnyPolicy | Solution,
    *,
    tolerance: float = TOLERANCE,
    **options: Unpack[WorldOptions],
) -> "Evaluation":
    """The values of a policy. In a game, the opponent answers it as well as it can."""
    world = load(world, **options)
    model, request = world.model, Request(tolerance=checked_tolerance(tolerance))
    choices = read_policy(policy.policy if isinstance(policy, Solution) else policy, world)
    chain = under_policy(Problem.of(model), choices)
    answer = solve_problem(model, chain, request)
    if model.opponent is not None:
        replies = (model.row_start[:-1] + answer.rows - chain.row_start[:-1])[model.opponent]
        choices = choices & ~model.opponent[model.state_of_row]
        choices[replies] = True
    evaluation = Evaluation(model, request, answer, choices)
    warn_of(evaluation.failure)
    return evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(LargeResult):
    model: Model
    request: Request
    answer: Answer
    choices: Flags
    """The rows among which the policy picks evenly, and an opponent's best replies."""

    @cached_property
    def values(self) -> Numbers:
        """NaN where undetermined. Under `average`, the gains."""
        return as_written(self.model, self.answer.values)

    @property
    def error_bound(self) -> float:
        return self.answer.error_bound

    @property
    def converged(self) -> bool:
        return not self.failure

    @property
    def failure(self) -> str:
        return failure_of(self.model, self.answer)

    @cached_property
    def best(self) -> Solution:
        """The optimal solution, found on first use."""
        return Solution(
            self.model, self.request, solve_problem(self.model, Problem.of(self.model), self.request)
        )

    @cached_property
    def loss(self) -> Numbers:
        """How much worse each state is than under the best policy; 0 where that is not proven."""
        best, own = self.best.answer.values, self.answer.values
        with np.errstate(invalid="ignore"):
            loss = np.where(best == own, 0, best - own)
            if not self.best.answer.is_proven or not self.answer.is_proven:
                return loss
            return np.where(loss <= self.best.error_bound + self.error_bound, 0, loss)

    @cached_property
    def mistakes(self) -> Indices:
        """The states in which the policy may take an action that is provably worse than the best."""
        own = np.ones(self.model.state_count, bool) if self.model.opponent is None else ~self.model.opponent
        return np.flatnonzero(
            np.logical_or.reduceat(self.choices & ~self.best.optimal, self.model.row_start[:-1]) & own
        )

    def __getitem__(self, name: str | int) -> Number:
        value: Number = self.values[[self.model.states.index(str(name))]].tolist()[0]
        return value

    def streamed_fields(self) -> dict[str, Any]:
        every = ByState(self.model, np.arange(self.model.state_count))
        numbers = {"values": self.values, "optimal_values": self.best.values, "loss": self.loss}
        if self.answer.bias is not None:
            numbers |= {"gain": self.values, "bias": as_written(self.model, self.answer.bias)}
        return {
            **{name: every.numbers(column) for name, column in numbers.items()},
            "better_actions": ByState(self.model, self.mistakes).actions(self.best.answer.rows),
            "converged": self.converged,
            "error_bound": json_number(self.error_bound),
        }

    def table(self) -> Table:
        return self._table(np.arange(self.model.state_count))

    def _table(self, states: Indices) -> Table:
        model, better = self.model, np.full(self.model.state_count, NO_ACTION)
        better[self.mistakes] = model.action_of_row[self.best.answer.rows[self.mistakes]]
        columns: dict[str, Column] = {
            "state": state_labels(model, states),
            "action": ActionSets.of(model, self.choices, states).labels(model.actions, abridged),
            "value" if self.answer.bias is None else "gain": self.values[states],
            "optimal": self.best.values[states],
            "loss": self.loss[states],
            "better": Labels.of([*model.actions, ""], better[states]),
        }
        return Table.of(columns)

    def blocks(self, view: View) -> Iterator[Block]:
        model = self.model
        if layout := grid_layout(model, view):
            yield from value_grids(
                layout, "Values" if self.answer.bias is None else "Gain", self.values, view
            )
            yield from value_grids(layout, "Loss against the best", self.loss, view)
            cells = action_cells(model, layout, self.choices)
            for state in self.mistakes.tolist():
                cells[state] += "!"
            yield from grids(layout, "Policy (! where another action is better)", cells)
        else:
            yield self._table(states := shown_states(model, view))
            yield from omission(len(states), model.state_count)
        yield self._summary(view)

    def course_blocks(self, output: str, view: View) -> Iterable[Block]:
        rows = Problem.of(self.model).first(self.choices)
        if output == "cs747":
            return cs747_results(self.model, self.values, rows)
        if output == "lab":
            return lab_results(self.model, self.values, rows, view.digits)
        return super().course_blocks(output, view)

    def draw(self, axes: "Axes") -> None:
        from mdp_engine.render.plots.picture import Picture
        from mdp_engine.render.plots.solutions import draw_pictures

        sides = {"the policy": (self.values, self.choices), "the best": (self.best.values, self.best.optimal)}
        draw_pictures(
            axes, {name: Picture(self.model, own.astype(float), rows) for name, (own, rows) in sides.items()}
        )

    def _summary(self, view: View) -> str:
        model, loss = self.model, np.nan_to_num(self.loss.astype(float), posinf=np.inf)
        bound = f"error bound {rounded_up(self.error_bound)}" if self.converged else "not converged"
        if not self.best.converged:
            return f"{model.name}: {bound}. The best values did not converge: {self.best.failure}."
        if not loss.any():
            return (
                f"{model.name}: {bound}. The policy is optimal."
                if self.converged
                else f"{model.name}: {bound}."
            )
        worst = int(loss.argmax())
        most = f"at most {fixed(self.loss[worst], view.digits)}, at {model.states[worst]}"
        return (
            f"{model.name}: {bound}. The policy loses in {counted(int((loss > 0).sum()), 'state')}: {most}."
        )
