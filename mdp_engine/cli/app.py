"""The `mdp` command: its subcommands, and how it ends."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from inspect import signature
from typing import Annotated, Any, cast

from typer import Exit, Option, Typer, TyperException
from typer.core import TyperCommand, TyperGroup

from mdp_engine import __version__
from mdp_engine.api.load import OTHER_NAMES
from mdp_engine.cli.declaring import Command
from mdp_engine.cli.distributed import with_one_voice
from mdp_engine.cli.invocation import tell
from mdp_engine.readers.bundled import bundled_worlds, starters
from mdp_engine.support.errors import Fault, WorldError, listing

BAD_INPUT = 2
INTERRUPTED = 130

COMMANDS = {
    **dict.fromkeys(["solve", "evaluate"], "Solve"),
    **dict.fromkeys(["thresholds", "simulate", "occupancy", "report"], "Explain"),
    "mark": "Teach",
    **dict.fromkeys(["learn", "search", "bandit", "concentration", "constraints"], "Explore"),
    **dict.fromkeys(["check", "convert", "worlds", "new", "schema"], "Files"),
}
"""The heading under which `mdp --help` lists each."""
_MODULES = dict.fromkeys(["worlds", "new", "schema"], "catalogue")


def command_named(name: str) -> Command:
    return cast(Command, getattr(import_module(f"mdp_engine.cli.{_MODULES.get(name, name)}"), name))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would print `<bool>` after a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def app_of(names: Iterable[str] = COMMANDS) -> Typer:
    """With only these commands, so that a command line pays for the imports of no other."""
    settings = {"help_option_names": ["--help", "-h"]}
    app = Typer(cls=_Group, callback=_mdp, pretty_exceptions_enable=False, context_settings=settings)
    for name in names:
        app.command(cls=_Command, rich_help_panel=COMMANDS[name])(command_named(name))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mdp-engine {__version__}")
        raise Exit


def _mdp(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Solve Markov decision processes, with a proven error bound and every update on show.

    Example: mdp solve aima-4x3
    """


def example_of(command: Command) -> str:
    """The command line with which a command's help ends."""
    return (command.__doc__ or "").partition("Example: ")[2].strip()


def _usage_fix(arguments: Sequence[str]) -> str:
    first, flags = arguments[0], (word.partition("=")[0] for word in arguments)
    if first not in COMMANDS:
        if first in bundled_worlds() or os.path.isfile(first):  # noqa: PTH113 (Path's raises on odd names.)
            return f"put a command first, as in `mdp solve {first}`"
        return f"`mdp --help` lists the commands; an example is `{example_of(_mdp)}`"
    if first in ("new", "schema"):
        return f"name one kind: {listing(starters())}"
    command = command_named(first)
    known = signature(command).parameters
    for name in (flag[2:] for flag in flags if flag.startswith("--") and flag[2:] not in known):
        if (meant := OTHER_NAMES.get(name, "")) in known:
            return f"here --{name} is called --{meant.replace('_', '-')}"
    return f"`mdp {first} --help` lists the options; an example is `{example_of(command)}`"


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and give its exit status."""
    with with_one_voice(arguments):
        return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    try:
        app = app_of(COMMANDS.keys() & arguments[:1] or COMMANDS)
        status = app(arguments or ["--help"], prog_name="mdp", standalone_mode=False)
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        return status or 0
    except SystemExit as ending:
        # This is how Typer and Rich meet a closed pipe. That a reader has had enough is no failure.
        if isinstance(ending.__context__, BrokenPipeError):
            return 0
        raise
    except WorldError as error:
        tell(str(error))
    except TyperException as error:
        tell(str(Fault(error.format_message(), _usage_fix(arguments))))
    except OSError as error:  # Files that a command names are refused where they are opened.
        cause = f"cannot write {error.filename or 'the output'}: {error.strerror}"
        tell(str(Fault(cause, "check that the disk has room, and that you may write there")))
    except MemoryError:
        tell(str(Fault("this machine has too little memory for that", "make the world or the run smaller")))
    return BAD_INPUT


def main() -> None:
    # A command draws only into files. The backend that a notebook hands down may not even be installed.
    os.environ["MPLBACKEND"] = "agg"
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115 (It stays open.)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # What could not be written would be tried again at exit, and set the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if status == INTERRUPTED:
        os._exit(status)  # Compiled code may still be running aside, and an orderly exit could crash it.
    gc.freeze()  # Or all objects would be searched for cycles at exit, for a tenth of a short command.
    sys.exit(status)
