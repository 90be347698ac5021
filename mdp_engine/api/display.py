"""What Jupyter shows of a loaded world: its sizes, and its map or its variables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from mdp_engine.api.check import check
from mdp_engine.model.model import Model
from mdp_engine.model.valuation_search import spelled
from mdp_engine.readers.text.headings import ChosenRoles
from mdp_engine.readers.world import World
from mdp_engine.render.blocks import Block, Table, Verbatim, View
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.errors import listing

if TYPE_CHECKING:
    from mdp_engine.readers.yaml.common import YamlWorld

_MOST_LINES, _WIDEST_LINE = 40, 120
"""So much of a map fits a notebook's cell."""
_MOST_VALUES_LISTED = 8


def world_html(world: World) -> str:
    # What --column names may stand in a table that a later command reads.
    settings = replace(world.settings, column=ChosenRoles())
    summary = check(replace(world, settings=settings, compiled_by=world))
    blocks = summary.blocks(View())
    if world.format == "grid":
        blocks = [*blocks, *_map(cast("YamlWorld", world.definition).root["map"].value)]
    elif world.format not in ("constraints", "features", "tree"):
        blocks = [*blocks, *_variables(world.compiled)]
    return replace(summary, shown=blocks).render("html")


def _map(drawn: str | list[str | list[str]]) -> Iterator[Block]:
    rows = drawn.strip("\n").split("\n") if isinstance(drawn, str) else drawn
    lines = [row if isinstance(row, str) else " ".join(map(str, row)) for row in rows]
    corner = [line[:_WIDEST_LINE] for line in lines[:_MOST_LINES]]
    yield Verbatim("\n".join(corner))
    if corner != lines:
        yield "That is the top left corner of the map."


def _variables(model: Model) -> Iterator[Block]:
    parts = model.states.parts(np.arange(model.state_count))
    if distinct := {name: np.unique(column) for name, column in parts.items()}:
        sizes = np.array(list(map(len, distinct.values())))
        yield Table.of(
            {"variable": list(distinct), "size": sizes, "values": list(map(_listed, distinct.values()))}
        )


def _listed(values: Numbers) -> str:
    if len(values) > _MOST_VALUES_LISTED and values.dtype != object:
        return f"{values[0]} to {values[-1]}"
    return listing(map(spelled, values), _MOST_VALUES_LISTED)
