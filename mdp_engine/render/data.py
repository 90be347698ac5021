"""JSON and CSV, for programs and spreadsheets, at full precision."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
import orjson

from mdp_engine.render.blocks import Table
from mdp_engine.render.columns import rows_of
from mdp_engine.render.numbers import full_column, json_numbers
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.spreadsheets import guarded

_C1_CONTROL = re.compile(r"[\x80-\x9f]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


@dataclass(frozen=True)
class Members:
    """A JSON object too large to hold, as runs of `"key":value,"key":value`."""

    runs: Iterable[str]


def write_json(fields: Mapping[str, Any], file: TextIO) -> None:
    """One line. A field that is `Members`, or an iterator of (key, value), is written as it comes."""
    is_streamed = any(isinstance(value, Members | Iterator) for value in fields.values())
    _write_value(iter(fields.items()) if is_streamed else fields, file)
    file.write("\n")


def _write_value(value: object, file: TextIO) -> None:
    if not isinstance(value, Members | Iterator):
        file.write(json_text(value))
        return
    file.write("{")
    for place, member in enumerate(filter(None, value.runs) if isinstance(value, Members) else value):
        file.write("," if place else "")
        if isinstance(member, str):
            file.write(member)
        else:
            file.write(f"{json_text(member[0])}:")
            _write_value(member[1], file)
    file.write("}")


def json_text(value: object) -> str:
    return _dumped(value, orjson.OPT_SERIALIZE_NUMPY)


def _dumped(value: object, option: int) -> str:
    """JSON may leave the second range of control characters as they are, and some terminals obey them."""
    text = orjson.dumps(value, option=option).decode()
    return text if text.isascii() else _C1_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def json_texts(items: Sequence[Any]) -> list[str]:
    """Each string or number as JSON. Indented, they take a line each, and none can hold a line break."""
    return _dumped(items, orjson.OPT_INDENT_2)[4:-2].split(",\n  ") if items else []


def number_texts(numbers: Numbers) -> list[str]:
    is_finite = numbers.dtype != object and np.isfinite(numbers).all()
    return full_column(numbers) if is_finite else json_texts(json_numbers(numbers))


def write_csv(table: Table, file: TextIO) -> None:
    file.write(csv_header(table))
    file.writelines(csv_rows(table))


def csv_header(table: Table) -> str:
    return ",".join(_csv_cells(table.header)) + "\n"


def csv_rows(table: Table) -> Iterator[str]:
    """A block at a time. By hand, because the `csv` module takes eight times as long over a row."""
    for rows in rows_of(table.columns, _csv_numbers, _csv_cells):
        yield "\n".join(map(",".join, rows)) + "\n"


def _csv_numbers(numbers: Numbers) -> Sequence[str]:
    """A spreadsheet would take the fraction 9/11 for a date."""
    texts = full_column(numbers)
    return [f"'{text}" if "/" in text else text for text in texts] if numbers.dtype == object else texts


def _csv_cells(texts: Sequence[str]) -> Sequence[str]:
    texts = guarded(texts)
    joined = "".join(texts)
    if any(mark in joined for mark in '"\r\n'):
        return ['"{}"'.format(own.replace('"', '""')) if _NEEDS_QUOTES.search(own) else own for own in texts]
    return [f'"{text}"' if "," in text else text for text in texts] if "," in joined else texts
