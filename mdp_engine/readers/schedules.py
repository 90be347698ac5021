"""A rate as it is typed: `0.1`, `1/n`, `30/(29+n)`, `1/n**0.7`, `1/sqrt(n)` or `1..0.1`."""

import re
from fractions import Fraction

from mdp_engine.learning.schedules import Schedule, rate_at
from mdp_engine.model.errors import refusal
from mdp_engine.readers.numerals import numeral

_NUMBER = r"[\d.]+(?:e-?\d+)?"
_COUNT = rf"(?:n|\(n\)|\((?P<before>{_NUMBER})\+n\)|\(n\+(?P<after>{_NUMBER})\))"
_DECAYING = re.compile(
    rf"(?P<scale>{_NUMBER})/(?P<root>sqrt(?=\())?{_COUNT}(?(root)|(?:(?:\*\*|\^)(?P<power>{_NUMBER}))?)"
)
_LARGEST = 10**15


def read_schedule(given: float | Fraction | str, name: str, exact: bool = False) -> Schedule:
    """In fractions. Only `epsilon` may be 0, or move from one number to another over the run."""
    text = "".join(str(given).lower().split())
    forms = "write a number such as 0.1 or, to decay with the count n, 1/n, 30/(29+n) or 1/n**0.7"
    if name == "epsilon":
        forms += "; 1..0.1 falls evenly over the run"
    if not (schedule := _parsed(text)) or (schedule.slope and name != "epsilon"):
        raise refusal(f"cannot read the {name} '{given}'", forms)
    if schedule.power > 1:
        raise refusal(f"the {name} {given} dies away too fast to learn", "use a power of at most 1")
    if exact and schedule.power not in (0, 1):
        raise refusal(f"the {name} {given} gives numbers that are no fractions", "leave out --exact")
    first = rate_at(schedule, 1)
    if not (0 <= first <= 1 and 0 <= first + schedule.slope <= 1) or (name == "alpha" and not first):
        least = "above 0 and at most 1" if name == "alpha" else "from 0 to 1"
        raise refusal(f"the {name} is {given}, but must be {least}", forms)
    return schedule


def _parsed(text: str) -> Schedule | None:
    if match := _DECAYING.fullmatch(text):
        power = "1/2" if match["root"] else match["power"] or "1"
        parts = [match["scale"], match["before"] or match["after"] or "0", power]
    else:
        parts = text.split("..", 1)
    numbers = [Fraction(n) for n in map(numeral, parts) if n is not None and abs(n) < _LARGEST]
    if len(numbers) < len(parts):
        return None
    return Schedule(*numbers) if match else Schedule(numbers[0], slope=numbers[-1] - numbers[0])
