"""The result of solving a file of constraints."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mdp_engine.api.results.result import Result
from mdp_engine.real_constraints.search import Found, Stop
from mdp_engine.real_constraints.system import ConstraintSystem
from mdp_engine.render.blocks import Block, Cells, Table, View
from mdp_engine.render.constraints import interval_text, told_apart
from mdp_engine.render.tables import MOST_ROWS, omission

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False, repr=False)
class Solutions(Result):
    system: ConstraintSystem
    tolerance: float
    found: list[Found]
    """For each solution, its proof if it has one, and the bounds of the boxes that it stands for."""
    boxes: int
    stop: Stop

    @property
    def solutions(self) -> list[dict[str, float]]:
        """In ascending order. Empty only where it is proved that there is none."""
        return [self._by_name(found.values) for found in self.found]

    @property
    def complete(self) -> bool:
        """Whether the search ran to its end."""
        return self.stop == "finished"

    @property
    def failure(self) -> str:
        """Why the search fell short, and the remedy. Empty if it stopped in a region or on request."""
        if self.stop != "limit":
            return ""
        return "the search reached its limit on boxes: raise --max-boxes or --tolerance, or narrow the ranges"

    @property
    def summary(self) -> str:
        """One line: what was found, and the work that it took."""
        verified = sum(found.verified for found in self.found)
        counts = {"verified": verified, "not excluded": len(self.found) - verified}
        parts = [f"{count:,} {status}" for status, count in counts.items() if count] or ["no solution"]
        boxes = f"{self.boxes:,} box{'' if self.boxes == 1 else 'es'}"
        return f"{self.system.name}: {', '.join(parts)}, tolerance {self.tolerance:g}, {boxes}"

    def streamed_fields(self) -> dict[str, Any]:
        return {
            "solutions": self.solutions,
            "details": [
                {
                    "verified": found.verified,
                    "proof": found.proof,
                    "wide": found.is_wide,
                    "single": found.is_single,
                    "bounds": self._by_name(found.bounds),
                }
                for found in self.found
            ],
            "complete": self.complete,
            "stop": self.stop,
            "boxes": self.boxes,
            "tolerance": self.tolerance,
            **({"failure": self.failure} if self.failure else {}),
        }

    def csv_table(self) -> Table:
        names = self.system.names
        ends = np.reshape([found.bounds for found in self.found], (-1, 2 * len(names)))
        points = self._points(self.found)
        header = [*points.header, *(f"{name} {end}" for name in names for end in ("from", "to"))]
        return Table(header, [*points.columns, *ends.T])

    def blocks(self, view: View) -> Iterator[Block]:
        if shown := self.found if view.everything else self.found[:MOST_ROWS]:
            table = told_apart(self._points(shown), view.digits)
            if any(found.is_wide for found in shown):
                extents = [self._extent(found, view.digits) if found.is_wide else "" for found in shown]
                table = Table([*table.header, "one point of"], [*table.columns, extents])
            yield table
            yield from omission(len(shown), len(self.found), "solutions")
        yield "\n".join([*self._remarks(), self.summary])

    def _points(self, shown: list[Found]) -> Table:
        names = self.system.names
        columns: list[Cells] = [*np.reshape([found.values for found in shown], (-1, len(names))).T]
        columns.append(["verified" if found.verified else "not excluded" for found in shown])
        columns.append([found.proof or "" for found in shown])
        return Table([*names, "status", "proof"], columns)

    def _extent(self, found: Found, digits: int) -> str:
        bounds = self._by_name(found.bounds).items()
        return ", ".join(f"{name} in {interval_text(ends, digits)}" for name, ends in bounds)

    def _remarks(self) -> Iterator[str]:
        if not self.found:
            yield "There is no solution: every part of the ranges is proved to hold none."
            return
        if not all(found.verified for found in self.found):
            yield "Not excluded: no solution is proved there, and none is ruled out."
        yield {
            "finished": "There is no solution anywhere else.",
            "first": "The search stopped at the first verified solution. There may be others.",
            "region": "The solutions form a region, so the search stopped; --max-boxes sets its limit.\n"
            "There is no solution outside these ranges.",
            "limit": "The search stopped at its limit. There is no solution outside these ranges.",
        }[self.stop]
        if self.complete and any(
            each.verified and not (each.is_single or each.is_wide) for each in self.found
        ):
            yield "A row may stand for several solutions that are within the tolerance of each other."

    def _by_name(self, items: tuple[_T, ...]) -> dict[str, _T]:
        return dict(zip(self.system.names, items, strict=True))
