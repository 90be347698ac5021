"""A lab file cut into lines, fields (at semicolons) and words (at commas), all at once."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from mdp_engine.model.arrays import Indices
from mdp_engine.model.errors import Position
from mdp_engine.readers.sources import Source

_COMMA = "\0"
"""Stands for a comma that separates nothing. No text holds this character."""
_COMMENT = re.compile(
    r'^[ \t"]*#.*|(?<=[\d;.",])[ \t]+#(?: |(?![^\n;,]{0,200},)).*|(?<=;)#[^\n;,]*$', re.MULTILINE
)
_ENCLOSED = re.compile(r'"[^"\n]*"|\([^()\n;"]*\)')
_NUMBERS = re.compile(
    r'[^;]*;[\s"]*[-+\u2212\u2013]?[\d.,/eE+-]+[\s"]*(;|$)|[^;]*;[^;]*;[\s"]*\d+[\s",]*(;|$)'
)
_ACTION = re.compile(r";[^;,]+,\s*\d+\s*,[^;,]+,\s*[\d.]")


def is_state_line(line: str) -> bool:
    """Whether a line is meant as a state, faulty or not, rather than as a title or a header."""
    return bool(_NUMBERS.match(line[:1000].lstrip(" \t;")) or _ACTION.search(line, 0, 1000))


def with_semicolons(line: str) -> str:
    """The line as it was before a spreadsheet saved its fields with tabs or commas between them."""
    separator = "\t" if "\t" in line else ","
    try:
        return ";".join(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
    except csv.Error:
        return line


@dataclass(frozen=True, eq=False)
class LabFields:
    source: Source
    text: str
    """The source with comments, titles and quotes blanked out, so that words keep their places."""
    words: np.ndarray
    """Every word that is not empty."""
    piece_of_word: Indices
    """Which piece between separators each word is, counting the empty ones too."""
    field_start: Indices
    """(fields + 1,): each field's first word."""
    line_start: Indices
    """(lines + 1,): each state's first field."""

    def texts(self, words: Indices) -> list[str]:
        texts: list[str] = self.words[words].tolist()
        return texts

    def position(self, word: int | np.integer) -> Position:
        piece, width = int(self.piece_of_word[word]), len(self.words[word])
        begins = int(self._separators[piece - 1]) + 1 if piece else 0
        padded = self.text[begins : self._separators[piece]]
        place = Source(self.source.file, self.text).position_at(begins + len(padded) - len(padded.lstrip()))
        return self.source.position(place.line, place.column, width)

    def line(self, line: int) -> list[list[str]]:
        starts = self.field_start[self.line_start[line] : self.line_start[line + 1] + 1]
        return [self.words[first:last].tolist() for first, last in pairwise(starts)]

    @cached_property
    def _separators(self) -> Indices:
        return np.flatnonzero(np.isin(np.frombuffer(self.text.encode("utf-32-le"), np.uint32), list(b",;\n")))


def split_fields(source: Source) -> LabFields:
    text = _cleaned(source.text + "\n")
    separators = np.frombuffer(text.encode().translate(None, bytes(set(range(256)) - set(b",;\n"))), np.uint8)
    pieces = text.replace(";", ",").replace("\n", ",").split(",")[:-1]
    if not text.isascii() or " " in text or "\t" in text:
        pieces = list(map(str.strip, pieces))
    if _COMMA in text:
        pieces = "\n".join(pieces).replace(_COMMA, ",").split("\n")
    piece_of_word = np.flatnonzero(np.frombuffer(bytes(map(bool, pieces)), bool))
    words = np.fromiter(pieces if len(piece_of_word) == len(pieces) else compress(pieces, pieces), object)

    def starts(ends: np.ndarray, pieces: Indices) -> Indices:
        run = (np.cumsum(ends, dtype=np.int32) - ends)[pieces]
        return np.append(np.flatnonzero(np.diff(run, prepend=-1)), len(pieces))

    field_start = starts(separators != ord(","), piece_of_word)
    line_start = starts(separators == ord("\n"), piece_of_word[field_start[:-1]])
    return LabFields(source, text, words, piece_of_word, field_start, line_start)


def _cleaned(text: str) -> str:
    if "#" in text:
        text = "\n".join([_COMMENT.sub("", line) if "#" in line else line for line in text.split("\n")])
    if not any(map(is_state_line, text[:100_000].split("\n"))):
        text = "\n".join(map(with_semicolons, text.split("\n")))
    text = _without_titles(text)
    if '"' in text or "(" in text:
        text = _ENCLOSED.sub(_protected, text).replace('"', " ")
    return text


def _without_titles(text: str) -> str:
    begins = 0
    while (ends := text.find("\n", begins)) >= 0 and not is_state_line(text[begins:ends]):
        begins = ends + 1
    return "\n" * text.count("\n", 0, begins) + text[begins:]


def _protected(enclosed: re.Match[str]) -> str:
    """Commas in brackets or quotes belong to a name, unless the quotes hold a whole action or line."""
    inside, text = enclosed[0], enclosed.string
    if "," not in inside:
        return inside
    before = text[max(enclosed.start() - 20, 0) : enclosed.start()].rstrip(" \t")[-1:]
    after = text[enclosed.end() : enclosed.end() + 20].lstrip(" \t,")[:1]
    if inside[0] == '"' and (";" in inside or (before == ";" and after in ";\n")):
        return f" {_ENCLOSED.sub(_protected, inside[1:-1])} "
    return inside.replace(",", _COMMA)
