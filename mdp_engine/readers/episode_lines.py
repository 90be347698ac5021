"""The three ways to write episodes down, as steps whose names and rewards are still text.

0, draw, 3, stop, done (reward = 3)        an episode a line
(1,1), up, (1,2), -0.04                    a step a line; `Episode 2` or a blank line starts anew
episode,state,action,next_state,reward     CSV under a header
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from mdp_engine.model.episodes import DONE, HEADER
from mdp_engine.model.errors import Fault, Position, WorldError, raise_faults, refusal
from mdp_engine.readers.numerals import numeral
from mdp_engine.readers.sources import Source, collector_paused

_SEPARATORS = ",;\t| "
_LINES_SAMPLED = 50
_SPELLINGS = {
    "episode": ("episode", "ep", "run", "trial"),
    "state": ("state", "s", "fromstate", "currentstate"),
    "action": ("action", "a"),
    "next_state": ("nextstate", "next", "s'", "s\u2032", "s\u2019", "state'", "newstate", "tostate"),
    "reward": ("reward", "r"),
    "ended": ("done", "terminated", "terminal"),
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings}
_TRUTH = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_HEADING = re.compile(r"(?i)\W*episode\s*#?\d+\W*")
_LABEL = re.compile(r"(?i)\s*episode\s*#?\d+\s*[:.)]\s*(?=\w|\()")
_PAYOFF = re.compile(r"(?i)[\s,;]*(?<!\w)\(?reward\s*[=:]\s*([^()]*?)\)?$")
_LIKE_A_STEP = re.compile(r"\s*(?:[^,;\s]+[,;\s]+){3}[-+.\d]+\s*")
_BRACKET = re.compile(r"[()\[\]]")
_FORMS = "write state, action, next state, reward; or a whole episode as s, a, s, a, done (reward = 1)"


class Step(NamedTuple):
    state: str
    action: str
    next_state: str
    reward: str


@dataclass(eq=False)
class Transcript:
    source: Source
    separator: str
    distinct: dict[tuple[str, ...], int] = field(default_factory=dict)
    """The number of each different step: a long record repeats a few."""
    codes: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    begins: list[int] = field(default_factory=list)
    """The steps that the file says begin an episode."""

    def add(self, step: tuple[str, ...], line: int) -> None:
        self.codes.append(self.distinct.setdefault(step, len(self.distinct)))
        self.lines.append(line)

    def begin_episode(self) -> None:
        self.begins.append(len(self.codes))

    def position(self, line: int, text: str = "") -> Position:
        """The last place of that text in the line."""
        column = self.source.lines[line - 1].rfind(text) + 1 if text else 0
        return self.source.position(line, column, len(text))


def read_transcript(source: Source) -> Transcript:
    sample = list(islice(filter(str.strip, source.lines), _LINES_SAMPLED))
    separator = max(_SEPARATORS, key=lambda mark: sum(_sense_of(line, mark) for line in sample))
    transcript = Transcript(source, separator)
    with collector_paused():
        raise_faults(_Reader(transcript).faults())
    if not transcript.codes:
        raise refusal("there are no steps in this file", _FORMS, source.position())
    return transcript


def _sense_of(line: str, separator: str) -> int:
    """How strongly a line speaks for a separator. Almost any line could be split at its spaces."""
    cells = [cell.strip(' "') for cell in line[:10_000].split(separator) if cell.strip()]
    fields = _rejoined(cells, separator)
    if line.lstrip().startswith("#") or len(fields) < 3:
        return 0
    if separator == " ":
        return int(len(fields) == 4 and not any(cell.endswith((",", ";")) for cell in fields))
    return _LINES_SAMPLED if _is_header(cells) else 2 + (len(fields) == 4)


def _column_name(heading: str) -> str:
    return _COLUMNS.get(re.sub(r"[\s_\-()]", "", heading).lower(), "")


def _is_header(cells: list[str]) -> bool:
    """`S, A, R, 0` is a step."""
    named = set(map(_column_name, cells)) - {""}
    return len(named) >= 3 and all(numeral(cell) is None for cell in cells)


def _rejoined(cells: list[str], separator: str) -> list[str]:
    """With what was split inside brackets put together again."""
    joined: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1].append(cell)
        else:
            joined.append([cell])
        depth += _depth(cell)
    return list(map(separator.strip().join, joined))


def _depth(text: str) -> int:
    """How many brackets the text leaves open."""
    return text.count("(") + text.count("[") - text.count(")") - text.count("]")


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._places: dict[str, int] = {}
        self._header: list[str] = []
        self._line, self._text = 0, ""
        self._episode, self._reached, self._after_gap = "", "", False

    def faults(self) -> Iterator[Fault]:
        """Fills the transcript as it goes."""
        rows = self._rows()
        opening = list(islice(rows, _LINES_SAMPLED))
        header = next((index for index, (_, cells) in enumerate(opening) if _is_header(cells)), None)
        if header is not None:
            self._read_header(*opening[header])
            # What stands above the header is a title, unless it is a step.
            titles = [row for row in opening[:header] if not re.search(r"\d\)?$", "".join(row[1][3:]))]
            opening = [row for row in opening if row not in titles]
        for part in (opening, rows):
            for self._line, cells in part:
                self._text = self._transcript.source.lines[self._line - 1]
                try:
                    self._take(cells)
                except WorldError as error:
                    yield from error.faults

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line, and its cells up to the last that is filled."""
        source, line = self._transcript.source, 1
        lines = map("{}\n".format, source.lines)
        records = csv.reader(lines, delimiter=self._transcript.separator, skipinitialspace=True)
        try:
            for record in records:
                cells = list(map(str.strip, record))
                while cells and not cells[-1]:
                    cells.pop()
                yield line, cells
                line = records.line_num + 1
        except csv.Error as error:
            raise refusal(
                f"cannot read this line: {error}", "close every quote", source.position(line)
            ) from None

    def _read_header(self, line: int, cells: list[str]) -> None:
        names = list(map(_column_name, cells))
        position, fix = self._transcript.position(line), f"name the columns {', '.join(HEADER)}"
        raise_faults(
            Fault(
                f"the header has {'two columns for' if name in names else 'no column'} '{name}'",
                fix,
                position,
            )
            for name in _SPELLINGS
            if names.count(name) > 1 or (name in Step._fields and name not in names)
        )
        self._places = {name: place for place, name in enumerate(names) if name}
        self._header = cells

    def _take(self, cells: list[str]) -> None:
        if not cells and self._places:
            self._after_gap = "episode" not in self._places
        elif not cells or (len(cells) < 3 and _HEADING.fullmatch(" ".join(cells))):
            self._transcript.begin_episode()
        elif cells[0].startswith("#") and (cells[0].startswith("# ") or len(cells) < 4):
            return
        elif not self._places:
            self._take_typed(cells)
        elif cells != self._header:
            self._take_under_header(cells)

    def _take_under_header(self, cells: list[str]) -> None:
        places, width = self._places, len(self._header)
        if len(cells) > width or ('"' not in self._text and _BRACKET.search(self._text)):
            cells = cells if _depth(self._text) else _rejoined(cells, self._transcript.separator)
        if len(cells) > width:
            fix = "put a name that has a comma in quotes, and write decimals with a point"
            raise self._error(f"this row has more cells than the header's {width}", fix)
        cells += [""] * (width - len(cells))
        state, next_state = cells[places["state"]], cells[places["next_state"]]
        if "episode" in places and cells[places["episode"]] not in ("", self._episode):
            self._episode = cells[places["episode"]]
            self._transcript.begin_episode()
        elif self._after_gap and state != self._reached:
            # In a table an empty row may be mere spacing, and is if the steps follow on across it.
            self._transcript.begin_episode()
        if "ended" in places and self._has_ended(cells[places["ended"]]):
            next_state = DONE
        self._after_gap, self._reached = False, next_state
        self._transcript.add(
            (state, cells[places["action"]], next_state, cells[places["reward"]]), self._line
        )

    def _has_ended(self, cell: str) -> bool:
        if cell.lower() not in _TRUTH:
            raise self._error(f"'{cell}' does not say whether the episode ended", "write true or false")
        return _TRUTH[cell.lower()]

    def _take_typed(self, cells: list[str]) -> None:
        if label := _LABEL.match(cells[0]):
            cells[0] = cells[0][label.end() :]
            self._transcript.begin_episode()
        fields = self._fields(cells)
        if payoff := _PAYOFF.search(fields[-1][-200:]):
            self._take_episode([*fields[:-1], fields[-1].removesuffix(payoff[0])], payoff[1].strip())
        elif len(fields) == 4:
            self._transcript.add(tuple(fields), self._line)
        elif _depth(self._text):
            raise self._error("a bracket on this line is not closed", "close it, or put the name in quotes")
        elif len(fields) > 1 or self._transcript.codes or _LIKE_A_STEP.fullmatch(self._text):
            raise self._error(f"a step has 4 fields, and this line has {len(fields)}", _FORMS)

    def _fields(self, cells: list[str]) -> list[str]:
        """Names may hold separators inside brackets, and brackets may go round the whole step."""
        if '"' in self._text and len(cells) == 4:
            return cells
        fields = _rejoined(cells, self._transcript.separator)
        if len(fields) == 1 and len(cells) > 3 and fields[0][0] + fields[0][-1] in ("()", "[]"):
            inside = [cells[0][1:].strip(), *cells[1:-1], cells[-1][:-1].strip()]
            return _rejoined(inside, self._transcript.separator)
        return fields

    def _take_episode(self, fields: list[str], reward: str) -> None:
        fields = fields if fields[-1] else fields[:-1]
        if len(fields) < 3 or len(fields) % 2 == 0:
            raise self._error("states and actions must alternate, from a state to a state", _FORMS)
        self._transcript.begin_episode()
        for at in range(0, len(fields) - 1, 2):
            self._transcript.add((*fields[at : at + 3], reward if at + 3 == len(fields) else "0"), self._line)
        self._transcript.begin_episode()

    def _error(self, cause: str, fix: str) -> WorldError:
        return refusal(cause, fix, self._transcript.position(self._line))
