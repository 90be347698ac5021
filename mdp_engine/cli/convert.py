"""`mdp convert`."""

from typing import Annotated

from typer import Option

import mdp_engine
from mdp_engine.cli.options import GivenOptions, WorldName, opened, tell
from mdp_engine.cli.progress import progress_bar
from mdp_engine.render.text import printable


def convert(
    world: WorldName,
    options: GivenOptions,
    to: Annotated[
        str, Option(metavar="FILE", help="What to write: .yaml, .lab, .csv, .cs747, .npz or .dot.")
    ],
    format: Annotated[
        str | None,
        Option("--format", metavar="FORMAT", help="One of those, where the file's name does not say."),
    ] = None,
) -> None:
    """Write a world in another format, keeping every value, or as a Graphviz diagram.

    Example: mdp convert aima-4x3 --to grid.csv
    """
    with progress_bar("Converting"):
        conversion = mdp_engine.convert(opened(world, options), to, format=format)
    for note in conversion.notes:
        tell(f"note: {note}")
    print(printable(str(conversion)))
