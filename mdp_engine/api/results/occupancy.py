"""The result of `occupancy`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.api.results.result import PlotAxes, Result
from mdp_engine.model.model import Model
from mdp_engine.render import plots, tables
from mdp_engine.render.blocks import Block, Cells, Table, View
from mdp_engine.render.by_state import ByState
from mdp_engine.render.numbers import counted, fixed, json_number
from mdp_engine.solvers import TOLERANCE
from mdp_engine.support.arrays import Indices, Number, Numbers

_MOST_STEPS_SHOWN = 12
"""As many columns as a solve shows for its steps left."""


class StateOccupancy(NamedTuple):
    long_run: Number | None
    visits: Number
    by_step: list[Number]


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy(Result):
    """Arrays are in state order; `occupancy["name"]` looks one state up."""

    model: Model
    followed: str
    """Such as `the optimal policy`."""
    visits: Numbers
    """The expected number of steps spent in each state, discounted."""
    long_run: Numbers | None
    """Each state's share of all time. None for a plan or a horizon."""
    by_step: Numbers | None
    """(steps + 1, states): each state's chance after 0, 1, ... steps."""
    failure: str = ""

    def __getitem__(self, name: object) -> StateOccupancy:
        state = self.model.states.index(name)
        long_run = None if self.long_run is None else self.long_run.item(state)
        by_step = [] if self.by_step is None else self.by_step[:, state].tolist()
        return StateOccupancy(long_run, self.visits.item(state), by_step)

    @property
    def ended(self) -> Number:
        """The chance that the episode ends by an outcome, and so in no state: ever, or by the last step."""
        if not self.model.may_end[~self.model.terminal[self.model.state_of_row]].any():
            return 0
        left: Number = max(1 - self._last.sum(), 0)
        return left

    @property
    def _last(self) -> Numbers:
        if self.long_run is not None:
            return self.long_run
        assert self.by_step is not None
        return np.asarray(self.by_step[-1])

    @property
    def summary(self) -> str:
        return self._summary(View())

    def _summary(self, view: View) -> str:
        steps = 0 if self.by_step is None else len(self.by_step) - 1
        when = f"after {counted(steps, 'step')}" if self.long_run is None else "in the long run"
        state, parts = int(self._last.argmax()), []
        if self._last[state] > 0:
            chance = fixed(self._last.item(state), view.digits)
            parts.append(f"the likeliest state is {self.model.states[state]}, at {chance}")
        if self.ended > TOLERANCE:
            parts.append(f"the episode has ended with chance {fixed(self.ended + 0, view.digits)}")
        verdict = f" Not converged: {self.failure}." if self.failure else ""
        return f"{self.model.name}, under {self.followed}: {when} {', and '.join(parts)}.{verdict}"

    def streamed_fields(self) -> dict[str, Any]:
        every = ByState(self.model, np.arange(self.model.state_count))
        fields: dict[str, Any] = {} if self.long_run is None else {"long_run": every.numbers(self.long_run)}
        fields["visits"] = every.numbers(self.visits)
        if self.by_step is not None:
            fields["by_step"] = ((str(step), every.numbers(mass)) for step, mass in enumerate(self.by_step))
        fields["ended"] = json_number(self.ended, self.model.exact)
        return fields | ({"failure": self.failure} if self.failure else {})

    def csv_table(self) -> Table:
        table = self._table(np.arange(self.model.state_count), "long_run", every_step=True)
        return tables.with_variables(table, self.model)

    def digest(self) -> Table:
        states = tables.state_labels(self.model, np.arange(self.model.state_count))
        return Table.of({"state": states, "chance" if self.long_run is None else "long_run": self._last})

    def _numbers(self, long_run: str, every_step: bool) -> dict[str, Numbers]:
        by_step = [] if self.by_step is None else list(enumerate(self.by_step))
        return {
            **({} if self.long_run is None else {long_run: self.long_run}),
            "visits": self.visits,
            **{f"step {step}": mass for step, mass in (by_step if every_step else by_step[-1:])},
        }

    def _table(self, states: Indices, long_run: str, every_step: bool) -> Table:
        columns: dict[str, Cells] = {"state": tables.state_labels(self.model, states)}
        return Table.of(
            columns | {name: own[states] for name, own in self._numbers(long_run, every_step).items()}
        )

    def blocks(self, view: View) -> Iterator[Block]:
        count, steps = self.model.state_count, 0 if self.by_step is None else len(self.by_step) - 1
        layout = tables.grid_layout(self.model, view)
        every_step = view.everything or steps <= (0 if layout else _MOST_STEPS_SHOWN)
        if layout:
            for name, numbers in self._numbers("long run", every_step).items():
                yield from tables.value_grids(layout, name.capitalize(), numbers, view)
        elif view.everything or count <= tables.MOST_ROWS:
            yield self._table(np.arange(count), "long run", every_step)
        else:
            likeliest = np.argsort(-self._last, kind="stable")[: tables.SAMPLE_ROWS]
            yield self._table(likeliest, "long run", every_step)
            yield from tables.omission(len(likeliest), count, "states, the likeliest first")
        if not every_step:
            yield "For the earlier steps, add --all or --output csv."
        yield self._summary(view)

    def draw(self, axes: PlotAxes) -> None:
        """With steps, the cohort. Otherwise the long run or, where episodes end, the visits on the way."""
        title = f"{self.model.name}, under {self.followed}"
        if self.by_step is not None:
            plots.occupancy.draw_cohort(axes, self.model, self.by_step.astype(float), title)
        elif self._last[~self.model.terminal].any():
            plots.occupancy.draw_shares(axes, self.model, self._last.astype(float), title, "share of time")
        else:
            visits = np.where(self.model.terminal, np.nan, self.visits.astype(float))
            plots.occupancy.draw_shares(axes, self.model, visits, title, "visits")
