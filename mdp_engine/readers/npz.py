"""A model that `mdp convert` stored as `.npz`. Nothing in it is trusted: it goes through the same builder."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import jsonschema_rs
import numpy as np

from mdp_engine.model.archive import ABOUT_SCHEMA, ARRAYS, FORMAT_VERSION, OPTIONAL_ARRAYS
from mdp_engine.model.arrays import Indices, owners
from mdp_engine.model.builder import LARGEST_NUMBER, Draft, build
from mdp_engine.model.errors import Position, WorldError, raise_faults, refusal
from mdp_engine.model.goal import Goal
from mdp_engine.model.layout import TELEPORT, Axis, Layout
from mdp_engine.model.limits import Limits
from mdp_engine.model.model import NO_ACTION, Model, Start
from mdp_engine.model.names import ListedNames, NumberedNames
from mdp_engine.model.tensors import END
from mdp_engine.readers.params import unknown_params
from mdp_engine.readers.world import Definition, Settings

_AGAIN = "write it again with `mdp convert`"


@dataclass(frozen=True, eq=False)
class Stored(Definition):
    file: str
    about: dict[str, Any]
    arrays: dict[str, Any]

    def compile(self, settings: Settings) -> Model:
        raise_faults(unknown_params(settings.params, []))
        if settings.exact:
            cause = "a .npz file holds doubles, not fractions"
            raise refusal(cause, "use --exact on the world that it was made from", Position(self.file))
        about, arrays = self.about, self.arrays
        written: dict[str, Any] = {key: about[key] for key in vars(Goal())} | {
            "discount": Fraction(about["discount"])
        }
        goal = Goal(**written | settings.chosen_goal()).model_fields(exact=False)
        draft = Draft(
            states=ListedNames(about["states"])
            if about["states"]
            else NumberedNames(len(arrays["state_reward"])),
            actions=about["actions"],
            state_of_row=owners(arrays["row_start"]),
            action_of_row=arrays["action_of_row"],
            start=arrays["outcome_start"],
            successor=arrays["successor"],
            probability=arrays["probability"],
            reward=arrays["reward"] if arrays["reward"].any() else None,
            state_reward=arrays["state_reward"],
            locate=lambda _: Position(self.file),
        )
        return build(
            draft,
            normalize=settings.normalize,
            limits=settings.limits,
            name=about["name"],
            opponent=arrays.get("opponent"),
            start=Start(arrays["start_states"], arrays["start_probability"])
            if "start_states" in arrays
            else None,
            make_layout=partial(_layout, about["layout"], arrays["layout_cells"])
            if about["layout"]
            else None,
            **goal,
        )


def read_npz(file: str, data: bytes, limits: Limits) -> Stored:
    place = Position(file)
    try:
        about, arrays = _unpacked(data, limits, place)
    except WorldError:
        raise
    except (
        Exception
    ) as error:  # Zip, its codecs, NumPy's header parser and JSON each have errors of their own.
        raise refusal(f"this .npz file is damaged: {error}", _AGAIN, place) from None
    if flaw := next((what for what, holds in _soundness(about, arrays) if not holds), None):
        raise refusal(f"this .npz file is damaged: its {flaw} do not fit the rest", _AGAIN, place)
    return Stored(file, about, arrays)


def _unpacked(data: bytes, limits: Limits, place: Position) -> tuple[Any, dict[str, Any]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check("bytes", sum(member.file_size for member in archive.infolist()), place)
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        if "format_version" not in stored:
            fix = "save a spreadsheet as CSV; pass arrays of your own to mdp_engine.from_arrays"
            raise refusal("this archive is not a model written by `mdp convert`", fix, place)
        if (version := stored["format_version"].tolist()) != FORMAT_VERSION:
            cause = f"this file has format version {version}, and this program reads version {FORMAT_VERSION}"
            raise refusal(cause, f"upgrade mdp-engine, or {_AGAIN}", place)
        arrays = {
            name: stored[name] for name in [*ARRAYS, *(name for name in OPTIONAL_ARRAYS if name in stored)]
        }
        about = json.loads(stored["about"].tobytes())
    if not jsonschema_rs.is_valid(ABOUT_SCHEMA, about):
        raise ValueError("its description is incomplete")
    return about, arrays


def _soundness(about: dict[str, Any], arrays: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each condition, worked out only once those before it hold."""
    kinds = ARRAYS | OPTIONAL_ARRAYS
    yield (
        "types",
        all(array.dtype.kind == kinds[name] and array.dtype.isnative for name, array in arrays.items()),
    )
    yield "types", all(array.dtype == float for array in arrays.values() if array.dtype.kind == "f")
    yield "shapes", all(array.ndim == (3 if name == "layout_cells" else 1) for name, array in arrays.items())
    row_start, action, outcome_start, successor, probability, reward, state_reward = map(
        arrays.__getitem__, ARRAYS
    )
    states = len(state_reward)
    yield "rows", states and _divides(row_start, states, len(action))
    yield "outcomes", _divides(outcome_start, len(action), len(successor))
    yield "outcomes", len(probability) == len(reward) == len(successor) and _within(successor, END, states)
    yield "actions", _within(action, NO_ACTION, len(about["actions"]))
    idle = np.flatnonzero(action == NO_ACTION)
    only = outcome_start[idle]
    yield "terminal states", (np.diff(row_start)[owners(row_start)[idle]] == 1).all()
    yield (
        "terminal states",
        (
            (outcome_start[idle + 1] == only + 1)
            & (successor[only] == END)
            & (reward[only] == 0)
            & (probability[only] == 1)
        ).all(),
    )
    yield "rewards", all((np.abs(paid) <= LARGEST_NUMBER).all() for paid in (reward, state_reward))
    yield "settings", 0 <= about["discount"] <= 1 and not isinstance(about["horizon"], float)
    yield "names", about["states"] is None or len(set(about["states"])) == len(about["states"]) == states
    yield "players", len(arrays.get("opponent", state_reward)) == states
    if "start_states" in arrays:
        chances = arrays.get("start_probability", np.zeros(0))
        yield (
            "starts",
            len(chances) == len(arrays["start_states"]) and _within(arrays["start_states"], 0, states),
        )
        yield "starts", (chances > 0).all() and abs(chances.sum() - 1) < 1e-9
    if layout := about["layout"]:
        shape = (len(layout["panels"]), len(layout["rows"]["labels"]), len(layout["columns"]["labels"]))
        cells = arrays.get("layout_cells", np.zeros(0))
        yield "cells", cells.shape == shape and _within(cells, TELEPORT, states)


def _divides(start: Indices, runs: int, total: int) -> bool:
    """Whether these are the starts of so many runs, none empty, over so many elements."""
    return (
        len(start) == runs + 1
        and start[0] == 0
        and start[-1] == total
        and bool((start[1:] > start[:-1]).all())
    )


def _within(indices: Indices, least: int, bound: int) -> bool:
    return bool(len(indices)) and least <= indices.min() and indices.max() < bound


def _layout(described: dict[str, Any], cells: Indices) -> Layout:
    rows, columns = (Axis(described[axis]["name"], described[axis]["labels"]) for axis in ("rows", "columns"))
    moves = {name: (int(dx), int(dy)) for name, (dx, dy) in described["moves"].items()}
    return Layout(cells, rows, columns, described["panels"], moves)
