"""Heat maps: of a grid with arrows for its policy, or of two variables beside a map of their actions."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.model.layout import TELEPORT, Layout
from mdp_engine.model.model import NO_ACTION
from mdp_engine.render.numbers import fixed
from mdp_engine.render.plots.curves import Picture
from mdp_engine.render.plots.style import HEAT, INK, PALETTE, label, legend, name_ticks, panels, plain, resize

MOST_PANELS = 4
_MOST_LABELLED = 13
"""Cells along a side, up to which each shows its value."""
_MOST_ARROWS, _ARROWS_OF_A_LARGE_MAP = 50, 20
_WALL, _TELEPORT = "#c9c9c9", "#ffffff"
_NOT_FINITE = {"inf": "#fff3c4", "-inf": "#000000", "undetermined": "#CC79A7"}


def draw_map(
    axes: Axes, picture: Picture, layout: Layout, title: str, scale: Normalize | None = None
) -> None:
    """`scale` lets several maps share their colours."""
    scale = scale or scale_of([picture.values])
    if layout.moves:
        rows, columns = layout.cells.shape[1:]
        height = float(np.clip(6 * rows / columns, 1.6, 6.4))
        resize(axes, max(height * columns / rows, 2) + 1.6 if height > 1.6 else 9, height + 0.9)
        _heat(axes, picture, layout, layout.cells[0], title, scale)
        _arrows(axes, picture, layout, scale)
        return
    resize(axes, 11, 4.2 * len(layout.panels))
    places = panels(axes, 2 * len(layout.panels), columns=2)
    for index, (cells, name) in enumerate(zip(layout.cells, layout.panels, strict=True)):
        _heat(places[2 * index], picture, layout, cells, ", ".join(filter(None, [title, name])), scale)
        _actions(places[2 * index + 1], picture, layout, cells, ", ".join(filter(None, ["policy", name])))


def scale_of(values: list[Numbers]) -> Normalize:
    finite = (joined := np.concatenate(values))[np.isfinite(joined)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    return Normalize(low, high) if high - low > 1e-9 * abs(high) else Normalize(low - 1, high + 1)


def _image(axes: Axes, layout: Layout, cells: Numbers, title: str, **colours: Any) -> AxesImage:
    rows, columns = cells.shape
    is_square = layout.moves and max(rows / columns, columns / rows) < 15
    image = axes.imshow(cells, aspect="equal" if is_square else "auto", interpolation="nearest", **colours)
    name_ticks(axes.xaxis, layout.columns.labels, most=18)
    name_ticks(axes.yaxis, layout.rows.labels)
    if sum(len(tick.get_text()) + 1 for tick in axes.get_xticklabels()) > 65:
        axes.tick_params("x", labelrotation=90)
    label(axes, title, layout.columns.name, layout.rows.name)
    axes.spines[:].set_visible(False)
    return image


def _heat(axes: Axes, picture: Picture, layout: Layout, cells: Indices, title: str, scale: Normalize) -> None:
    values = np.where(cells >= 0, picture.values[cells.clip(0)], np.nan)
    heat = colormaps[HEAT].with_extremes(bad=_WALL if layout.moves else "white")
    image = _image(axes, layout, np.ma.masked_invalid(values), title, cmap=heat, norm=scale)
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label=picture.measure)
    bar.outline.set_visible(False)
    kinds = {
        "inf": values == np.inf,
        "-inf": values == -np.inf,
        "undetermined": np.isnan(values) & (cells >= 0),
    }
    kinds = {name: where for name, where in {**kinds, "teleport": cells == TELEPORT}.items() if where.any()}
    shades = [_NOT_FINITE.get(name, _TELEPORT) for name in kinds]
    for where, shade in zip(kinds.values(), shades, strict=True):
        overlay = np.ma.masked_array(np.zeros(where.shape), ~where)
        axes.imshow(overlay, cmap=ListedColormap([shade]), aspect=axes.get_aspect(), interpolation="nearest")
    if kinds:
        patches = [Patch(facecolor=shade, edgecolor=INK) for shade in shades]
        legend(axes, patches, list(kinds), loc="upper left", bbox_to_anchor=(0, -0.14), ncols=len(kinds))
    if max(cells.shape) <= _MOST_LABELLED:
        _write_values(axes, picture, layout, cells, scale)


def _inks(values: Numbers, scale: Normalize) -> Numbers:
    return np.where(np.isnan(values) | (values > np.mean([scale.vmin or 0, scale.vmax or 0])), INK, "#ffffff")


def _write_values(axes: Axes, picture: Picture, layout: Layout, cells: Indices, scale: Normalize) -> None:
    side, largest = max(cells.shape), max(abs(scale.vmin or 0), abs(scale.vmax or 0))
    digits = max((3 if side <= 6 else 2) - (largest >= 10) - (largest >= 100), 0)
    inks, is_plain = _inks(picture.values, scale), 0.01 <= largest < 1e5
    for (row, column), state in np.ndenumerate(cells):
        if state >= 0:
            value = float(picture.values[state])
            text = "?" if value != value else fixed(value, digits) if is_plain else f"{value:.2g}"
            below = 0.3 if layout.moves and not picture.model.terminal[state] else 0
            size = min(11, 80 / side) * (1 if layout.moves else 0.9)
            axes.text(
                column,
                row + below,
                text,
                ha="center",
                va="center",
                color=inks[state],
                fontsize=size,
                in_layout=False,
            )


def _arrows(axes: Axes, picture: Picture, layout: Layout, scale: Normalize) -> None:
    """For each of the best moves of a cell or, on a large map, of one cell in each block."""
    model, cells = picture.model, layout.cells[0]
    side = max(cells.shape)
    stride, is_labelled = (
        1 if side <= _MOST_ARROWS else ceil(side / _ARROWS_OF_A_LARGE_MAP),
        side <= _MOST_LABELLED,
    )
    down, across = _one_in_each_block((cells >= 0) & ~model.terminal[cells.clip(0)], stride)
    spot = np.full(model.state_count, -1)
    spot[cells[down, across]] = np.arange(len(down))
    rows = np.flatnonzero(picture.rows & (spot[model.state_of_row] >= 0))
    if stride > 1:
        rows = rows[np.unique(model.state_of_row[rows], return_index=True)[1]]
    states = model.state_of_row[rows]
    moves = np.array([layout.moves.get(name, (0, 0)) for name in model.actions] or [(0, 0)], float)[
        model.action_of_row[rows]
    ]
    length = np.hypot(*moves.T)
    x, y = across[spot[states]], down[spot[states]] - (0.1 if is_labelled else 0)
    inks, goes = _inks(picture.values[states], scale), length > 0
    is_tied = np.bincount(states, minlength=model.state_count)[states] > 1
    size = stride * np.where(is_tied, 0.3 if is_labelled else 0.45, 0.42 if is_labelled else 0.72)
    dx, dy = (moves * [1, -1]).T * size / np.where(goes, length, 1)
    # Tied arrows leave from the middle, and a single one lies across it.
    tails = x - ~is_tied * dx / 2, y - ~is_tied * dy / 2
    if goes.any():
        shape: dict[str, Any] = {
            "units": "x",
            "width": stride * (0.04 if is_labelled else 0.08),
            "headwidth": 4,
            "headlength": 4,
            "headaxislength": 3.6,
        }
        arrows = (part[goes] for part in (*tails, dx, dy))
        axes.quiver(*arrows, color=inks[goes].tolist(), angles="xy", scale_units="xy", scale=1, **shape)
    if not goes.all():
        axes.scatter(x[~goes], y[~goes], s=200 / max(cells.shape) * stride, c=inks[~goes].tolist())


def _one_in_each_block(acts: Any, stride: int) -> tuple[Indices, Indices]:
    """Of the flagged cells, the nearest to the block's middle."""
    down, across = np.nonzero(acts)
    order = np.argsort(abs(down % stride - stride // 2) + abs(across % stride - stride // 2), kind="stable")
    block = (down // stride * acts.shape[1] + across // stride)[order]
    chosen = order[np.unique(block, return_index=True)[1]]
    return down[chosen], across[chosen]


def _actions(axes: Axes, picture: Picture, layout: Layout, cells: Indices, title: str) -> None:
    """Each state's first action, in a colour of its own or, of many, in a shade for its place in order."""
    model, flagged = picture.model, np.flatnonzero(picture.rows)
    action = model.action_of_row[flagged[np.searchsorted(flagged, model.row_start[:-1])]]
    taken = np.unique(action[action != NO_ACTION])
    names, shown = [model.actions[index] for index in taken], action[cells.clip(0)]
    ranks = np.ma.masked_array(np.searchsorted(taken, shown), (cells < 0) | (shown == NO_ACTION))
    is_few = len(taken) < len(PALETTE) - 1
    shades = (
        ListedColormap(PALETTE[: max(len(taken), 1)])
        if is_few
        else colormaps["cividis"].resampled(len(taken))
    )
    image = _image(axes, layout, ranks, title, cmap=shades, vmin=-0.5, vmax=max(len(taken), 1) - 0.5)
    if is_few:
        legend(axes, [Patch(color=shade) for shade in PALETTE[: len(taken)]], names, "action")
    else:
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label="action")
        places = range(0, len(names), ceil(len(names) / 12))
        bar.set_ticks(list(places), labels=[plain(names[place]) for place in places], fontsize=9)
