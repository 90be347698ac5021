"""JSON and CSV, for programs and spreadsheets, at full precision."""

import csv
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

import numpy as np
import orjson

from mdp_engine.model.spreadsheets import guarded
from mdp_engine.render.blocks import Table
from mdp_engine.render.numbers import full_column

_BLOCK = 1 << 16


def write_json(fields: Mapping[str, Any], file: TextIO) -> None:
    """One line. A field that is an iterator of (key, value) is written as an object, as it comes."""
    _write_object(iter(fields.items()), file)
    file.write("\n")


def _write_object(pairs: Iterator[tuple[str, Any]], file: TextIO) -> None:
    file.write("{")
    for index, (key, value) in enumerate(pairs):
        file.write(f"{',' if index else ''}{_dumps(key)}:")
        if isinstance(value, Iterator):
            _write_object(value, file)
        else:
            file.write(_dumps(value))
    file.write("}")


def _dumps(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def write_csv(table: Table, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(guarded(table.header))
    for first in range(0, len(table.columns[0]), _BLOCK):
        parts = (column[first : first + _BLOCK] for column in table.columns)
        texts = (full_column(part) if isinstance(part, np.ndarray) else guarded(part) for part in parts)
        writer.writerows(zip(*texts, strict=True))
