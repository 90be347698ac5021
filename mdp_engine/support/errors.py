"""Bad input as data: where it is, what is wrong, and what to do about it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

MOST_FAULTS = 10
_EXCERPT_WIDTH = 100
_MOST_CANDIDATES = 20_000
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Position:
    """A place in a file. Lines and columns count from 1; 0 means that the fault has none."""

    file: str
    """Its name or, for a mapping given in Python, the keys that lead to the place."""
    line: int = 0
    column: int = 0
    text: str = ""
    """The whole of that line."""
    width: int = 1
    """How many characters are at fault."""

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.line and self.column) if part)

    def excerpt(self) -> list[str]:
        """The offending text, underlined, and cut down where its line is long."""
        if not self.text.strip():
            return []
        before = max(self.column - 1, 0)
        skipped = max(before - _EXCERPT_WIDTH // 2, 0) if len(self.text) > _EXCERPT_WIDTH else 0
        window = self.text[skipped : skipped + _EXCERPT_WIDTH]
        shown = "".join(character if character.isprintable() else " " for character in window).rstrip()
        if not self.column:
            return [shown]
        indent = before - skipped
        return [shown, " " * indent + "^" * max(min(self.width, len(shown) - indent), 1)]


@dataclass(frozen=True)
class Fault:
    cause: str
    fix: str = ""
    position: Position | None = None

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.cause}" if self.position else self.cause]
        if self.position:
            lines += [f"    {line}" for line in self.position.excerpt()]
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


class WorldError(ValueError):
    """Bad input: a file, an array or an option. `faults` holds everything that was found wrong."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        shown = [str(fault) for fault in self.faults[:MOST_FAULTS]]
        if len(self.faults) > MOST_FAULTS:
            shown.append("There are more faults after these.")
        return "\n".join(shown)

    def _render_traceback_(self) -> list[str]:
        """What IPython and Jupyter show in place of a traceback: the fault is in the input, not the calls."""
        lines = f"WorldError: {self}".split("\n")
        return ["".join(own if own.isprintable() else " " for own in line) for line in lines]


def refusal(cause: str, fix: str = "", position: Position | None = None) -> WorldError:
    """The error for a single fault."""
    return WorldError(Fault(cause, fix, position))


def raise_faults(faults: Iterable[Fault]) -> None:
    """Raise if there are any, asking a generator for no more of them than can be shown."""
    if found := list(islice(faults, MOST_FAULTS + 1)):
        raise WorldError(*found)


def listing(names: Iterable[str], most: int = 12) -> str:
    shown = list(islice(names, most + 1))
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is most like, ignoring case; None if none is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in islice(known, _MOST_CANDIDATES)}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def with_its_numbers(name: str, known: Iterable[str]) -> Iterator[str]:
    """The known names that this one could be a misspelling of: `x=13` is no way to write `x=12`."""
    numbers = list(map(float, _NUMBER.findall(str(name))))
    for candidate in islice(known, _MOST_CANDIDATES):
        if not numbers or list(map(float, _NUMBER.findall(candidate))) in ([], numbers):
            yield candidate


def suggestion(name: str, known: Iterable[str]) -> str:
    """A fix for a name that is not among the known ones."""
    names = {candidate.lower(): candidate for candidate in islice(known, _MOST_CANDIDATES)}.values()
    if (meant := nearest(name, with_its_numbers(name, names))) is not None:
        return f"did you mean '{meant}'?"
    return f"choose from {listing(names)}" if names else "remove it"
