"""The result of `check`, and of `worlds`: a few words and one table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mdp_engine.api.results.result import PlotAxes, Result
from mdp_engine.render.blocks import Block, Table, View


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """Each of its JSON's fields is an attribute too."""

    facts: dict[str, Any]
    shown: list[Block] | Callable[[int], list[Block]]
    """What people read, which may depend on the digits."""
    csv: Table
    picture: Callable[[PlotAxes], None] | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("facts", ()):
            raise AttributeError(name)
        return self.facts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.facts)

    def streamed_fields(self) -> dict[str, Any]:
        return self.facts

    def csv_table(self) -> Table:
        return self.csv

    def blocks(self, view: View) -> list[Block]:
        return self.shown(view.digits) if callable(self.shown) else self.shown

    def draw(self, axes: PlotAxes) -> None:
        (self.picture or super().draw)(axes)
