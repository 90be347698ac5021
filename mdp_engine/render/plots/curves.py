"""Lines: values and actions against the state, convergence by sweep, and values against a parameter."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mdp_engine.model.arrays import Flags, Numbers
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.render.numbers import counted
from mdp_engine.render.plots.style import FAINT, label, legend, line_style, name_ticks, panels, resize

_MOST_DOTS, _MOST_SHAPES = 130, 5000
_STEEP = 30
"""Values that span more than this factor, as they do on the way to infinity, get a logarithmic scale."""


class Picture(NamedTuple):
    """A number and some actions for each state."""

    model: Model
    values: Numbers
    """Doubles."""
    rows: Flags

    @property
    def measure(self) -> str:
        return measure_of(self.model)


def measure_of(model: Model) -> str:
    return "gain" if model.criterion == "average" else "value" if model.sense > 0 else "expected cost"


def draw_by_state(axes: Axes, pictures: Mapping[str, Picture]) -> None:
    """Values above and actions below, for each labelled picture."""
    resize(axes, 8, 5.6)
    above, below = panels(axes, 2, columns=1, heights=(3, 2))
    below.sharex(above)
    first = next(iter(pictures.values()))
    states, places = _in_common([picture.model for picture in pictures.values()])
    actions = list(dict.fromkeys(name for picture in pictures.values() for name in _actions_taken(picture)))
    is_ordered = len(states) > _MOST_DOTS or all(_is_number(name) for name in states)
    lines: list[Artist] = []
    for index, (picture, place) in enumerate(zip(pictures.values(), places, strict=True)):
        style: dict[str, Any] = line_style(index) | {
            "marker": "o" if len(states) <= _MOST_DOTS else "",
            "markersize": 4 if is_ordered else 7,
        }
        style |= {"rasterized": len(states) > _MOST_SHAPES, **({} if is_ordered else {"linestyle": ""})}
        lines += above.plot(place, _finite(picture.values), **style)
        _dot_actions(
            below,
            picture,
            place,
            actions,
            (index - (len(pictures) - 1) / 2) * 0.5 / len(pictures),
            style["color"],
        )
    unseen = sum(int((~np.isfinite(picture.values)).sum()) for picture in pictures.values())
    note = f" ({counted(unseen, 'value')} not finite, and not shown)" if unseen else ""
    label(above, f"{first.model.name}{note}", y=first.measure)
    label(below, x="state", y="action")
    above.tick_params(labelbottom=False)
    name_ticks(below.xaxis, states)
    name_ticks(below.yaxis, actions, most=14)
    below.set_ylim(-0.5, max(len(actions), 1) - 0.5)
    if sum(len(tick.get_text()) + 1 for tick in below.get_xticklabels()) > 80:
        below.tick_params("x", labelrotation=90)
    if len(pictures) > 1:
        legend(above, lines, list(pictures))


def _is_number(name: str) -> bool:
    return name.removeprefix("-").replace(".", "", 1).isdecimal()


def _finite(values: Numbers) -> Numbers:
    return np.where(np.isfinite(values), values, np.nan)


def _in_common(models: Sequence[Model]) -> tuple[list[str], list[Numbers]]:
    """The states of any of the models, and where each one's are among them."""
    own = [list(model.states) for model in models]
    names = list(dict.fromkeys(name for states in sorted(own, key=len, reverse=True) for name in states))
    place = {name: index for index, name in enumerate(names)}
    return names, [np.array([place[name] for name in states]) for states in own]


def _actions_taken(picture: Picture) -> list[str]:
    """From the first to the last, so that the steps between numbered actions stay even."""
    taken = picture.model.action_of_row[picture.rows]
    taken = taken[taken != NO_ACTION]
    return list(picture.model.actions[taken.min() : taken.max() + 1]) if len(taken) else []


def _dot_actions(
    axes: Axes, picture: Picture, place: Numbers, actions: list[str], offset: float, colour: str
) -> None:
    model, height = picture.model, {name: index for index, name in enumerate(actions)}
    rows = np.flatnonzero(picture.rows & (model.action_of_row != NO_ACTION))
    heights = np.array([height.get(name, 0) for name in model.actions])[model.action_of_row[rows]]
    size = 5 if len(place) <= 40 else 3 if len(place) <= 400 else 1.5
    axes.plot(
        place[model.state_of_row[rows]],
        heights + offset,
        "o",
        color=colour,
        markersize=size,
        rasterized=len(rows) > _MOST_SHAPES,
    )


def draw_convergence(axes: Axes, changes: Mapping[str, Numbers], title: str = "Convergence") -> None:
    lines: list[Artist] = []
    for index, own in enumerate(changes.values()):
        marker = "o" if len(own) <= _MOST_DOTS / 2 else ""
        shown = np.where(own > 0, _finite(own), np.nan)
        lines += axes.plot(
            np.arange(1, len(own) + 1), shown, marker=marker, markersize=3, **line_style(index)
        )
    if any(((own > 0) & np.isfinite(own)).any() for own in changes.values()):
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    label(axes, title, "sweep", "largest change")
    if len(changes) > 1:
        legend(axes, lines, list(changes))


def draw_against_parameter(
    axes: Axes,
    model: Model,
    parameter: str,
    places: Numbers,
    curves: Mapping[str, Numbers],
    thresholds: Numbers,
    complete: bool,
) -> None:
    resize(axes, 8, 4.6)
    lines: list[Artist] = []
    for index, values in enumerate(curves.values()):
        lines += axes.plot(places, _finite(values), linewidth=1.6, **line_style(index))
    marks = axes.vlines(
        thresholds,
        0,
        1,
        FAINT,
        transform=axes.get_xaxis_transform(),
        linewidth=0.7,
        alpha=min(1, max(60 / (len(thresholds) + 1), 0.05)),
        zorder=1,
    )
    sizes = abs(np.array(list(curves.values()), float))
    if (sizes := sizes[np.isfinite(sizes) & (sizes > 0)]).size and sizes.max() > _STEEP * np.median(sizes):
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(np.median(sizes))))
    unseen = (
        ""
        if all(np.isfinite(values).all() for values in curves.values())
        else "; values that are not finite are left out"
    )
    found = counted(len(thresholds), "threshold") + ("" if complete else " found")
    label(axes, f"{model.name}: {found}{unseen}", parameter, measure_of(model))
    axes.set_xlim(places[0], places[-1])
    legend(axes, [*lines, marks], [*curves, "threshold"], "state")
