"""The discount that a file states in a title, a comment or a column."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from mdp_engine.readers.text.columns import Column
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.text.spelling import respelled
from mdp_engine.support.errors import Position, refusal

_STATEMENT = re.compile(
    r"(?i)(?<!\w)(?P<word>discount(?:ed|ing)?|gamma|\u03b3)(?P<noun>[ _-]?(?:factor|rate))?"
    r"""(?:[ \t=:,;|"'()]|is\b|of\b|by\b|at\b|gamma|\u03b3){1,20}+"""
    r"(?P<number>-?(?:0,\d+|\d*\.?\d+)(?:e-?\d+)?(?:/\d+)?)(?P<percent> ?%)?"
)
_COMMENT = re.compile(r'#(?<![^\s"]#).*')
_TITLES = 20_000
_OUTRIGHT = "give the discount with --discount"


class Stated(NamedTuple):
    discount: int | Fraction
    position: Position | None


def in_column(column: Column, usual_mark: str) -> list[Stated]:
    """Each distinct number in a column of discounts. Blank cells say nothing."""
    entries = [column.texts.index(text) for text in list(filter(None, dict.fromkeys(column.texts)))[:20]]
    numbers = respelled([column.take(entries)], usual_mark)[0].numbers(exact=True).tolist()
    stated = [Stated(number, column.locate(entry)) for number, entry in zip(numbers, entries, strict=True)]
    agreed(stated, "a model has one; to give it with --discount, also pass --column ignore=HEADING")
    return stated


def in_remarks(source: Source, is_title: Callable[[str, int], bool]) -> Iterator[Stated]:
    """`is_title` says whether a word such as `gamma`, on a line with this number, is outside the data."""
    text = source.text
    comments = (_STATEMENT.finditer(text, *comment.span()) for comment in _COMMENT.finditer(text))
    found = {match.start(): match for matches in comments for match in matches}
    for match in _STATEMENT.finditer(text, 0, _TITLES):
        if is_title(match["word"], text.count("\n", 0, match.start()) + 1):
            found[match.start()] = match
    for offset, match in sorted(found.items())[:20]:
        place, number = source.position_at(offset, len(match[0])), numeral(match["number"].replace(",", "."))
        if number is not None and match["percent"]:
            number = Fraction(number, 100)
        # A discount of 5%, or a rate of 0.05, is a rate of interest or a price cut.
        is_rate = match["percent"] or (match["noun"] or "").lower().endswith("rate")
        if number is None or not (0.5 if is_rate else 0) <= number <= 1:
            cause = f"'{match[0][:60]}' may not be the factor by which each step discounts rewards"
            raise refusal(cause, _OUTRIGHT, place)
        yield Stated(number, place)


def agreed(stated: list[Stated], fix: str = f"keep one, or {_OUTRIGHT}") -> dict[str, int | Fraction]:
    """The discount, as a field of `Goal`, if any is stated."""
    for discount, position in stated:
        if not 0 <= discount <= 1:
            raise refusal("the discount must be between 0 and 1", "write 90% as 0.9", position)
        if discount != (first := stated[0].discount):
            raise refusal(
                f"the discount is {float(discount):g} here, and also {float(first):g}", fix, position
            )
    return {"discount": stated[0].discount} if stated else {}
