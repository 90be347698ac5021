"""The result of a search for thresholds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from mdp_engine.analysis.pieces import ModelAt, Piece
from mdp_engine.api.result import Result
from mdp_engine.api.solution import Solution
from mdp_engine.model.arrays import Indices, Number, Numbers
from mdp_engine.model.model import Model
from mdp_engine.render.blocks import Block, Column, Heading, Table, View
from mdp_engine.render.numbers import as_given, counted, fixed, json_number, json_numbers
from mdp_engine.render.states import (
    MOST_ROWS,
    abridged,
    action_cells,
    action_lists,
    grid_layout,
    grids,
    omission,
    policy_title,
    value_grids,
)
from mdp_engine.solvers.answer import Request
from mdp_engine.solvers.events import as_written
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import solve_problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_INTERVALS_SHOWN, _MOST_STATES_SHOWN = 40, 60
_MOST_ENTRIES = 1_000_000
"""Past this many states times intervals, JSON and CSV list only the states that change."""
_CURVES, _POINTS, _PLOT_WORK = 10, 150, 3_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Interval:
    """Between two thresholds the optimal actions stay the same."""

    low: Number
    high: Number
    piece: Piece
    changed_states: Indices
    model_at: ModelAt

    def __repr__(self) -> str:
        return f"<Interval from {self.low} to {self.high}>"

    @property
    def changed(self) -> list[str]:
        """The states whose optimal actions are not those of the interval before."""
        return self.piece.model.states.take(self.changed_states)

    @property
    def policy(self) -> dict[str, str]:
        return self.policy_of(np.arange(self.piece.model.state_count))

    def policy_of(self, states: Indices) -> dict[str, str]:
        model = self.piece.model
        states = states[~model.terminal[states]]
        return dict(zip(model.states.take(states), model.action_names(self.piece.rows[states]), strict=True))

    @property
    def values(self) -> Numbers:
        """At `low`, in state order. NaN for a state that the world does not have there."""
        if self.piece.values is not None:
            return as_written(self.piece.model, self.piece.values)
        return _values_of(
            self.model_at(self.low), list(self.piece.model.states), isinstance(self.low, Fraction)
        )


def _values_of(model: Model, names: Sequence[str], exact: bool = False) -> Numbers:
    request, problem = Request(), Problem.of(model)
    values = Solution(
        model, request, solve_problem(model, problem if exact else problem.in_doubles(), request)
    ).values
    states = [len(values) if (state := model.states.find(name)) is None else state for name in names]
    return np.append(values, np.nan)[states]


@dataclass(frozen=True, eq=False, repr=False)
class Thresholds(Result):
    parameter: str
    pieces: Sequence[Piece]
    high: Number
    model_at: ModelAt
    rounded_at: ModelAt
    caveat: str
    """What the search may have missed. Empty if it was of a kind that finds every threshold."""
    shows_values: bool = False

    @property
    def complete(self) -> bool:
        return not self.caveat

    @cached_property
    def thresholds(self) -> list[Number]:
        """Ascending. With `exact`, fractions where they are rational."""
        return [
            piece.low if isinstance(piece.low, Fraction) else float(piece.low) for piece in self.pieces[1:]
        ]

    @cached_property
    def intervals(self) -> list[Interval]:
        ends = pairwise([self.pieces[0].low, *self.thresholds, self.high])
        changes = [np.zeros(0, int), *(later.changed_since(piece) for piece, later in pairwise(self.pieces))]
        return [
            Interval(
                low, high, piece, changed, self.model_at if isinstance(low, Fraction) else self.rounded_at
            )
            for (low, high), piece, changed in zip(ends, self.pieces, changes, strict=True)
        ]

    @property
    def summary(self) -> str:
        ends = " and ".join(as_given(end, 10) for end in (self.pieces[0].low, self.high))
        found = f"{counted(len(self.thresholds), 'threshold')} of {self.parameter} between {ends}"
        verdict = "There are no others." if self.thresholds else "The policy never changes."
        verdict = f"The list may be incomplete: {self.caveat}." if self.caveat else verdict
        return f"{self.pieces[0].model.name}: {found}. {verdict}"

    @property
    def _is_abridged(self) -> bool:
        return not self.shows_values and len(self.pieces) * self.pieces[0].model.state_count > _MOST_ENTRIES

    def _listed(self, interval: Interval) -> Indices:
        is_later = self._is_abridged and interval is not self.intervals[0]
        return interval.changed_states if is_later else np.arange(interval.piece.model.state_count)

    def fields(self) -> dict[str, Any]:
        return {
            "parameter": self.parameter,
            "thresholds": [json_number(threshold) for threshold in self.thresholds],
            "complete": self.complete,
            **({"caveat": self.caveat} if self.caveat else {}),
            "abridged": self._is_abridged,
            "intervals": [self._interval_fields(interval) for interval in self.intervals],
        }

    def _interval_fields(self, interval: Interval) -> dict[str, Any]:
        fields = {
            "from": json_number(interval.low),
            "to": json_number(interval.high),
            "policy": interval.policy_of(self._listed(interval)),
            "changed": interval.changed,
        }
        if not self._is_abridged:
            model = interval.piece.model
            names = list(model.states)
            actions = zip(names, action_lists(model, interval.piece.optimal), strict=True)
            fields["optimal_actions"] = {name: own for name, own in actions if own}
            fields["values"] = dict(zip(names, json_numbers(interval.values), strict=True))
        return fields

    def table(self) -> Table:
        rows: list[tuple[Any, ...]] = []
        for interval in self.intervals:
            model, states = interval.piece.model, self._listed(interval)
            own = [[interval.low] * len(states), [interval.high] * len(states), model.states.take(states)]
            own += [
                model.action_names(interval.piece.rows[states]),
                np.isin(states, interval.changed_states).astype(int).tolist(),
            ]
            rows += zip(*own, *([interval.values.tolist()] if self.shows_values else []), strict=True)
        header = ["from", "to", "state", "action", "changed", *["value"] * self.shows_values]
        columns = zip(header, zip(*rows, strict=True), strict=True)
        return Table(
            header, [own if name in ("state", "action") else np.array(own, object) for name, own in columns]
        )

    def blocks(self, view: View) -> Iterator[Block]:
        texts, model = self._threshold_texts(view.digits), self.pieces[0].model
        is_small = grid_layout(model, view) or model.state_count <= _MOST_STATES_SHOWN
        if view.everything or self.shows_values or (is_small and len(self.pieces) <= _MOST_INTERVALS_SHOWN):
            ends = [as_given(self.pieces[0].low, 10), *texts, as_given(self.high, 10)]
            for interval, (low, high) in zip(self.intervals, pairwise(ends), strict=True):
                if interval is not self.intervals[0]:
                    yield Heading(f"Threshold: {self.parameter} = {low}")
                yield from self._interval_blocks(interval, low, high, view)
        elif texts:
            yield self._changes(texts)
            yield from omission(min(len(texts), MOST_ROWS), len(texts), "thresholds")
        yield self.summary

    def _threshold_texts(self, least: int) -> list[str]:
        """With enough digits to tell each from the next."""
        texts: list[str] = []
        for digits in range(least, 18):
            if len(set(texts := [fixed(number, digits) for number in self.thresholds])) == len(texts):
                break
        return texts

    def _interval_blocks(self, interval: Interval, low: str, high: str, view: View) -> Iterator[Block]:
        model, optimal = interval.piece.model, interval.piece.optimal
        title, at = f"Policy from {low} to {high}", f"Values at {low}"
        layout = grid_layout(model, view)
        cells = (
            action_cells(model, layout, optimal)
            if layout
            else [abridged(own) or "-" for own in action_lists(model, optimal)]
        )
        for state in interval.changed_states.tolist():
            cells[state] += "*"
        if layout:
            # A space in the star's place keeps the arrows of a column in line.
            padded = [cell if cell.endswith("*") else f"{cell} " for cell in cells]
            yield from grids(layout, policy_title(model, layout, title), padded)
            yield from value_grids(layout, at, interval.values, view) if self.shows_values else ()
        else:
            columns: list[Column] = [
                list(model.states),
                cells,
                *([interval.values] if self.shows_values else []),
            ]
            yield Table(["state", "action", at.lower()][: len(columns)], columns, title)

    def _changes(self, texts: list[str]) -> Table:
        changes = []
        for interval in self.intervals[1 : MOST_ROWS + 1]:
            actions = interval.policy_of(interval.changed_states)
            changes.append(abridged([f"{state}: {action}*" for state, action in actions.items()]))
        return Table([self.parameter, "from there on"], [texts[:MOST_ROWS], changes], "Thresholds")

    def draw(self, axes: "Axes") -> None:
        from mdp_engine.render.plots.curves import draw_against_parameter
        from mdp_engine.render.plots.picture import measure_of
        from mdp_engine.render.plots.style import label

        model, low, high = self.pieces[0].model, float(self.pieces[0].low), float(self.high)
        count = min(max(_PLOT_WORK // (model.transition_count + 1), 20), _POINTS)
        thresholds = np.array(self.thresholds, float)
        places = np.union1d(np.linspace(low, high, count), thresholds if len(thresholds) <= count else [])
        names = model.states.take(self._states_to_draw())
        values = np.array([_values_of(self.rounded_at(at), names) for at in places.tolist()], float)
        draw_against_parameter(axes, places, dict(zip(names, values.T, strict=True)), thresholds)
        found = counted(len(thresholds), "threshold") + ("" if self.complete else " found")
        unseen = "" if np.isfinite(values).all() else "; values that are not finite are left out"
        label(axes, f"{model.name}: {found}{unseen}", self.parameter, measure_of(model))

    def _states_to_draw(self) -> Indices:
        """A start, and a spread of the others."""
        model = self.pieces[0].model
        acting = np.flatnonzero(~model.terminal)
        if len(acting) <= _CURVES:
            return acting
        spread = acting[np.linspace(0, len(acting) - 1, _CURVES - 3).astype(int)]
        return np.union1d(spread, model.start.states[:1]) if model.start else spread
