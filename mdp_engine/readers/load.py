"""From a path, standard input or a bundled name to a `World`, whatever its format."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, BinaryIO

from mdp_engine.readers.bundled import bundled_worlds
from mdp_engine.readers.detect import FORMATS, STORM_FORMATS, detect
from mdp_engine.readers.listing import Listing
from mdp_engine.readers.text import discounts, sources
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import AnySource, Source
from mdp_engine.readers.text.workbooks import ZIP_SIGNATURE, is_workbook
from mdp_engine.readers.world import Settings, World
from mdp_engine.readers.yaml.common import name_of
from mdp_engine.readers.yaml.nodes import read_yaml
from mdp_engine.readers.yaml.schema import check_schema
from mdp_engine.support.errors import Position, nearest, refusal, suggestion

if TYPE_CHECKING:
    from mdp_engine.readers.courses.long_form import LongForm

_KINDS = ("table", "grid", "rules", "constraints", "features", "tree")
_READERS = {
    "table": "yaml.table:TableWorld",
    "grid": "yaml.grid:GridWorld",
    "rules": "yaml.rules:RulesWorld",
    "constraints": "yaml.constraints:ConstraintsFile",
    "features": "inputs.features:FeatureFile",
    "tree": "yaml.tree:TreeFile",
    **{course: f"courses.{course}:read_{course}" for course in ("lab", "cs747", "nyu", "utdallas")},
    "csv": "courses.csv_rewards:read_table",
    "json": "courses.json_world:json_long_form",
    "blocks": "courses.csv_blocks:blocks_long_form",
    "beside": "courses.beside:with_all_beside",
    "npz": "npz:read_npz",
    "umb": "checkers.umb:read_umb",
    "storm": "checkers.storm:read_with_storm",
}
_MAY_BE_TAR = re.compile(rb"\x1f\x8b|\xfd7zXZ|(?s:.{257})ustar[\0 ]")
"""How gzip, xz and tar itself begin."""
_LONGEST_SIGNATURE = 263
_GOAL_REMARK = re.compile(r"mdp-engine:((?: +\w+=[\w./+-]+)+)")
_TYPED_GOAL = re.compile(
    r'(?im)\b(?:horizon(?:"? *[=:,;\t] *"?|(?: is| of)? (?=\d+(?: steps?\b|[ ,;.)"]*$)))'
    r"(?P<horizon>\d{1,9})(?![.,]?\w)|objective *[=:,;\t] *minimi[sz]e\b(?![ \t]*\w))"
)
_TITLES = 20_000
"""The characters at the top of a file in which titles and comments are taken to speak of its goal."""


def read_world(
    source: AnySource, settings: Settings, input_format: str | None = None, rewards: AnySource | None = None
) -> World:
    """A file wins over a bundled name. `rewards` is a second table, for a world that is a table itself."""
    if input_format not in (None, *FORMATS, *_KINDS):
        raise refusal(f"there is no input format '{input_format}'", suggestion(str(input_format), FORMATS))
    paid = None if rewards is None else sources.read_source(rewards, settings.limits)
    if not isinstance(source, str | os.PathLike) or sources.is_text(source):
        if input_format in ("npz", "umb") and not isinstance(source, Mapping):
            raise refusal("an archive cannot be given as text", "give its path")
        return read_text(sources.read_source(source, settings.limits), settings, input_format, paid)
    source = source if source == sources.STANDARD_INPUT else _located(source)
    label = sources.label_of(source)
    with sources.opened(source, settings.limits) as file:
        if (archive := input_format or kind_of_archive(file)) in ("npz", "umb"):
            refuse_rewards(paid, archive)
            world: World = _reader(archive)(label, file, settings)
        else:
            world = read_text(sources.contents(label, file, settings.limits), settings, input_format, paid)
    return replace(world, settings=settings, path=None if source == sources.STANDARD_INPUT else label)


def is_bare_table(given: object) -> bool:
    """Whether this is Gymnasium's `P`, and not what a YAML file holds."""
    for _ in ("state", "action"):
        if not isinstance(given, Mapping) or not given or "kind" in given:
            return False
        given = next(filter(None, given.values()), None)
    return isinstance(given, list) and isinstance(given[0], tuple | list) and len(given[0]) == 4


def refuse_rewards(rewards: object, kind: str) -> None:
    if rewards is not None:
        cause = f"--rewards goes with a table of transitions, and this is a {kind} world"
        raise refusal(cause, "leave it out; in Python, a model has with_rewards(R)")


def read_text(
    source: Source, settings: Settings, input_format: str | None = None, rewards: Source | None = None
) -> World:
    with sources.collector_paused():
        found, form = _recognised(source, settings, input_format)
    if found in ("yaml", *_KINDS):
        root = read_yaml(source, settings.limits)
        refuse_rewards(rewards, kind := check_schema(root, _KINDS))
        description = root.value.get("description", "").strip()
        return World(name_of(root), description, kind, _reader(kind)(root), settings)
    if found in STORM_FORMATS:
        refuse_rewards(rewards, found)
        world: World = _reader("storm")(source, settings, found)
        return world
    with sources.collector_paused():
        listing = _reader(found)(
            form.source if form else source, settings if found == "csv" else settings.limits
        )
        if form or rewards:
            listing, source = _reader("beside")(listing, form or source, rewards, settings)
    return _listed_world(listing, source, found, settings)


