"""`mdp thresholds`, `mdp simulate` and `mdp report`."""

import sys
from typing import Annotated, Literal

from typer import Exit, Option

import mdp_engine
from mdp_engine.cli.options import (
    NOT_CONVERGED,
    POLICY_HELP,
    Compare,
    GivenDisplay,
    GivenOptions,
    GivenPlot,
    Seed,
    Tolerance,
    WorldName,
    finish,
    opened,
)
from mdp_engine.cli.progress import progress_bar
from mdp_engine.render.numbers import DIGITS
from mdp_engine.render.text import printable
from mdp_engine.solvers.answer import TOLERANCE


def thresholds(
    world: WorldName,
    vary: Annotated[str, Option(metavar="NAME", help="A parameter, or discount.")],
    options: GivenOptions,
    display: GivenDisplay,
    plot: GivenPlot,
    low: Annotated[
        str | None, Option("--from", metavar="NUMBER", help="The lower end; 0 for the discount.")
    ] = None,
    high: Annotated[
        str | None, Option("--to", metavar="NUMBER", help="The upper end; 1 for the discount.")
    ] = None,
    values: Annotated[bool, Option("--values", help="Show the values at each interval's lower end.")] = False,
) -> None:
    """Find the values of a parameter, or of the discount, at which the optimal policy changes.

    Example: mdp thresholds aima-4x3 --vary living_reward --from -2 --to 0
    """
    printer = display.printer()
    with progress_bar("Searching") as report:
        found = mdp_engine.thresholds(opened(world, options), vary, low, high, values=values, progress=report)
    finish(found, printer, plot)


def simulate(
    world: WorldName,
    options: GivenOptions,
    display: GivenDisplay,
    plot: GivenPlot,
    runs: Annotated[int, Option(metavar="N", help="How many episodes.")] = 1000,
    start: Annotated[
        str | None, Option(metavar="STATE", help="Begin here, not at the world's start.")
    ] = None,
    policy: Annotated[
        str | None, Option("--policy", metavar="POLICY", help=POLICY_HELP, show_default="the optimal one")
    ] = None,
    episode_length: Annotated[
        int | None, Option(metavar="N", help="Cut an episode off after N steps.")
    ] = None,
    episode: Annotated[int | None, Option(metavar="N", help="Show this episode step by step.")] = None,
    record: Annotated[
        str | None, Option(metavar="FILE", help="Save every step as CSV, for learn --replay.")
    ] = None,
    seed: Seed = None,
    compare: Compare = None,
) -> None:
    """Play episodes, and set their returns beside the exact mean and standard deviation.

    Example: mdp simulate aima-4x3 --start "(4,1)" --runs 1000 --episode 1
    """
    printer = display.printer()
    with progress_bar("Simulating") as report:
        simulation = mdp_engine.simulate(
            opened(world, options),
            runs=runs,
            start=start,
            policy=policy,
            episode_length=episode_length,
            episode=episode,
            record=record,
            seed=seed,
            compare=compare,
            progress=report,
        )
    finish(simulation, printer, plot)


def report(
    world: WorldName,
    to: Annotated[str, Option(metavar="FILE", help="The HTML file to write.")],
    options: GivenOptions,
    method: Annotated[Literal["value", "gauss-seidel"], Option(help="Whose sweeps to show.")] = "value",
    sweeps: Annotated[int | None, Option(metavar="K", help="Show only the first K sweeps.")] = None,
    state: Annotated[
        list[str] | None,
        Option("--state", metavar="STATE", help="Open at this state, and keep its arithmetic."),
    ] = None,
    tolerance: Tolerance = TOLERANCE,
    digits: Annotated[int, Option(metavar="N", help="Decimals shown.")] = DIGITS,
) -> None:
    """Write one web page that steps through the sweeps, with each update's arithmetic. It works offline.

    Example: mdp report aima-4x3 --to report.html
    """
    with progress_bar("Reporting"):
        loaded = opened(world, options)
        written = mdp_engine.report(
            loaded, to, method=method, sweeps=sweeps, state=state or (), tolerance=tolerance, digits=digits
        )
    print(f"Wrote {printable(to)}: open it in a browser.", file=sys.stderr)
    if written.solution.failure:
        raise Exit(NOT_CONVERGED)
