"""Rates that stay put or change: the step size alpha, and the chance of exploring, epsilon."""

from math import sqrt
from typing import NamedTuple

from mdp_engine.expressions.programs import Program, execute, set_input
from mdp_engine.support.arrays import Number
from mdp_engine.support.kernels import helper

INPUTS = ("n", "t", "episode")
"""A count from 1, the share of the run that is done, and the episode from 1."""


class Schedule(NamedTuple):
    """`scale / (offset + n) ** power`, or `scale + fall * (1 - t) ** degree`, or else any `program`.

    The usual rates have these two forms, which take a fraction of a program's time.
    """

    scale: Number
    offset: Number = 0
    power: Number = 0
    fall: Number = 0
    degree: int = 0
    program: Program | None = None

    @property
    def is_constant(self) -> bool:
        return self.program is None and not self.power and not self.fall


@helper
def rate_at(schedule: Schedule, count: int, share: float, episode: int) -> Number:
    return _rate(schedule, schedule.program, count, share, episode)


@helper
def _rate(schedule: Schedule, program: Program | None, count: int, share: float, episode: int) -> Number:
    """Numba drops the branch for an argument that is None, which it does not for a field."""
    if program is not None:
        rate = unclipped(program, count, share, episode)
        return min(rate, 1) if rate > 0 else 0
    scale, offset, power, fall, degree, _ = schedule
    for _factor in range(degree):
        fall *= 1 - share
    # A general power would double the cost of a step, so the usual ones avoid it.
    if power == 0:
        return scale + fall
    if power == 1:
        return scale / (offset + count)
    return scale / (sqrt(offset + count) if power == 0.5 else (offset + count) ** power)


@helper
def unclipped(program: Program, count: int, share: float, episode: int) -> Number:
    set_input(program, 0, count)
    set_input(program, 1, share)
    set_input(program, 2, episode)
    return execute(program)
