"""From whatever names a world to a `World`, with the options that every command shares."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import isfinite
from numbers import Integral, Rational, Real
from typing import Any, TypeAlias, TypedDict, Unpack, get_args

from mdp_engine.api.display import NOT_MODELS, world_html
from mdp_engine.model.goal import Criterion, Objective
from mdp_engine.model.model import Model
from mdp_engine.readers.load import is_bare_table, read_world, refuse_rewards
from mdp_engine.readers.questions import Question
from mdp_engine.readers.text.frames import is_frame
from mdp_engine.readers.text.headings import ChosenRoles
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import AnySource
from mdp_engine.readers.world import Compiled, Convention, Settings, World
from mdp_engine.support.errors import refusal, suggestion
from mdp_engine.support.limits import Limits

AnyWorld: TypeAlias = World | Model | AnySource
AnyNumber: TypeAlias = float | Fraction | str
"""A float counts as the decimal that it prints as; text may be a fraction such as `9/10`."""


class WorldOptions(TypedDict, total=False):
    params: Mapping[str, Any] | None
    discount: AnyNumber | None
    horizon: int | None
    criterion: Criterion | None
    objective: Objective | None
    convention: Convention | None
    optimize: str | None
    reach: str | None
    avoid: str | None
    until: str | None
    normalize: bool
    trust_names: bool
    exact: bool
    input_format: str | None
    column: Mapping[str, str | Iterable[str]] | Iterable[str] | None
    rewards: AnySource | None
    limits: Mapping[str, int] | None


OTHER_NAMES = {"gamma": "discount", "iterations": "sweeps", "theta": "stop_change"}
"""What handouts call some options."""
_SUIT = dict.fromkeys(NOT_MODELS, ("limits",)) | {"constraints": ("limits", "params")}
"""The options that a file which is no model takes."""


def load(world: AnyWorld, **options: Unpack[WorldOptions]) -> World:
    """Read and check a world. Its `model` is compiled on first use. Bad input raises `WorldError`."""
    rewards = options.pop("rewards", None)
    chosen = checked_settings(options)
    if is_bare_table(world):
        from mdp_engine.readers.environments import read_environment  # Only now, since it needs SciPy.

        world = read_environment(world, replace(Settings(**chosen), params={}))
    if isinstance(world, Model):
        world = World(world.name, "", "arrays", Compiled(world), html=world_html)
    if isinstance(world, World):
        refuse_rewards(rewards, "loaded")
        return world.varied(**chosen) if chosen else world
    if not isinstance(world, str | os.PathLike | Mapping) and not is_frame(world):
        fix = "give a path, a bundled name, text, a mapping, a frame, or what load or from_arrays returns"
        raise refusal(f"this {type(world).__name__} is not a world", fix)
    read = read_world(world, Settings(**chosen), options.get("input_format"), rewards)
    for name in (name for name in chosen if read.format in NOT_MODELS and name not in _SUIT[read.format]):
        flag = "set" if name == "params" else name.replace("_", "-")
        raise refusal(f"--{flag} is for a world, and this is a {read.format} file", "leave it out")
    return replace(read, html=world_html)


def with_world_loaded(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A function's keywords, in which the loaded `world` takes the place of its source and its options."""
    shared = {key: own for key, own in keywords.items() if key in WorldOptions.__annotations__}
    others = {key: own for key, own in keywords.items() if key not in shared}
    return others | {"world": load(keywords["world"], **shared)}


def checked_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Settings` that these `WorldOptions` set."""
    if not options:
        return {}
    for name in options.keys() - WorldOptions.__annotations__.keys():
        if meant := OTHER_NAMES.get(name):
            raise TypeError(f"there is no option '{name}': here it is called '{meant}'")
        shared = ", ".join(WorldOptions.__annotations__)
        raise TypeError(f"there is no option '{name}': help() shows the function's own, beside {shared}")
    if options.get("rewards") is not None:
        raise refusal("rewards= goes with a table of transitions, and here there is none", "leave it out")
    if not isinstance(params := options.get("params") or {}, Mapping):
        raise refusal(f"params is {params!r}", "give a mapping from names to values, such as {'slip': 0.1}")
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    chosen = {name: value for name, value in given.items() if name != "input_format" and value != {}}
    for name in chosen.keys() & Question.__annotations__:
        if not isinstance(chosen[name], str | Integral):
            raise refusal(f"{name} is {chosen[name]!r}", "give an expression, as text")
        chosen[name] = str(chosen[name])
    if "discount" in chosen:
        chosen["discount"] = exact_number(chosen["discount"], "discount")
    if "horizon" in chosen:
        chosen["horizon"] = whole_number(chosen["horizon"], "horizon")
    if "convention" in chosen and (convention := chosen["convention"]) not in get_args(Convention):
        raise refusal(f"there is no convention '{convention}'", suggestion(convention, get_args(Convention)))
    if "column" in chosen:
        chosen["column"] = ChosenRoles.of(chosen["column"])
    if "limits" in chosen:
        chosen["limits"] = _limits(chosen["limits"])
    return chosen


def exact_number(number: AnyNumber, name: str) -> Fraction:
    if not isinstance(number, float) and isinstance(number, Rational):
        return Fraction(number)
    if isinstance(number, float | Real | Decimal) and isfinite(number):
        return _fraction_of(str(number))
    if isinstance(number, str) and (value := numeral(number)) is not None:
        return Fraction(value)
    raise refusal(f"the {name} is '{number}', which is not a number", "write one such as 0.9, 1e-3 or 9/10")


@lru_cache
def _fraction_of(decimal: str) -> Fraction:
    """Kept, as an estimator's inner loop gives the same discount every time."""
    return Fraction(Decimal(decimal))


def whole_number(number: object, name: str, least: int = 0) -> int:
    if isinstance(number, Integral | float) and number % 1 == 0 and int(number) >= least:
        return int(number)
    raise refusal(f"{name} is {number!r}", f"give a whole number from {least} up")


def _limits(raised: Mapping[str, Any]) -> Limits:
    known = [member.name for member in fields(Limits)]
    for name in raised.keys() - known:
        raise refusal(f"there is no limit on '{name}'", suggestion(name, known))
    return Limits(**{name: int(exact_number(most, f"limit on {name}")) for name, most in raised.items()})
