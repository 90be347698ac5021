"""Binomial and Poisson probabilities, worked out to far more digits than a double keeps."""

import decimal
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count, islice
from typing import Any

from mdp_engine.expressions.reals import digits_of

_WIDE = decimal.Context(38, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[])
_NEGLIGIBLE = Decimal("1e-25")


def binomial(trials: int, chance: Any, miss: Any, exact: bool) -> list[Any]:
    """For 0 to `trials` successes, where the chances of a success and of a miss are both above 0."""
    convert: Any = Fraction if exact else digits_of
    with decimal.localcontext(_WIDE):
        odds = convert(chance) / convert(miss)
        terms = [convert(miss) ** trials]
        for successes in range(trials):
            terms.append(terms[-1] * odds * (trials - successes) / (successes + 1))
    return terms


def poisson(mean: Any, cap: int) -> list[Decimal]:
    """For 0 to `cap` events, the last with the whole tail, where the mean is above 0."""
    with decimal.localcontext(_WIDE):
        series = _poisson_terms(digits_of(mean))
        terms = list(islice(series, cap))
        if cap <= mean:
            return [*terms, 1 - sum(terms, Decimal(0))]
        # A far tail would be lost in 1 minus the rest, so it is summed.
        tail = Decimal(0)
        while (term := next(series)) > tail * _NEGLIGIBLE:
            tail += term
        return [*terms, tail]


def _poisson_terms(mean: Decimal) -> Iterator[Decimal]:
    term = (-mean).exp()
    for events in count(1):
        yield term
        term = term * mean / events
