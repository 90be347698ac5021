"""`--distributed`: every rank runs the same command line, and the first speaks for them all."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import cast

from mdp_engine.api.results.result import Result
from mdp_engine.cli.declaring import option
from mdp_engine.cli.invocation import Invocation
from mdp_engine.cli.progress import progress_bar, progress_lines
from mdp_engine.render.page import OUTPUTS
from mdp_engine.support.errors import WorldError, refusal, suggestion
from mdp_engine.support.ranks import Ranks

_FLAG, _PANEL = "--distributed", "Several machines"
OPTIONS = (
    option(_FLAG, "Share the states among the ranks that mpiexec starts. It needs PETSc.", panel=_PANEL),
    option(
        "--checkpoint DIR", "Keep the values in this folder, and go on from any that it has.", panel=_PANEL
    ),
    option("--save FILE", "Write the whole result there too, as .json or .csv.", panel=_PANEL),
)


@contextmanager
def with_one_voice(arguments: Sequence[str]) -> Iterator[None]:
    """Silence all ranks but the first, before a mistake in the arguments can be told once for each."""
    rank = 0
    if _FLAG in arguments:
        with suppress(WorldError):  # The command will say what is missing, after any fault of its own.
            rank = Ranks().rank
    if not rank:
        yield
        return
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):  # noqa: PTH123
        yield


def run_and_show(
    call: Invocation, function: Callable[..., Result], task: str, answers_labs: bool = False
) -> None:
    """In one process, unless the command line says otherwise."""
    target = call.keywords.pop("save", None)
    if not call.keywords["distributed"]:
        if target is not None:
            raise refusal(f"--save goes with {_FLAG}", "send --output json or csv to a file with >")
        call.show(call.run(function, task, answers_labs))
        return
    from mdp_engine.api.results.distributed import Distributed, format_to_save

    if call.plot is not None:
        raise refusal("--plot is not distributed: a picture needs every value", "leave it out")
    if (output := call.output or "text") not in OUTPUTS:
        raise refusal(f"a distributed result cannot be written as '{output}'", suggestion(output, OUTPUTS))
    if target is not None:
        format_to_save(target, Ranks())
    # mpiexec passes the ranks' output through pipes, on which a bar cannot be redrawn.
    with (progress_bar if sys.stderr.isatty() else progress_lines)(task) as report:
        result = cast(Distributed, function(**call.keywords, progress=report))
    if target is not None:
        result.save(target)
    with suppress(BrokenPipeError):
        result.print(sys.stdout, output, call.view)
    call.conclude(result)
