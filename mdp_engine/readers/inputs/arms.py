"""A bandit's arms as they are typed: chances, `normal(mean, sd)`, or `testbed:K`."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np

from mdp_engine.bandits.arms import Arms
from mdp_engine.readers.inputs.by_state import split_at_commas
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.support.errors import refusal

MOST_ARMS = 10_000
_LARGEST = 1e100
_NORMAL = re.compile(r"normal\s*\(([^,]*)(?:,([^,]*))?\)", re.IGNORECASE)
_TESTBED = re.compile(r"testbed(?:\s*:([^,]*))?(?:,\s*mean\s*=(.*))?", re.IGNORECASE)
_FORMS = "list chances such as 0.8,0.4 or arms such as normal(1, 0.5), or write testbed:10"


def read_arms(given: object) -> Arms:
    if isinstance(given, str) and (testbed := _TESTBED.fullmatch(given.strip())):
        count = _counted(numeral((testbed[1] or "10").strip()))
        return Arms(np.full(count, _number(testbed[2] or "0")), np.ones(count), np.zeros(count, bool), True)
    if isinstance(given, str):
        given = split_at_commas(given.strip("[] "))
    items = list(islice(given if isinstance(given, Iterable) else [given], MOST_ARMS + 1))
    _counted(len(items))
    means, sd, is_coin = map(np.array, zip(*(_arm(str(item).strip()) for item in items), strict=True))
    return Arms(means, sd, is_coin)


def _counted(count: object) -> int:
    if not isinstance(count, int) or not 1 <= count <= MOST_ARMS:
        raise refusal(f"there must be from 1 to {MOST_ARMS:,} arms", _FORMS)
    return count


def _arm(text: str) -> tuple[float, float, bool]:
    if normal := _NORMAL.fullmatch(text):
        if (sd := _number(normal[2] or "1")) < 0:
            raise refusal(f"the arm {text} has a negative standard deviation", "write normal(mean, sd)")
        return _number(normal[1]), sd, False
    if not 0 <= (chance := _number(text)) <= 1:
        fix = f"list chances between 0 and 1, with decimal points, as in 0.8,0.4, or write normal({text}, 1)"
        raise refusal(f"the chance of an arm is {text}", fix)
    return chance, 0.5, True


def _number(text: str) -> float:
    if (number := numeral(text.strip())) is None or not -_LARGEST < number < _LARGEST:
        raise refusal(f"an arm has '{text.strip()}', which is not a number of a usable size", _FORMS)
    return float(number)
