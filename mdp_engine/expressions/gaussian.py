"""The complementary error function on balls, by Taylor series about tabulated nodes."""

from functools import cache

import numpy as np

from mdp_engine.expressions.balls import UNIT, Ball
from mdp_engine.support.arrays import Numbers

_NODES_A_UNIT, _TERMS = 64, 18
"""By Cauchy's estimate on a radius of 1/4, the terms left out come to under 1e-21 of the value."""
_FARTHEST = 27
"""From here on erfc is below `_BEYOND`."""
_BEYOND = 1e-318
_ERROR = 32 * UNIT
"""Relative. The terms after the first shrink quickly, and their sizes add up to less than it."""
_SLIGHT = 1e-12
"""Below this error in the argument, a bound to first order is a true one."""


def erfc_of_size(z: Ball) -> Ball:
    """Around erfc(|z|)."""
    size = np.fmin(np.abs(z.value), _FARTHEST)
    node = np.rint(size.astype(float) * _NODES_A_UNIT).astype(np.intp)
    offset, (value, *lower) = size - node / _NODES_A_UNIT, _coefficients()[::-1]
    value = value.take(node)
    for coefficient in lower:
        value *= offset
        value += coefficient.take(node)
    # The derivative of log(erfc(z)) is below 2z + 2 in size.
    moved = np.where(z.error < _SLIGHT, z.error * (2 * size.astype(float) + 2), np.nan)
    return Ball(value, (_ERROR + moved) * value.astype(float) + _BEYOND)


@cache
def _coefficients() -> Numbers:
    """(terms, nodes). The derivative is a Gaussian, whose own series follows Hermite's recurrence."""
    from flint import arb, ctx  # Only now, since few worlds need it.

    def rounded(number: arb) -> np.longdouble:
        mantissa, exponent = map(int, number.mid().man_exp())
        leading = float(mantissa)
        return np.longdouble(np.ldexp(np.longdouble(leading) + float(mantissa - int(leading)), exponent))

    nodes = np.arange(_FARTHEST * _NODES_A_UNIT + 1) / _NODES_A_UNIT
    with ctx.workprec(128):
        height = -2 / arb.pi().sqrt()
        rows = [np.array([rounded(arb(node).erfc()) for node in nodes.tolist()])]
        slope = np.array([rounded(height * arb(-node * node).exp()) for node in nodes.tolist()])
    before = np.zeros_like(slope)
    for power in range(1, _TERMS + 1):
        rows.append(slope / power)
        before, slope = slope, -2 * (nodes * slope + before) / power
    return np.array(rows)
