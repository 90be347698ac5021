"""The options that commands share, each declared once.

A command asks for a group by annotating a parameter with it, as in `display: GivenDisplay`. The group's
options then appear among the command's own, and the parameter gets what the group makes of them.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, TypeAlias, get_args

from typer import Argument, Option

from mdp_engine.api.loading import load
from mdp_engine.api.result import Printer, Result
from mdp_engine.model.errors import refusal
from mdp_engine.model.model import Criterion, Objective
from mdp_engine.readers.bundled import bundled_worlds
from mdp_engine.readers.world import World
from mdp_engine.render.blocks import View
from mdp_engine.render.numbers import DIGITS
from mdp_engine.render.page import Output
from mdp_engine.render.plots.formats import plot_format
from mdp_engine.render.text import printable


@dataclass(frozen=True)
class Group:
    make: Callable[..., Any]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it, with each group's options in the group's place."""
    own = inspect.signature(command).parameters
    groups = {
        name: mark for name in own for mark in get_args(own[name].annotation) if isinstance(mark, Group)
    }
    members = {name: inspect.signature(group.make).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        made = {
            name: group.make(**{key: given.pop(key) for key in members[name]})
            for name, group in groups.items()
        }
        command(**made, **given)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (members[name].values() if name in groups else [own[name]])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def assignments(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise refusal(f"{option} {pair} has no value", f"write {option} {pair}=VALUE")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs or ())}


def _world_names(incomplete: str) -> Iterator[str]:
    from glob import escape, glob

    yield from (name for name in bundled_worlds() if name.startswith(incomplete))
    yield from glob(f"{escape(incomplete)}*")  # noqa: PTH207 (Path.glob takes no absolute pattern.)


def _about_world(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="The world", show_default=False, **settings)


def _about_output(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="The output", **settings)


WorldName: TypeAlias = Annotated[
    str,
    Argument(
        metavar="WORLD", help="A file, - for standard input, or a bundled name.", autocompletion=_world_names
    ),
]


def world_options(
    set_: Annotated[
        list[str] | None, _about_world("--set", metavar="NAME=VALUE", help="Override a parameter.")
    ] = None,
    discount: Annotated[str | None, _about_world(metavar="NUMBER", help="From 0 to 1.")] = None,
    horizon: Annotated[int | None, _about_world(metavar="STEPS", help="How many steps are left.")] = None,
    criterion: Annotated[Criterion | None, _about_world(help="Total reward, or reward per step.")] = None,
    objective: Annotated[Objective | None, _about_world(help="Under minimize, rewards are costs.")] = None,
    exact: Annotated[bool, _about_world("--exact", help="Work in fractions throughout.")] = False,
    normalize: Annotated[
        bool, _about_world("--normalize", help="Rescale probabilities to sum to 1.")
    ] = False,
    input_format: Annotated[
        str | None,
        _about_world(metavar="FORMAT", help="yaml, lab, cs747, nyu, utdallas, csv or npz, if in doubt."),
    ] = None,
    limit: Annotated[
        list[str] | None,
        _about_world(metavar="NAME=N", help="Raise the limit on states, transitions, and so on."),
    ] = None,
) -> dict[str, Any]:
    return {
        "params": assignments(set_, "--set"),
        "discount": discount,
        "horizon": horizon,
        "criterion": criterion,
        "objective": objective,
        "exact": exact,
        "normalize": normalize,
        "input_format": input_format,
        "limits": assignments(limit, "--limit"),
    }


GivenOptions: TypeAlias = Annotated[dict[str, Any], Group(world_options)]
"""The keywords of `load`."""


def opened(name: str, options: dict[str, Any]) -> World:
    """The world, compiled, once the user has heard whatever its reader has to say."""
    world = load(name, **options)
    for note in world.model.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    return world


@dataclass(frozen=True)
class Display:
    output: Output | None
    view: View

    def printer(self, default: Output = "text") -> Printer:
        return Printer(sys.stdout, self.output or default, self.view)


def _display(
    output: Annotated[
        Output | None, _about_output("--output", "-o", help="The format.", show_default="text")
    ] = None,
    digits: Annotated[
        int, _about_output(metavar="N", help="Decimals shown; JSON and CSV keep all.")
    ] = DIGITS,
    everything: Annotated[bool, _about_output("--all", help="Show a large result in full.")] = False,
) -> Display:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Display(output, View(digits, everything, colour))


GivenDisplay: TypeAlias = Annotated[Display, Group(_display)]


@dataclass(frozen=True)
class Plot:
    file: str | None

    def save(self, result: Result) -> None:
        """Draw the result, if the user asked for that."""
        if self.file is not None:
            result.plot(file=self.file)


def _plot(
    plot: Annotated[
        str | None, _about_output(metavar="FILE", help="Save a picture: PNG, SVG or PDF.", show_default=False)
    ] = None,
) -> Plot:
    if plot is not None:
        plot_format(plot)
    return Plot(plot)


GivenPlot: TypeAlias = Annotated[Plot, Group(_plot)]

Compare: TypeAlias = Annotated[
    str | None,
    Option(metavar="NAME=A,B,C", help="Repeat for each value of a parameter or option, side by side."),
]
Tolerance: TypeAlias = Annotated[float, Option(metavar="NUMBER", help="The error bound to reach.")]
Seed: TypeAlias = Annotated[
    int | None,
    Option(metavar="N", help="Repeat a run. Without it a seed is drawn, and printed.", show_default=False),
]
Traced: TypeAlias = Annotated[
    bool, Option("--trace", help="Show each step with its arithmetic, as it happens.")
]
POLICY_HELP = "A file, an action's name, uniform, or in a rules world an expression."
