"""BiCGSTAB (van der Vorst, 1992) on a chain's equations, preconditioned by a diagonal incomplete LU.

With A = D - L - U, the preconditioner is (E - L) E^-1 (E - U) for pivots E. Eisenstat's trick applies it
and A together for the price of one product, which SciPy's solvers cannot be told to do. No BLAS is
called, so the result does not depend on its threads.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from mdp_engine.solvers.evaluation.system import LinearSystem
from mdp_engine.support.arrays import ROUNDOFF, Numbers
from mdp_engine.support.kernels import Kernel, helper

_FIRST_STEPS = 75
"""Then it restarts from the true residual, from which its own drifts. Most solves need no more."""
_GROWTH = 3
"""A restart loses what was learnt of the slow modes, so each run is this many times all before it. On a
random walk of 400 places, 450 steps at once gain ten more digits than six runs of 75."""
_RELAXATION = 0.85
"""At 1 a pivot of a nearly singular matrix can vanish. At 0 smooth errors are hardly damped."""
_MOST_SEARCHED = 16
"""Entries of a row, so that long rows cost no more than their length. One missed counts as fill-in."""
_ROUNDING = 4 * ROUNDOFF
"""Of the solution's size: what working out a short row's residual may add to it."""
_ONE = np.uint64(1)
"""Adding a plain 1 to an unsigned index would make a float of it."""


def iterate(
    system: LinearSystem, constant: Numbers, guess: Numbers, residual: float, steps: int
) -> tuple[Numbers, bool]:
    """The best solution found in about that many steps, and whether it is as good as was asked or can be."""
    size = len(system.weight) + 4 * len(guess)
    inverse_pivot, remainder = np.empty_like(guess), np.empty_like(guess)
    _factorise.sized(size)(system, inverse_pivot)
    solution, best, least, taken = guess.copy(), guess, np.inf, 0
    while taken < steps:
        taken += (run := min(steps - taken, _GROWTH * taken or _FIRST_STEPS))
        left = _improve.sized(20 * size)(system, inverse_pivot, constant, solution, remainder, residual, run)
        if left <= max(residual, 16 * _ROUNDING * np.abs(solution).max()) < np.inf:
            return solution, True
        if left < least:
            best, least = solution.copy(), left
        elif not np.isfinite(left):
            break
    return best, False


@Kernel
def _factorise(system: LinearSystem, inverse_pivot: Numbers) -> None:
    """Relaxed modified ILU: the pivots absorb most of the dropped fill-in, which damps smooth errors."""
    upper_sum = np.empty(len(inverse_pivot))
    for block in range(len(system.blocks) - 1):
        for row in range(system.blocks[block], system.blocks[block + 1]):
            pivot = system.diagonal[row]
            for entry in range(system.start[row], system.upper_start[row]):
                earlier, returning = system.column[entry], 0.0
                first = system.upper_start[earlier]
                for other in range(first, min(system.start[earlier + 1], first + _MOST_SEARCHED)):
                    returning += system.weight[other] * (system.column[other] == row)
                dropped = upper_sum[earlier] - returning
                pivot -= system.weight[entry] * inverse_pivot[earlier] * (returning + _RELAXATION * dropped)
            upper_sum[row] = 0
            for entry in range(system.upper_start[row], system.start[row + _ONE]):
                upper_sum[row] += system.weight[entry]
            inverse_pivot[row] = 1 / pivot
        upper_sum[system.blocks[block] : system.blocks[block + 1]] = 0


class _Block(NamedTuple):
    system: LinearSystem
    inverse_pivot: Numbers
    first: np.uint64
    stop: np.uint64


@Kernel
def _improve(
    system: LinearSystem,
    inverse_pivot: Numbers,
    constant: Numbers,
    solution: Numbers,
    rest: Numbers,
    residual: float,
    most_steps: int,
) -> float:
    """Run some steps on each block in turn, aiming at `residual`. Returns the largest that is left."""
    count, largest = len(rest), 0.0
    scratch = np.zeros(count)
    work = np.zeros(count), np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for index in range(len(system.blocks) - 1):
        block = _Block(system, inverse_pivot, system.blocks[index], system.blocks[index + 1])
        left, size = _residual(block, constant, solution, rest)
        wanted, steps, ceiling = max(residual, _ROUNDING * size), most_steps, 1.0
        while wanted < left < np.inf and steps > 0:
            for row in range(block.first, block.stop):
                rest[row] /= left  # Or its squares might be too large or too small for a double.
            steps -= _bicgstab(block, rest, scratch, work, min(wanted / left / 2, ceiling), steps)
            for row in range(block.first, block.stop):
                solution[row] += left * rest[row]
                scratch[row] = work[0][row] = 0
            left, size = _residual(block, constant, solution, rest)
            wanted, ceiling = max(residual, 4 * _ROUNDING * size), 0.1
        largest = max(largest, left)
    return largest


@helper
def _residual(block: _Block, constant: Numbers, solution: Numbers, rest: Numbers) -> tuple[float, float]:
    """Write the residual b - A x into `rest`. Returns its largest entry, and that of x."""
    system, largest, size = block.system, 0.0, 0.0
    for row in range(block.first, block.stop):
        product = _weighted(system, system.start[row], system.start[row + _ONE], solution)
        rest[row] = constant[row] + product - system.diagonal[row] * solution[row]
        largest = max(largest, abs(rest[row]) if rest[row] == rest[row] else np.inf)
        size = max(size, abs(solution[row]))
    return largest, size


@helper
def _weighted(system: LinearSystem, first: int, stop: int, vector: Numbers) -> float:
    total = 0.0
    for entry in range(first, stop):
        total += system.weight[entry] * vector[system.column[entry]]
    return total


@helper
def _backward(block: _Block, vector: Numbers, result: Numbers) -> None:
    """result = (E - U)^-1 E vector"""
    system = block.system
    for index in range(block.stop - block.first):
        row = block.stop - _ONE - np.uint64(index)
        product = _weighted(system, system.upper_start[row], system.start[row + _ONE], result)
        result[row] = vector[row] + block.inverse_pivot[row] * product


@helper
def _apply(
    block: _Block, vector: Numbers, result: Numbers, scratch: Numbers, other: Numbers
) -> tuple[float, float]:
    """result = (E - L)^-1 A (E - U)^-1 E vector, and its products with `other` and with itself."""
    system, inverse_pivot = block.system, block.inverse_pivot
    _backward(block, vector, result)
    with_other = with_itself = 0.0
    for row in range(block.first, block.stop):
        product = _weighted(system, system.start[row], system.upper_start[row], scratch)
        own = vector[row] + (system.diagonal[row] * inverse_pivot[row] - 2) * result[row]
        scratch[row] = own + inverse_pivot[row] * product
        result[row] += scratch[row]
        with_other += result[row] * other[row]
        with_itself += result[row] * result[row]
    return with_other, with_itself


@helper
def _bicgstab(
    block: _Block, rest: Numbers, scratch: Numbers, work: tuple[Numbers, ...], reduction: float, steps: int
) -> int:
    """Overwrite the residual, `rest`, with a correction that shrinks it by about `reduction`.

    Return the steps taken. `scratch` and the first of `work` are all 0 to begin with.
    """
    system, first, stop = block.system, block.first, block.stop
    correction, shadow, direction, moved, stabiliser = work
    agreement = norm = 0.0
    for row in range(first, stop):
        product = _weighted(system, system.start[row], system.upper_start[row], scratch)
        scratch[row] = block.inverse_pivot[row] * (rest[row] + product)
        rest[row] = direction[row] = shadow[row] = scratch[row]
        agreement += rest[row] * rest[row]
    wanted = sqrt(agreement) * reduction
    taken = 0
    while taken < steps:
        taken += 1
        along = _apply(block, direction, moved, scratch, shadow)[0]
        if along == 0:
            break
        step = agreement / along
        for row in range(first, stop):
            rest[row] -= step * moved[row]
        overlap, length = _apply(block, rest, stabiliser, scratch, rest)
        damping = overlap / length if length > 0 else 0.0
        previous, agreement, norm = agreement, 0.0, 0.0
        for row in range(first, stop):
            correction[row] += step * direction[row] + damping * rest[row]
            rest[row] -= damping * stabiliser[row]
            agreement += rest[row] * shadow[row]
            norm += rest[row] * rest[row]
        if not sqrt(norm) > wanted or damping == 0 or agreement == 0:
            break
        momentum = agreement / previous * step / damping
        for row in range(first, stop):
            direction[row] = rest[row] + momentum * (direction[row] - damping * moved[row])
    _backward(block, correction, rest)
    return taken
