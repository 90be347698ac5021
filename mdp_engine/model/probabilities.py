"""The rule that an action's probabilities sum to 1, for every input format."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from mdp_engine.support.arrays import (
    ROUNDOFF,
    Indices,
    Number,
    Numbers,
    accurate_sums,
    pick_runs,
    reduce_runs,
)
from mdp_engine.support.errors import Fault, Position, raise_faults

ROUNDED_MISS = 2 * ROUNDOFF
"""A sum this near to 1 is left as it is."""
SILENT_MISS = 1e-9
FEWEST_PLACES = 3
"""A decimal with fewer places, such as 0.33, is taken to be meant exactly."""
_MOST_PLACES = 12
_LARGEST = 1e100

Describe: TypeAlias = Callable[[int, int], tuple[str, Position | None]]
"""From a row and one of its outcomes to words such as "state 'a', action 'go'", and that outcome's place."""
Slack: TypeAlias = Callable[[Indices], Numbers]
"""For the chosen outcomes, the rounding error that each may have, given its typed decimal places."""


class Checked(NamedTuple):
    probability: Numbers
    """Each row sums to 1. A double is within 5 roundings of its true value, if it came within 1."""
    notes: tuple[str, ...]
    """At most one, where rows were rescaled by enough to mention."""


def check_probabilities(
    probability: Numbers, start: Indices, describe: Describe, *, normalize: bool, slack: Slack | None = None
) -> Checked:
    """Rescale rows that miss 1 for a good reason, and refuse the others and any negative probability.

    Row i has the outcomes from `start[i]` up to `start[i + 1]`, as doubles or as exact objects.
    Without `slack`, each number counts as typed with the fewest places that give it.
    """
    raise_faults(_impossible(probability, start, describe))
    sums = accurate_sums(probability, start)
    exact = probability.dtype == object
    off = np.flatnonzero(sums != 1 if exact else np.abs(sums - 1) > ROUNDED_MISS)
    if not len(off):
        return Checked(probability, ())
    miss = np.abs(sums[off].astype(float) - 1)
    noticed = off[miss >= SILENT_MISS]
    packed, outcomes = pick_runs(start, noticed)
    each = slack(outcomes) if slack else shortest_slack(probability[outcomes])
    explained = miss[miss >= SILENT_MISS] <= reduce_runs(np.add, each, packed) + 1e-12
    refused = noticed[~(explained | normalize) | (sums[noticed] == 0)]
    raise_faults(_bad_sum(sums[row], *describe(row, start[row])) for row in refused)

    packed, outcomes = pick_runs(start, off)
    divisors = np.array(list(map(Fraction, sums[off])), object) if exact else sums[off]
    rescaled = probability.copy()
    rescaled[outcomes] /= np.repeat(divisors, np.diff(packed))
    if not len(noticed):
        return Checked(rescaled, ())
    first = noticed[0]
    return Checked(rescaled, (_note(len(noticed), sums[first], *describe(first, start[first])),))


def shortest_slack(probability: Numbers) -> Numbers:
    """Half the last place of each number that is a decimal of three or more places, and else 0."""
    values = probability.astype(float)
    slack = np.zeros(values.shape)
    for places in range(_MOST_PLACES, FEWEST_PLACES - 2, -1):
        slack[np.round(values, places) == values] = 0.5 * 10.0**-places if places >= FEWEST_PLACES else 0
    return slack


def _impossible(probability: Numbers, start: Indices, describe: Describe) -> Iterator[Fault]:
    if probability.min(initial=0) >= 0 and probability.max(initial=0) < _LARGEST:
        return
    for outcome in np.flatnonzero(~((probability >= 0) & (probability < _LARGEST))):
        words, position = describe(int(np.searchsorted(start, outcome, "right")) - 1, int(outcome))
        value = probability[outcome]
        wrong = f"the negative probability {float(max(value, -_LARGEST)):.12g}" if value < 0 else None
        cause = f"{words} has {wrong or 'a probability that is not a number from 0 to 1'}"
        yield Fault(cause, "a probability lies between 0 and 1", position)


def _bad_sum(total: Number, words: str, position: Position | None) -> Fault:
    fix = "correct them (a fraction such as 1/3 is exact), or rescale them with --normalize"
    cause = f"the probabilities of {words} sum to {float(total):.12g}, not 1"
    return Fault(cause, fix if total else "give it an outcome that can happen, or remove it", position)


def _note(count: int, total: Number, words: str, position: Position | None) -> str:
    others = f", as were those of {count - 1:,} more" if count > 1 else ""
    place = f"{position}: " if position else ""
    return f"{place}the probabilities of {words} sum to {float(total):.12g} and were rescaled to 1{others}"
