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
from mdp_engine.model.errors import Fault, Position, raise_faults, refusal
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
    if line.lstrip().startswith("#") or len(cells) < 3:
        return 0
    if separator == " ":
        return int(len(cells) == 4 and not any(cell.endswith((",", ";")) for cell in cells))
    return _LINES_SAMPLED if _is_header(cells) else 2 + (len(_rejoined(cells, separator)) == 4)


def _column_name(heading: str) -> str:
    return _COLUMNS.get(re.sub(r"[\s_\-()]", "", heading).lower(), "")


def _is_header(cells: list[str]) -> bool:
    names = set(map(_column_name, cells))
    return ("reward" in names and len(names - {""}) >= 3) or {"state", "action"} <= {*map(str.lower, cells)}


def _rejoined(cells: list[str], separator: str) -> list[str]:
    """With what was split inside brackets put together again."""
    joined: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1].append(cell)
        else:
            joined.append([cell])
        depth += cell.count("(") + cell.count("[") - cell.count(")") - cell.count("]")
    return list(map(separator.strip().join, joined))


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._places: dict[str, int] = {}
        self._width = 0
        self._episode = ""
        self._line = 0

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
                if cause := self._take(cells):
                    yield Fault(*cause, self._transcript.position(self._line))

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
        self._places, self._width = {name: place for place, name in enumerate(names) if name}, len(names)
        self._header = cells

    def _take(self, cells: list[str]) -> tuple[str, str] | None:
        """Take a row in, or say what is wrong with it and how to fix it."""
        if not cells:
            # Under a header an empty row is only spacing.
            return None if self._places else self._transcript.begin_episode()
        if cells[0].startswith("#") and (cells[0].startswith("# ") or len(cells) < 4):
            return self._transcript.begin_episode() if _HEADING.fullmatch(" ".join(cells)) else None
        if len(cells) < 3 and _HEADING.fullmatch(" ".join(cells)):
            return self._transcript.begin_episode()
        text = self._transcript.source.lines[self._line - 1]
        if not self._places:
            return self._take_typed(cells, text)
        if len(cells) > self._width or ('"' not in text and _BRACKET.search(text)):
            cells = _rejoined(cells, self._transcript.separator)
        return None if cells == self._header else self._take_under_header(cells)

    def _take_under_header(self, cells: list[str]) -> tuple[str, str] | None:
        if len(cells) > self._width:
            fix = "put a name that has a comma in quotes, and write decimals with a point"
            return f"this row has more cells than the header's {self._width}", fix
        cells, places = cells + [""] * (self._width - len(cells)), self._places
        if "episode" in places and cells[places["episode"]] not in ("", self._episode):
            self._episode = cells[places["episode"]]
            self._transcript.begin_episode()
        next_state = cells[places["next_state"]]
        if "ended" in places:
            if (ended := _TRUTH.get(cells[places["ended"]].lower())) is None:
                return (
                    f"'{cells[places['ended']]}' does not say whether the episode ended",
                    "write true or false",
                )
            next_state = DONE if ended else next_state
        step = (cells[places["state"]], cells[places["action"]], next_state, cells[places["reward"]])
        return self._transcript.add(step, self._line)

    def _take_typed(self, cells: list[str], text: str) -> tuple[str, str] | None:
        transcript, separator = self._transcript, self._transcript.separator
        if label := _LABEL.match(cells[0]):
            cells[0] = cells[0][label.end() :]
            transcript.begin_episode()
        whole = cells if '"' in text and len(cells) == 4 else _rejoined(cells, separator)
        if len(whole) == 1 and len(cells) > 3 and whole[0][0] + whole[0][-1] in ("()", "[]"):
            whole = _rejoined([cells[0][1:].strip(), *cells[1:-1], cells[-1][:-1].strip()], separator)
        if payoff := _PAYOFF.search(whole[-1][-200:]):
            return self._take_episode([*whole[:-1], whole[-1].removesuffix(payoff[0])], payoff[1].strip())
        if len(whole) == 4:
            return transcript.add(tuple(whole), self._line)
        if sum(map(text.count, "([")) != sum(map(text.count, ")]")):
            return "a bracket on this line is not closed", "close it, or put the name in quotes"
        if (
            len(whole) == 1
            and not transcript.codes
            and not re.fullmatch(r"(\S+\s+){3}[-+.\d]+", text.strip())
        ):
            return None
        return f"this line has {len(whole)} fields, where a step has 4", _FORMS

    def _take_episode(self, cells: list[str], reward: str) -> tuple[str, str] | None:
        cells = cells if cells[-1] else cells[:-1]
        if len(cells) < 3 or len(cells) % 2 == 0:
            return "a state or an action is missing: they must alternate, from a state to a state", _FORMS
        self._transcript.begin_episode()
        for at in range(0, len(cells) - 1, 2):
            self._transcript.add((*cells[at : at + 3], reward if at + 3 == len(cells) else "0"), self._line)
        return self._transcript.begin_episode()
