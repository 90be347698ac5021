"""The result of a solve."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from math import inf
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mdp_engine.api.result import Result
from mdp_engine.model.arrays import Flags, Indices, Number, Numbers
from mdp_engine.model.errors import listing, refusal
from mdp_engine.model.model import Model
from mdp_engine.render.blocks import Block, Column, Table, View
from mdp_engine.render.courses import cs747_results, lab_results
from mdp_engine.render.numbers import counted, json_number, json_numbers
from mdp_engine.render.states import (
    abridged,
    action_cells,
    action_lists,
    grid_layout,
    grids,
    omission,
    policy_title,
    shown_states,
    value_grids,
)
from mdp_engine.solvers.answer import Answer, Request, rounded_up
from mdp_engine.solvers.events import as_written
from mdp_engine.solvers.horizon import stage_answer, stages
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Run
from mdp_engine.solvers.solve import answer_q, optimal_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mdp_engine.render.plots.curves import Picture

_MOST_STAGES_SHOWN = 12
_MOST_STATES_BY_STAGE = 60


@dataclass(frozen=True)
class StateSolution:
    value: Number
    """Under `average`, the gain."""
    action: str | None
    """None in a terminal state."""
    optimal_actions: list[str]
    q: dict[str, Number]


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """Arrays are in state order; `solution["name"]` looks one state up."""

    model: Model
    request: Request
    answer: Answer
    shows_q: bool = False

    @cached_property
    def values(self) -> Numbers:
        """NaN where undetermined. Under `average`, the gains."""
        return as_written(self.model, self.answer.values)

    @property
    def gain(self) -> Numbers | None:
        return None if self.answer.bias is None else self.values

    @property
    def bias(self) -> Numbers | None:
        return None if self.answer.bias is None else as_written(self.model, self.answer.bias)

    @cached_property
    def policy(self) -> Indices:
        """Each state's action, as an index into that state's actions; -1 in a terminal state."""
        return np.where(self.model.terminal, -1, self.answer.rows - self.model.row_start[:-1])

    @cached_property
    def q(self) -> Numbers:
        """The value of each row of the model."""
        return as_written(self.model, answer_q(Problem.of(self.model), self.answer))

    @cached_property
    def optimal(self) -> Flags:
        """The rows of the model that are not provably worse than the best."""
        return optimal_rows(Problem.of(self.model), self.answer)

    @property
    def error_bound(self) -> float:
        return self.answer.error_bound

    @property
    def converged(self) -> bool:
        return bool(self.answer.is_proven and not len(self.answer.undetermined))

    @property
    def sweeps(self) -> int:
        return len(self.answer.changes)

    @property
    def changes(self) -> Numbers:
        """The largest change of each sweep."""
        return np.array(self.answer.changes)

    @property
    def failure(self) -> str:
        """Why the solve fell short, and the remedy. Empty if it converged, or stopped on request."""
        return failure_of(self.model, self.answer)

    @property
    def summary(self) -> str:
        """One line: the world, the method, the sweeps and the bound."""
        model, method, seed = self.model, self.request.method, self.request.seed
        bound = "no error bound" if self.error_bound == inf else f"error bound {rounded_up(self.error_bound)}"
        parts = [
            counted(model.state_count, "state"),
            f"method {method}" + ("" if seed is None else f" (seed {seed})"),
            counted(self.sweeps, "round" if method in ("policy", "modified", "linear") else "sweep"),
            "exact" if model.exact and not self.error_bound else bound,
        ]
        return f"{model.name}: {', '.join(parts)}{'' if self.converged else ', not converged'}"

    def __getitem__(self, name: str | int) -> StateSolution:
        model, state = self.model, self.model.states.index(str(name))
        rows = np.array(() if model.terminal[state] else model.rows_of(state), int)
        actions = model.action_names(rows)
        return StateSolution(
            value=self.values[state : state + 1].tolist()[0],
            action=model.action_name(self.answer.rows[state]) or None,
            optimal_actions=list(compress(actions, self.optimal[rows])),
            q=dict(zip(actions, self.q[rows].tolist(), strict=True)),
        )

    def by_steps_left(self) -> Iterator[tuple[int, "Solution"]]:
        """The solution with 1, 2, ... steps left. They are worked out afresh, so keep only those you need."""
        if self.model.horizon is None:
            raise refusal("this solution has no horizon", "solve with horizon=K")
        problem = Problem.of(self.model)
        for stage in stages(Run(problem, 0, self.request.initial_values), self.model.horizon):
            kept = stage._replace(values=stage.values.copy(), ahead=stage.ahead.copy())
            yield stage.steps_left, replace(self, answer=stage_answer(problem, kept, self.request.tolerance))

    def fields(self) -> dict[str, Any]:
        names = list(self.model.states)
        fields = {
            **self._state_fields(names),
            "method": self.request.method,
            "converged": self.converged,
            "error_bound": json_number(self.error_bound),
            "sweeps": self.sweeps,
        }
        if self.failure:
            fields["failure"] = self.failure
        if self.request.seed is not None:
            fields["seed"] = self.request.seed
        if self.model.horizon is not None:
            fields["by_steps_left"] = (
                (str(left), stage._state_fields(names)) for left, stage in self.by_steps_left()
            )
        return fields

    def _state_fields(self, names: list[str]) -> dict[str, Any]:
        model, acts = self.model, (~self.model.terminal).tolist()

        def if_acting(items: Iterable[Any]) -> dict[str, Any]:
            return dict(compress(zip(names, items, strict=True), acts))

        fields: dict[str, Any] = {
            {"value": "values"}.get(name, name): dict(zip(names, json_numbers(numbers), strict=True))
            for name, numbers in self._numbers().items()
        }
        fields["policy"] = if_acting(model.action_names(self.answer.rows))
        fields["optimal_actions"] = if_acting(action_lists(model, self.optimal))
        if self.shows_q:
            actions, q = model.action_names(np.arange(model.row_count)), json_numbers(self.q)
            spans = pairwise(model.row_start.tolist())
            fields["q"] = if_acting(
                dict(zip(actions[first:stop], q[first:stop], strict=True)) for first, stop in spans
            )
        return fields

    def _numbers(self) -> Mapping[str, Numbers]:
        return {"value": self.values} if self.bias is None else {"gain": self.values, "bias": self.bias}

    def table(self) -> Table:
        model, numbers = self.model, self._numbers()
        header = ["state", *numbers, "action"]
        columns: list[Column] = [list(model.states), *numbers.values(), model.action_names(self.answer.rows)]
        if self.shows_q:
            for index, action in enumerate(model.actions):
                cells, rows = (
                    np.full(model.state_count, "", object),
                    np.flatnonzero(model.action_of_row == index),
                )
                cells[model.state_of_row[rows]] = json_numbers(self.q[rows])
                header.append(f"q({action})")
                columns.append([str(cell) for cell in cells])
        return Table(header, columns)

    def blocks(self, view: View) -> Iterator[Block]:
        model, states = self.model, shown_states(self.model, view)
        if layout := grid_layout(model, view):
            for name, numbers in self._numbers().items():
                yield from value_grids(layout, {"value": "Values"}.get(name, name.title()), numbers, view)
            yield from grids(layout, policy_title(model, layout), action_cells(model, layout, self.optimal))
        else:
            yield self._state_table(states)
        if self.shows_q:
            yield self._q_table(states)
        if self.shows_q or not layout:
            yield from omission(len(states), model.state_count)
        if model.horizon:
            yield from self._stage_blocks(view)
        yield self.summary

    def course_blocks(self, output: str, view: View) -> Iterable[Block]:
        if output == "cs747":
            return [cs747_results(self.model, self.values, self.answer.rows)]
        if output != "lab":
            return super().course_blocks(output, view)
        results = lab_results(self.model, self.values, self.answer.rows, view.digits)
        return [results, *([self._q_table(np.arange(self.model.state_count))] if self.shows_q else [])]

    def draw(self, axes: "Axes") -> None:
        """The values and the policy and, for a method chosen by name, how it converged."""
        from mdp_engine.render.plots.solutions import draw_pictures, draw_with_convergence

        if self.request.method == "auto" or self.sweeps < 2:
            draw_pictures(axes, {"": self._picture()})
        else:
            draw_with_convergence(axes, self._picture(), self.changes)

    @classmethod
    def draw_together(cls, axes: "Axes", results: Mapping[str, Self]) -> None:
        """Methods reach the same values, so for them it is how they converge."""
        from mdp_engine.render.plots.curves import draw_convergence
        from mdp_engine.render.plots.solutions import draw_pictures

        if len({solution.request.method for solution in results.values()}) > 1:
            changes = {label: solution.changes for label, solution in results.items()}
            draw_convergence(axes, changes, next(iter(results.values())).model.name)
        else:
            draw_pictures(axes, {label: solution._picture() for label, solution in results.items()})

    def _picture(self) -> "Picture":
        from mdp_engine.render.plots.curves import Picture

        return Picture(self.model, self.values.astype(float), self.optimal)

    def _state_table(self, states: Indices) -> Table:
        model, numbers, chosen = self.model, self._numbers(), self.answer.rows[states]
        header = ["state", *numbers, "action"]
        columns: list[Column] = [model.states.take(states), *(column[states] for column in numbers.values())]
        columns.append([name or "-" for name in model.action_names(chosen)])
        others = self.optimal.copy()
        others[self.answer.rows] = False
        if len(states) < model.state_count:
            tied = [
                model.action_names(row + np.flatnonzero(others[row:stop]))
                for row, stop in _spans(model, states)
            ]
        else:
            tied = action_lists(model, others)
        if any(tied):
            header.append("as good")
            columns.append([abridged(actions) for actions in tied])
        return Table(header, columns)

    def _q_table(self, states: Indices) -> Table:
        model = self.model
        rows = np.flatnonzero(np.isin(model.state_of_row, states[~model.terminal[states]]))
        marks = np.where(self.optimal[rows], "*", "").tolist()
        columns: list[Column] = [
            model.states.take(model.state_of_row[rows]),
            model.action_names(rows),
            self.q[rows],
            marks,
        ]
        return Table(["state", "action", "value", "best"], columns, "Action values")

    def _stage_blocks(self, view: View) -> Iterator[Block]:
        model = self.model
        if not view.everything and (
            model.state_count > _MOST_STATES_BY_STAGE or (model.horizon or 0) > _MOST_STAGES_SHOWN
        ):
            yield f"That is with {model.horizon:,} steps left. For fewer, add --all or --output json."
            return
        header: list[str] = ["state"]
        columns: list[Column] = [list(model.states)]
        for left, stage in self.by_steps_left():
            header += [f"{left} left", ""]
            columns += [stage.values, model.action_names(stage.answer.rows)]
        yield Table(header, columns, "By steps left")


def _spans(model: Model, states: Indices) -> Iterator[tuple[int, int]]:
    return zip(model.row_start[states].tolist(), model.row_start[states + 1].tolist(), strict=True)


def failure_of(model: Model, answer: Answer) -> str:
    if answer.failure or not len(states := answer.undetermined):
        return answer.failure
    return (
        f"the total reward may have no limit from {listing(model.states.take(states[:20]))}: "
        "it swings for ever, or is a gamble between inf and -inf. "
        "Use a discount below 1, a horizon, or --criterion average"
    )
