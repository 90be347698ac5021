"""From a path, standard input or what is given in a file's place to a `Source`."""

import gc
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from mdp_engine.readers.text.frames import Frame, frame_source, is_frame
from mdp_engine.readers.text.located import Source as Source
from mdp_engine.readers.text.located import as_it_looks
from mdp_engine.readers.text.tabular import without_tabular_markup
from mdp_engine.readers.text.workbooks import is_workbook, read_workbook
from mdp_engine.support.errors import Position, refusal
from mdp_engine.support.limits import USUAL_LIMITS, Limits

AnySource: TypeAlias = str | os.PathLike[str] | Mapping[str, object] | Frame
"""A path, `-` for standard input, a bundled name, a file's text, a data frame, or what a YAML file holds."""

STANDARD_INPUT = "-"
_IS_TEXT = re.compile(r"\n|^\s*\{.*:")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK = 1 << 24


def read_source(source: AnySource | Source, limits: Limits = USUAL_LIMITS) -> Source:
    """The text of a file, of standard input for `-`, or of what was given in a file's place."""
    if isinstance(source, Source):
        return source
    if hasattr(source, "to_frame"):  # A pandas series.
        return frame_source(source.to_frame(getattr(source, "name", None) or "value"))
    if is_frame(source):
        return frame_source(source)
    if isinstance(source, Mapping):
        states = source.get("states")
        names = set(map(str, states)) if isinstance(states, Mapping) else set()
        return Source("<mapping>", "", _as_text(source, names, limits, 0))
    if not isinstance(source, str | os.PathLike):
        raise refusal(f"this {type(source).__name__} is not a file", "give a path, or the file's text")
    if is_text(source):
        limits.check("bytes", len(str(source)), Position("<text>"))
        return _source("<text>", str(source))
    with opened(source, limits) as file:
        return contents(label_of(source), file, limits)


def contents(label: str, file: BinaryIO, limits: Limits) -> Source:
    """The text of an open file. A workbook gives its sheets as CSV."""
    return read_workbook(label, file, limits) if is_workbook(file) else decode(label, file.read())


def is_text(source: object) -> bool:
    """Whether this is what a file holds, and not its name."""
    return isinstance(source, str) and bool(_IS_TEXT.search(source)) and not os.path.exists(source)  # noqa: PTH110


def is_pipe(source: object) -> bool:
    """Whether this names something that can be read only once."""
    if not isinstance(source, str | os.PathLike):
        return False
    return source == STANDARD_INPUT or (os.path.exists(source) and Path(source).is_fifo())  # noqa: PTH110


def _as_text(value: object, states: set[str], limits: Limits, depth: int) -> object:
    """Lists and mappings with every scalar as text. A tuple is a list, unless it names one of the states."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    is_state = isinstance(value, tuple) and str(value) in states
    if is_state or not isinstance(value, Mapping | list | range | tuple):
        return "null" if value is None else _spelled(value)
    if depth >= limits.nesting:
        limits.check("nesting", depth + 1, Position("<mapping>"))
    if isinstance(value, Mapping):
        given = ((key, entry) for key, entry in value.items() if entry is not None)
        return {_spelled(key): _as_text(entry, states, limits, depth + 1) for key, entry in given}
    return [_as_text(entry, states, limits, depth + 1) for entry in value]


def _spelled(scalar: object) -> str:
    return str(scalar).lower() if isinstance(scalar, bool) else as_it_looks(str(scalar))


def label_of(source: str | os.PathLike[str]) -> str:
    return "<stdin>" if source == STANDARD_INPUT else os.fspath(source)


@contextmanager
def opened(source: str | os.PathLike[str], limits: Limits) -> Iterator[BinaryIO]:
    """Bytes that are within the limit, and can be read in any order."""
    whole_file = Position(label_of(source))
    try:
        with nullcontext(sys.stdin.buffer) if source == STANDARD_INPUT else Path(source).open("rb") as file:
            if source != STANDARD_INPUT and Path(source).is_file():
                limits.check("bytes", os.fstat(file.fileno()).st_size, whole_file)
                yield file
            else:
                yield _drained(file, limits, whole_file)
    except OSError as error:
        cause = f"cannot read this file: {(error.strerror or str(error)).lower()}"
        raise refusal(cause, "check the path and its permissions", whole_file) from None


def _drained(pipe: BinaryIO, limits: Limits, place: Position) -> BinaryIO:
    kept = BytesIO()
    while kept.write(pipe.read(_CHUNK)):
        limits.check("bytes", kept.tell(), place)
    if not kept.tell():
        cause = "there is nothing to read"
        raise refusal(cause, "pipe the text in, to one input only, or name a file", place)
    kept.seek(0)
    return kept


def decode(file: str, data: bytes) -> Source:
    import charset_normalizer

    # Judged as prose, a UTF-8 minus sign among digits loses to three letters of Windows-1252. With a sample
    # of one character and no threshold, all that counts is whether the whole file is valid in an encoding.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return _source(file, None if match is None else str(match))


def _source(file: str, text: str | None) -> Source:
    """The text with `\\n` for line ends, and without LaTeX markup or a code fence. Binary data is refused."""
    if text is None or "\0" in text:
        fix = "save it as plain text in UTF-8; from a spreadsheet, as CSV"
        raise refusal("this is not text in UTF-8, UTF-16 or Windows-1252", fix, Position(file))
    if "\r" in text:  # On Windows, Python's `csv` doubles the \r unless the file is opened with newline="".
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = without_tabular_markup(as_it_looks(text))
    return Source(file, re.sub(r"(?m)^```\w* *$", "", text) if "`" in text else text)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsing makes millions of containers and no cycles; looking for cycles would triple its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
