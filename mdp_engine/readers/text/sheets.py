"""Tables with a header, as spreadsheets save them and people type them: worlds, episodes and policies."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain, islice, pairwise, zip_longest

from mdp_engine.model.names import Names
from mdp_engine.readers.text import discounts
from mdp_engine.readers.text.cells import DASHES, could_matter, spilt_thousands, unknown_column
from mdp_engine.readers.text.columns import Column
from mdp_engine.readers.text.headings import IGNORE, ROLES, Headings
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.records import (
    SEPARATORS,
    csv_records,
    filled_cells,
    numbered_records,
    open_brackets,
    rejoined,
)
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.text.spelling import usual_decimal_mark
from mdp_engine.support.errors import Fault, Position, raise_faults, refusal

COMMENT = re.compile(r'[ "]*#(?!"? ?[,;\t|] *"?\w)')
"""The start of a line that is commented out. A lone `#` heads a column of row numbers."""
_BEFORE_A_HEADER = re.compile(r" *#+ *(?:[A-Za-z ]+: *)?")
_BESIDE_A_HEADER = re.compile(r"(?i)([,;\t])\1(?:discount(?: factor)?|gamma|horizon) ?[:=]?\1[\d.,]+\1*$")
"""A setting that stands past an empty cell. It is read as one in a title is."""
RULER = re.compile(r"[-:=+]{3,}|:-|-:")
_FOOTNOTE = re.compile(r"(?:(?:sources?|notes?|n\.?b\.?|legend|remarks?|comments?) ?:|\*) +\w", re.I)
TOTALS = re.compile(r"(?:grand )?(?:totals?|sum):?", re.I)
_MAY_BE_NO_ROW = re.compile(rf"(?im)#|^\s*(?:{_FOOTNOTE.pattern}|{TOTALS.pattern}\s*$)")
_MEASURED = ("probability", "reward", "cost")
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[kM]?[%$\u20ac\u00a3\u00a5]|USD|EUR|GBP|(?i:percent|points|dollars|euros)|-?"
)
_BLOCK = 2000
_MOST_TITLES = 1000


def roles_named(line: str, headings: Headings) -> tuple[set[str], str]:
    """The most roles that a line names, if enough to be the header, and the separator between them."""

    def named(separator: str) -> set[str]:
        """`S, A, R, 0` is a row, and words with only spaces between them are a title unless all fit."""
        text = _BESIDE_A_HEADER.sub("", line[:10_000]) if separator != " " else line[:10_000]
        cells = _whole(list(filter(str.strip, text.split(separator))), separator)
        least = min(len(headings.required), 3)
        if len(cells) < least or any(numeral(cell) is not None for cell in cells):
            return set()
        roles = set(map(headings.role, cells))
        is_title = separator == " " and "" in roles
        return set() if is_title or len(roles := roles - {"", IGNORE}) < least else roles

    readings = ((named(mark), mark) for mark in SEPARATORS if mark in line and not COMMENT.match(line))
    return max(readings, key=lambda reading: len(reading[0]), default=(set(), ""))


def _is_footer(cells: list[str]) -> bool:
    """A row of sums under blank names, or a footnote in words that can say nothing of the goal."""
    if TOTALS.fullmatch(cells[0]):
        return len(cells) > 3 and not any(cells[1:3]) and all(numeral(own) is not None for own in cells[3:])
    if not _FOOTNOTE.match(cells[0]) or any(numeral(cell) is not None for cell in cells):
        return False
    return not re.search("|".join([*discounts.WORDS, "beta", "cost", "minimi"]), " ".join(cells).lower())


def _whole(cells: list[str], separator: str) -> list[str]:
    """With headings such as `R(s,a)` put together again."""
    return cells if open_brackets("".join(cells)) else rejoined(cells, separator)


@dataclass(frozen=True, eq=False)
class Sheet:
    source: Source
    headings: Headings
    header_line: int
    separator: str
    states: Names | None = None
    """Where known, they tell a state called `#1` from a row that is commented out."""

    @staticmethod
    def find(source: Source, headings: Headings) -> "Sheet | None":
        """The header is the line near the top that names the most columns: a title may name some too."""
        readings = [roles_named(line, headings) for line in source.lines[:_MOST_TITLES]]
        line = max(range(len(readings)), key=lambda line: len(readings[line][0]))
        roles, separator = readings[line]
        return Sheet(source, headings, line + 1, separator)._with_units() if roles else None

    def _with_units(self) -> "Sheet":
        """A row of units under the header goes into it. It has no digit, even in the columns of numbers."""
        lines, at = self.source.lines, self.header_line
        if at >= len(lines) or re.search(r"\d", lines[at]) or self.separator == " ":
            return self
        header, below = (filled_cells(own.split(self.separator)) for own in lines[at - 1 : at + 1])
        pairs = list(zip_longest(_whole(header, self.separator), below, fillvalue=""))
        units = [unit for heading, unit in pairs if self.headings.role(heading) in _MEASURED]
        if DASHES.issuperset(units) or not all(map(_UNIT.fullmatch, units)):
            return self
        merged = self.separator.join(f"{heading} (%)" if "%" in unit else heading for heading, unit in pairs)
        text = "\n".join([*lines[: at - 1], merged, "", *lines[at + 1 :]])
        return replace(self, source=replace(self.source, text=text))

    @staticmethod
    def find_in_comment(source: Source, headings: Headings) -> "Sheet | None":
        """A header that is commented out, as NumPy writes one. The line below must have as many cells."""
        for line, (text, below) in enumerate(pairwise(source.lines[:_MOST_TITLES]), 1):
            if not (mark := _BEFORE_A_HEADER.match(text)) or COMMENT.match(below):
                continue
            named, separator = roles_named(header := " " * mark.end() + text[mark.end() :], headings)
            if named.issuperset(headings.required):
                lines = [*source.lines[: line - 1], header, *source.lines[line:]]
                sheet = Sheet(Source(source.file, "\n".join(lines)), headings, line, separator)
                if any(len(row) == len(sheet.header) for _, row in islice(sheet._rows(), 1)):
                    return sheet
        return None

    @property
    def position(self) -> Position:
        return self.source.position(self.header_line)

    @property
    def decimal_mark(self) -> str:
        return usual_decimal_mark(self.separator)

    @cached_property
    def header(self) -> list[str]:
        """Its cells, up to the last that is filled."""
        records = islice(numbered_records(self.source, self.separator, self.header_line), _BLOCK)
        header, *rows = filter(None, (_whole(filled_cells(record), self.separator) for _, record in records))
        # R and pandas put no heading over the rows' numbers. Between bare commas, 1,000 would look the same.
        is_numbered = all(len(row) == len(header) + 1 and row[0].isdecimal() for row in rows)
        may_spill = self.separator == "," and not self.position.text.startswith('"')
        is_short = is_numbered and not may_spill and 0 < len(rows) == len({row[0] for row in rows})
        return ["", *header] if is_short else header

    @cached_property
    def roles(self) -> list[str]:
        """Of each column; empty for an unknown one."""
        return self.headings.roles(self.header)

    @cached_property
    def lines(self) -> list[int]:
        """Where each row stands. This reads the file again."""
        return [line for line, _ in self._rows()]

    def columns(self) -> dict[str, Column]:
        """By role. An unknown column that could change the answer is refused."""
        columns, unknown = self.read(remarks=True)
        states = cache(lambda: {*columns["state"].texts, *columns.get("next_state", columns["state"]).texts})
        remarks = {at: unknown.pop(at) for at in self._remark_places if self.roles[at]}
        raise_faults(self._spilt(columns, unknown | remarks) if self.separator == "," else ())
        self.refuse_unread(unknown, lambda text: text in states())
        return columns

    def remarks_on(self, words: Sequence[str]) -> list[Column]:
        """For each column of remarks, the first few that have one of these lower-case words."""

        def has_one(text: str) -> bool:
            return any(map(text.lower().__contains__, words))

        if not self._remark_places or not has_one(self.source.text):
            return []
        found = []
        for column in map(self.read(remarks=True)[1].__getitem__, self._remark_places):
            texts = filter(has_one, dict.fromkeys(column.texts))
            found.append(column.take(list(map(column.texts.index, islice(texts, _MOST_TITLES)))))
        return found

    @cached_property
    def _remark_places(self) -> list[int]:
        unread = (at for at, role in enumerate(self.roles) if role in ("", IGNORE))
        return [at for at in unread if self.headings.is_for_remarks(self.header[at])]

    def refuse_unread(self, unknown: dict[int, Column], is_name: Callable[[str], object]) -> None:
        roles = [role for role in (*self.headings.optional, *self.headings.required) if role in ROLES]
        first = int(self.separator == "|" and not self.header[0])
        raise_faults(
            unknown_column(column, roles, self._cell_position(self.header_line, place))
            for place, column in unknown.items()
            if could_matter(column, place == first, is_name)
        )

    def read(self, remarks: bool = False) -> tuple[dict[str, Column], dict[int, Column]]:
        """The known columns by role, and by place the unknown ones and, on request, those of `remarks`."""
        self._check_header()
        if self.headings.chosen.by_heading:
            self.headings.chosen.seen.update(self.header)
        known = {role: place for place, role in enumerate(self.roles) if role not in ("", IGNORE)}
        texts: dict[int, list[str]] = {place: [] for place, role in enumerate(self.roles) if role != IGNORE}
        texts |= {place: [] for place in self._remark_places if remarks}
        with csv_records(self.source, self.separator, self.header_line) as records:
            last = next(records)
            # A block at a time stays in the processor's cache, and leaves unused cells to be freed.
            while block := list(islice(records, _BLOCK)):
                last, cells = block[-1], self._cells(block, known["state"])
                for place, column in texts.items():
                    column += map(str.strip, cells[place :: len(self.header)])
        if last:  # Only an open quote swallows the empty line that `_records` adds.
            position = self.source.position(max(self.lines, default=self.header_line))
            raise refusal("a quote in this row is never closed", "close it, or remove it", position)
        if not texts[known["state"]]:
            raise refusal("there are no rows under this header", "add some", self.position)
        raise_faults(self._rows_above())
        every = {at: Column(self.header[at], own, partial(self._locate, at)) for at, own in texts.items()}
        return {role: _in_role(every.pop(place), role) for role, place in known.items()}, every

    def _spilt(self, columns: dict[str, Column], others: dict[int, Column]) -> Iterator[Fault]:
        """A column of remarks gives room to a row that a comma in its reward has made longer."""
        every = {self.roles.index(role): column for role, column in columns.items()} | others
        for at in (self.roles.index(role) for role in ("reward", "cost") if role in columns):
            if at + 1 in every and at < max(self._remark_places, default=0):
                yield from spilt_thousands(every[at], every[at + 1], set(columns["state"].texts).__contains__)

    def _check_header(self) -> None:
        def headed(*roles: str) -> list[str]:
            return [heading for heading, role in zip(self.header, self.roles, strict=True) if role in roles]

        # Costs stand in for rewards, and there is no telling how the two would add up.
        rivals = {role: headed(role) for role in self.roles if role not in ("", IGNORE, "cost")}
        rivals["reward"] = headed("reward", "cost")
        flaws = [
            (f"no column '{role}'", f"add one, or say which it is with --column {role}=HEADING")
            for role in self.headings.required
            if not rivals.get(role)
        ] + [
            (
                f"two columns for '{role}': '{own[0]}' and '{own[1]}'",
                "make them one, or drop one with --column ignore=HEADING",
            )
            for role, own in rivals.items()
            if len(own) > 1
        ]
        raise_faults(Fault(f"the header has {flaw}", fix, self.position) for flaw, fix in flaws)

    def _cells(self, block: list[list[str]], key: int) -> list[str]:
        """The cells of a block's rows end to end, as many for each as the header has."""
        width = len(self.header)
        if set(map(len, block)) == {width}:
            cells = list(chain.from_iterable(block))
            keys = set(map(str.strip, set(cells[key::width])))
            is_plain = keys.isdisjoint(("", self.header[key])) and not any(map(RULER.fullmatch, keys))
            firsts = "\n".join(set(cells[::width]))
            if is_plain and not _MAY_BE_NO_ROW.search(firsts):
                return cells
        rows = list(filter(None, map(self._row, block)))
        if any(len(row) > width for row in rows):
            cause = f"this row has more cells than the header's {width}"
            fix = "put a name that has a comma in quotes, and write decimals with a point"
            overlong = (line for line, row in self._rows() if len(row) > width)
            raise_faults(Fault(cause, fix, self.source.position(line)) for line in overlong)
        return list(chain.from_iterable(row + [""] * (width - len(row)) for row in rows))

    def _row(self, record: list[str]) -> list[str]:
        """No cells for an empty row, a comment, a footer, a ruled line or the header once again."""
        cells = filled_cells(record)
        if not cells or self._is_comment(cells):
            return []
        if _is_footer(cells) and (self.states is None or self.states.find(cells[0]) is None):
            return []
        if RULER.fullmatch(cells[-1]) and all(map(RULER.fullmatch, filter(None, cells))):
            return []
        is_cut_apart = len(cells) > len(self.header) and not open_brackets("".join(cells))
        cells = rejoined(cells, self.separator) if is_cut_apart else cells
        return [] if cells == self.header or ["", *cells] == self.header else cells

    def _is_comment(self, cells: list[str]) -> bool:
        if not (first := next(filter(None, cells))).startswith("#"):
            return False
        if self.states is not None:
            return self.states.find(first) is None
        is_remark = first.startswith("# ") or len(cells) < len(self.headings.required)
        return is_remark or not self._has_names_with_hashes

    @cached_property
    def _has_names_with_hashes(self) -> bool:
        return bool(re.search(rf'[^\s#"][ "]*[{self.separator}][ "]*#[^\s#]', self.source.text))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for line, record in numbered_records(self.source, self.separator, self.header_line):
            if row := self._row(record):
                yield line, row

    def _rows_above(self) -> Iterator[Fault]:
        """Sorting a sheet can leave its header in the middle."""
        for line, text in enumerate(self.source.lines[: self.header_line - 1], 1):
            cells = [cell for cell in text.replace('"', "").split(self.separator) if cell.strip()]
            is_full = len(cells) >= max(len(self.headings.required), 4) and self.separator != " "
            if is_full and numeral(cells[-1]) is not None and not self._is_comment(cells):
                fix = "move the header to the top or, if this is a title, begin it with '# '"
                yield Fault("this row stands above the header", fix, self.source.position(line))

    def _locate(self, place: int, entry: int) -> Position:
        return self._cell_position(self.lines[entry], place)

    def _cell_position(self, line: int, place: int) -> Position:
        text = self.source.lines[line - 1]
        cells = re.sub(r'"[^"]*"|\([^()]*\)', lambda name: "_" * len(name[0]), text).split(self.separator)
        column = min(sum(len(cell) + 1 for cell in cells[:place]), len(text)) + 1
        return self.source.position(line, column, len("".join(cells[place : place + 1])))


def _in_role(column: Column, role: str) -> Column:
    """Under a heading such as `Probability (%)`, the numbers are percentages."""
    if role in ("probability", "discount") and "%" in column.called:
        column = replace(column, texts=[text and text.rstrip("%") + "%" for text in column.texts])
    return replace(column, called=role)
