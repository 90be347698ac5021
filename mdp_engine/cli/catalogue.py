"""`mdp check`, `mdp worlds`, `mdp new` and `mdp schema`."""

import sys
from typing import Annotated, TypeAlias

from typer import Argument

import mdp_engine
from mdp_engine.cli.options import GivenDisplay, GivenOptions, WorldName, opened, world_names
from mdp_engine.cli.progress import progress_bar
from mdp_engine.readers.bundled import starters

_KINDS = "table, grid, rules, lab, constraints or features."
_Kind: TypeAlias = Annotated[
    str, Argument(metavar="KIND", help=_KINDS, autocompletion=lambda: list(starters()))
]


def check(world: WorldName, options: GivenOptions, display: GivenDisplay) -> None:
    """Validate a world, or a file of constraints or features, and summarise it.

    Example: mdp check racing
    """
    with progress_bar("Checking"):
        loaded = mdp_engine.load(world, **options)
        if loaded.format not in ("constraints", "features"):
            loaded = opened(loaded, {})
        summary = mdp_engine.check(loaded)
    display.printer().result(summary)


def worlds(
    display: GivenDisplay,
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Print this one's file.", autocompletion=world_names)
    ] = None,
) -> None:
    """List the bundled worlds, or print one.

    Example: mdp worlds blackjack > my-blackjack.yaml
    """
    if name is None:
        display.printer().result(mdp_engine.worlds())
    else:
        sys.stdout.write(mdp_engine.worlds(name))


def new(kind: _Kind) -> None:
    """Print a commented file to start from.

    Example: mdp new grid > maze.yaml
    """
    sys.stdout.write(mdp_engine.new(kind))


def schema(kind: _Kind) -> None:
    """Print the JSON schema of a kind of file, for an editor's completion.

    Example: mdp schema grid > grid.schema.json
    """
    sys.stdout.write(mdp_engine.schema(kind))
