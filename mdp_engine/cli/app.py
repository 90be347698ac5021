"""The `mdp` command: its subcommands, and how it ends."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from mdp_engine import __version__
from mdp_engine.cli import bandits, catalogue, constraining, convert, explaining, learning, searching, solving
from mdp_engine.cli.options import with_groups
from mdp_engine.model.errors import WorldError
from mdp_engine.render.text import printable

BAD_INPUT = 2

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Solve": [
        solving.solve,
        solving.evaluate,
    ],
    "Explain": [
        explaining.thresholds,
        explaining.simulate,
        explaining.report,
    ],
    "Explore": [
        learning.learn,
        searching.search,
        bandits.bandit,
        bandits.concentration,
        constraining.constraints,
    ],
    "Files": [
        catalogue.check,
        convert.convert,
        catalogue.worlds,
        catalogue.new,
        catalogue.schema,
    ],
}

app = Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(with_groups(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mdp-engine {__version__}")
        raise Exit


@app.callback()
def _mdp(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Solve Markov decision processes, with a proven error bound and every update on show.

    Example: mdp solve aima-4x3
    """


def main() -> None:
    if hasattr(signal, "SIGPIPE"):
        # The reader of a pipe, such as `head`, has had enough. That is no failure.
        signal.signal(signal.SIGPIPE, lambda *_: os._exit(0))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.freeze()
    try:
        app(prog_name="mdp")
    except WorldError as error:
        print("\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError:
        print(
            "this machine has too little memory for that\n  fix: make the world or the run smaller",
            file=sys.stderr,
        )
        sys.exit(BAD_INPUT)
    finally:
        sys.stdout.flush()
