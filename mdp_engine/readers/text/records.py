"""Lines of separated values, as lists of cells."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from mdp_engine.readers.text.sources import Source
from mdp_engine.support.errors import refusal

SEPARATORS = ",;\t| "


@contextmanager
def csv_records(source: Source, separator: str, first_line: int) -> Iterator[Any]:
    """A CSV reader, which ends in an empty record unless a quote is left open."""
    lines = map("{}\n".format, source.lines) if '"' in source.text else source.lines
    wanted = chain(islice(lines, first_line - 1, None), ["\n"])
    records = csv.reader(wanted, delimiter=separator, skipinitialspace=True)
    try:
        yield records
    except csv.Error as error:
        position = source.position(first_line + records.line_num - 1)
        raise refusal(f"this row cannot be read as CSV: {error}", "close every quote", position) from None


def numbered_records(source: Source, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it begins."""
    with csv_records(source, separator, first_line) as records:
        line = first_line
        for record in records:
            yield line, record
            line = first_line + records.line_num


def filled_cells(record: list[str]) -> list[str]:
    """Without spaces around them, up to the last that is filled."""
    cells = list(map(str.strip, record))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def rejoined(cells: list[str], separator: str) -> list[str]:
    """With what was split inside brackets, as in `(1,2)`, put together again."""
    joined: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1].append(cell)
        else:
            joined.append([cell])
        depth += open_brackets(cell)
    return list(map(separator.strip().join, joined))


def open_brackets(text: str) -> int:
    return text.count("(") + text.count("[") - text.count(")") - text.count("]")
