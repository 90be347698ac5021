"""What a table's titles and comments say of its goal: its discount, its horizon, or that it has costs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from mdp_engine.readers.listing import Listing
from mdp_engine.readers.text import discounts
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.world import Settings
from mdp_engine.support.errors import refusal

_GOAL_REMARK = re.compile(r"mdp-engine:((?: +\w+=[\w./+-]+)+)")
_TYPED_GOAL = re.compile(
    r'(?im)\b(?:horizon(?:"? *[=:,;\t] *"?|(?: is| of)? (?=\d+(?: steps?\b|[ ,;.)"]*$)))'
    r"(?P<horizon>\d{1,9})(?![.,]?\w)|objective *[=:,;\t] *minimi[sz]e\b(?![ \t]*\w))"
)
_OTHER_LETTERS = re.compile(r"(?i)\b(?:lambda|\u03bb|delta|\u03b4) *[=:] *0?\.[5-9]\d*")
"""Puterman's for the discount, and game theory's. In a queue the first is a rate of arrival."""
_MINIMISING = re.compile(
    r"(?i)\b(?:(?:rewards?|values?|numbers|payoffs?)(?: \w+){,2} (?:are|is|means?) (?:an? |the )?costs?\b"
    r"|(?:lower|smaller|less) is better|minimi[sz](?:e|ing|ation)(?: \w+){,4} (?:costs?|loss|time|steps))"
)
_TITLES = 20_000
"""The characters at the top of a file in which titles and comments are taken to speak of its goal."""


def with_remarked_goal(listing: Listing, source: Source, found: str, settings: Settings) -> Listing:
    """`found` is the format. A remark that only hints at the goal is refused, unless that is settled."""
    notes = listing.notes
    goal: dict[str, Any] = _remarked_goal(source, listing, settings) | dict(listing.goal)
    # A cs747 file has a line of its own for the discount, beside which a comment does not count.
    is_settled = settings.discount is not None or (
        "discount" in goal and not (found == "csv" and "discount" in listing.goal)
    )
    remarked = chain(
        discounts.in_remarks(source, partial(_is_title, listing)), discounts.in_rows(listing.remarks)
    )
    if not is_settled and (stated := list(remarked)):
        goal |= discounts.with_own(goal, stated)
        notes = [*notes, f"{stated[0].position}: the discount is {float(goal['discount']):g}, as stated here"]
    settled = goal.keys() | settings.chosen_goal().keys()
    if settled.isdisjoint(("discount", "horizon", "criterion")):
        fix = "give the discount with --discount, which may be 1"
        _refuse_hint(_OTHER_LETTERS, source, listing, "give the discount", fix)
    if "objective" not in settled and not listing.named and _MINIMISING.search(source.text, 0, _TITLES):
        # Costs that have been made negative are to be maximised, whatever the title says.
        paid = filter(None, (listing.reward, listing.state_reward))
        if not any((column.numbers() < 0).any() for column in paid):
            fix = "choose with --objective minimize or maximize"
            _refuse_hint(_MINIMISING, source, listing, "mean that the rewards are costs", fix)
    return replace(listing, goal=goal, notes=notes)


def _is_title(listing: Listing, word: str, line: int) -> bool:
    """A state or an action may be called `gamma`. A remark in a row has a stricter test than a title."""
    if word in listing.actions or listing.states.find(word) is not None:
        return False
    first = listing.probability.locate(0) if listing.probability.texts else None
    return first is None or line < first.line


def _in_titles(pattern: re.Pattern[str], source: Source, listing: Listing) -> Iterator[re.Match[str]]:
    """Comments too."""
    for match in pattern.finditer(source.text, 0, _TITLES):
        place, word = source.position_at(match.start()), re.split(r"\W", match[0])[0]
        if place.text.lstrip(' "').startswith("#") or _is_title(listing, word, place.line):
            yield match


def _refuse_hint(pattern: re.Pattern[str], source: Source, listing: Listing, meaning: str, fix: str) -> None:
    for match in _in_titles(pattern, source, listing):
        place = source.position_at(match.start(), len(match[0]))
        raise refusal(f"'{match[0]}' may or may not {meaning}", fix, place)


def _typed_goal(source: Source, listing: Listing, settings: Settings) -> dict[str, object]:
    """A horizon, or that rewards are costs, in a comment, a title or a row's remark."""
    found = [
        match for column in listing.remarks for text in column.texts for match in _TYPED_GOAL.finditer(text)
    ]
    found += _in_titles(_TYPED_GOAL, source, listing)
    horizons = {int(match["horizon"]) for match in found if match["horizon"]}
    if len(horizons) > 1 and settings.horizon is None:
        cause = f"the remarks give the horizon as {min(horizons)}, and also as {max(horizons)}"
        raise refusal(cause, "keep one, or give the horizon with --horizon", source.position())
    goal: dict[str, object] = {"horizon": horizons.pop()} if horizons else {}
    return goal if all(match["horizon"] for match in found) else goal | {"objective": "minimize"}


def _remarked_goal(source: Source, listing: Listing, settings: Settings) -> dict[str, object]:
    """What `mdp convert` notes at the top of a format that has no place for it, or else what is typed."""
    if not (remark := _GOAL_REMARK.search(source.text, 0, 2000)):
        return _typed_goal(source, listing, settings)
    goal: dict[str, object] = {}
    for key, _, text in (part.partition("=") for part in remark[1].split()):
        number = numeral(text)
        if key in ("criterion", "objective"):
            goal[key] = text
        elif (key == "discount" and number is not None) or (key == "horizon" and isinstance(number, int)):
            goal[key] = number
        else:
            fix = "set discount=NUMBER, horizon=STEPS, criterion=average or objective=minimize"
            raise refusal(f"cannot read '{key}={text}'", fix, source.position_at(remark.start()))
    return goal