def _recognised(
    source: Source, settings: Settings, input_format: str | None
) -> "tuple[str, LongForm | None]":
    """The format and, for matrices, sheets and JSON, the one table that they are rewritten as."""
    if isinstance(data := source.data, dict):
        may_be_a_table = "transitions" in data and "kind" not in data
    else:
        may_be_a_table = input_format in (None, "csv") and not re.search(
            r"(?m)^kind *:", source.text[:_TITLES]
        )
    for shape in ("json", "blocks") if may_be_a_table else ():
        if form := _reader(shape)(source, settings.column):
            return "csv", form
    return "yaml" if data is not None else input_format or detect(source, settings.column), None


def _listed_world(listing: Listing, source: Source, found: str, settings: Settings) -> World:
    """With the goal that the source's titles and comments state."""
    name, notes = PurePath(source.file).stem, listing.notes
    goal: dict[str, Any] = _remarked_goal(source, listing, settings) | dict(listing.goal)
    # A cs747 file has a line of its own for the discount, beside which a comment does not count.
    is_settled = settings.discount is not None or (
        "discount" in goal and not (found == "csv" and "discount" in listing.goal)
    )
    remarked = chain(
        discounts.in_remarks(source, partial(_is_title, listing)), discounts.in_rows(listing.remarks)
    )
    if not is_settled and (stated := list(remarked)):
        goal |= discounts.with_own(goal, stated)
        notes = [*notes, f"{stated[0].position}: the discount is {float(goal['discount']):g}, as stated here"]
    return World(name, "", found, replace(listing, name=name, goal=goal, notes=notes), settings)


def kind_of_archive(file: BinaryIO) -> str:
    """Empty for any other file."""
    head = file.read(_LONGEST_SIGNATURE)
    file.seek(0)
    if head.startswith(ZIP_SIGNATURE):
        return "" if is_workbook(file) else "npz"
    return "umb" if _MAY_BE_TAR.match(head) and _is_tar(file) else ""


def _is_tar(file: BinaryIO) -> bool:
    import tarfile  # Only now, since it loads every codec.

    try:
        return tarfile.is_tarfile(file)
    except EOFError:  # It is cut short, which its reader will say.
        return True
    finally:
        file.seek(0)


def _reader(name: str) -> Callable[..., Any]:
    """Imported on demand, so that a world pays for its own format only."""
    reader: Callable[..., Any] = resolve_name(f"mdp_engine.readers.{_READERS[name]}")
    return reader


def _located(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
    name = os.fspath(source)
    if os.path.exists(name) and not os.path.isdir(name):  # noqa: PTH110, PTH112 (Path's raise on odd names.)
        return source
    bundled = bundled_worlds()
    if name in bundled:
        return bundled[name]
    if os.path.isdir(name):  # noqa: PTH112
        raise refusal("this is a folder, not a file", "name a file in it", Position(name))
    folder = Path(name).parent
    neighbours = [str(path) for path in folder.glob("*.*")] if os.path.isdir(folder) else []  # noqa: PTH112
    meant = nearest(name, [*bundled, *neighbours])
    fix = f"did you mean '{meant}'?" if meant else "check the path; `mdp worlds` lists the bundled worlds"
    raise refusal("there is no such file, and no bundled world of that name", fix, Position(name))


def _is_title(listing: Listing, word: str, line: int) -> bool:
    """A state or an action may be called `gamma`. A remark in a row has a stricter test than a title."""
    if word in listing.actions or listing.states.find(word) is not None:
        return False
    first = listing.probability.locate(0) if listing.probability.texts else None
    return first is None or line < first.line


def _typed_goal(source: Source, listing: Listing, settings: Settings) -> dict[str, object]:
    """A horizon, or that rewards are costs, in a comment, a title or a row's remark."""
    found = [
        match for column in listing.remarks for text in column.texts for match in _TYPED_GOAL.finditer(text)
    ]
    for match in _TYPED_GOAL.finditer(source.text, 0, _TITLES):
        place = source.position_at(match.start())
        word = "horizon" if match["horizon"] else "objective"
        if place.text.lstrip(' "').startswith("#") or _is_title(listing, word, place.line):
            found.append(match)
    horizons = {int(match["horizon"]) for match in found if match["horizon"]}
    if len(horizons) > 1 and settings.horizon is None:
        cause = f"the remarks give the horizon as {min(horizons)}, and also as {max(horizons)}"
        raise refusal(cause, "keep one, or give the horizon with --horizon", source.position())
    goal: dict[str, object] = {"horizon": horizons.pop()} if horizons else {}
    return goal if all(match["horizon"] for match in found) else goal | {"objective": "minimize"}


def _remarked_goal(source: Source, listing: Listing, settings: Settings) -> dict[str, object]:
    """What `mdp convert` notes at the top of a format that has no place for it, or else what is typed."""
    if not (remark := _GOAL_REMARK.search(source.text, 0, 2000)):
        return _typed_goal(source, listing, settings)
    goal: dict[str, object] = {}
    for key, _, text in (part.partition("=") for part in remark[1].split()):
        number = numeral(text)
        if key in ("criterion", "objective"):
            goal[key] = text
        elif (key == "discount" and number is not None) or (key == "horizon" and isinstance(number, int)):
            goal[key] = number
        else:
            fix = "set discount=NUMBER, horizon=STEPS, criterion=average or objective=minimize"
            raise refusal(f"cannot read '{key}={text}'", fix, source.position_at(remark.start()))
    return goal
