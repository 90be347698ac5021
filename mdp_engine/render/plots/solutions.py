"""Which picture suits values and a policy."""

from collections.abc import Mapping
from math import ceil

from matplotlib.axes import Axes

from mdp_engine.model.arrays import Numbers
from mdp_engine.render.plots.curves import Picture, draw_by_state, draw_convergence
from mdp_engine.render.plots.maps import MOST_PANELS, draw_map, scale_of
from mdp_engine.render.plots.style import panels, resize


def draw_pictures(axes: Axes, pictures: Mapping[str, Picture]) -> None:
    """Maps, where the world has a layout, in the same colours; otherwise curves on shared axes."""
    layouts = [
        own
        for picture in pictures.values()
        if (own := picture.model.layout) and len(own.panels) <= MOST_PANELS
    ]
    if len(layouts) < len(pictures):
        draw_by_state(axes, pictures)
        return
    count, first = len(pictures), layouts[0]
    columns = (2 if count == 4 else min(count, 3)) if first.moves else 1
    if count > 1:
        resize(axes, 5.6 * columns if first.moves else 11, 4.2 * ceil(count / columns) * len(first.panels))
    scale = scale_of([picture.values for picture in pictures.values()])
    for panel, (name, picture), layout in zip(
        panels(axes, count, columns), pictures.items(), layouts, strict=True
    ):
        draw_map(panel, picture, layout, ", ".join(filter(None, [picture.model.name, name])), scale)


def draw_with_convergence(axes: Axes, picture: Picture, changes: Numbers) -> None:
    layout = picture.model.layout
    rows = len(layout.panels) if layout and len(layout.panels) <= MOST_PANELS else 1
    resize(axes, 11 if layout and not layout.moves else 7.2, 4.8 * rows + 2.6)
    above, below = panels(axes, 2, columns=1, heights=(2.4 * rows, 1))
    draw_pictures(above, {"": picture})
    draw_convergence(below, {"": changes})
