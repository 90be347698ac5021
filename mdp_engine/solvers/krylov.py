"""BiCGSTAB on a chain's equations, preconditioned by a diagonal incomplete factorisation.

With A = D - L - U, the preconditioner is (E - L) E^-1 (E - U) for pivots E. Eisenstat's trick applies it
and A together for the price of one product, which SciPy's solvers cannot be told to do. No BLAS is
called, so the result does not depend on its threads.
"""

from math import sqrt
from typing import Any

import numpy as np

from mdp_engine.model.arrays import ROUNDOFF, Numbers
from mdp_engine.model.kernels import Kernel, helper
from mdp_engine.solvers.system import System

_STEPS_AT_A_TIME = 75
_RELAXATION = 0.85
_MOST_SEARCHED = 16


def iterate(
    system: System, constant: Numbers, guess: Numbers, residual: float, steps: int
) -> tuple[Numbers, bool]:
    """The best solution found in about that many steps, and whether it is as good as was asked or can be."""
    size = len(system.weight) + 4 * len(guess)
    inverse_pivot, remainder = np.empty_like(guess), np.empty_like(guess)
    _factorise.sized(size)(system, inverse_pivot)
    solution = best = guess
    least = np.inf
    for _ in range(steps // _STEPS_AT_A_TIME + 2):
        left = _remainder.sized(size)(system, constant, solution, remainder)
        floor = 4 * ROUNDOFF * np.abs(solution).max()
        if left <= max(residual, floor) or least / 2 < left < 16 * floor:
            return solution, True
        if left < least:
            best, least = solution, left
        elif not np.isfinite(left):
            break
        reduction = max(residual, floor) / left / 2
        _bicgstab.sized(20 * size)(system, inverse_pivot, remainder, reduction, _STEPS_AT_A_TIME)
        solution = solution + remainder
    return best, False


@Kernel
def _remainder(system: System, constant: Any, solution: Any, remainder: Any) -> float:
    largest = 0.0
    for row in range(len(solution)):
        ahead = _weighted(system, system.start[row], system.start[row + 1], solution)
        remainder[row] = constant[row] + ahead - system.diagonal[row] * solution[row]
        largest = max(largest, abs(remainder[row]) if remainder[row] == remainder[row] else np.inf)
    return largest


@Kernel
def _factorise(system: System, inverse_pivot: Any) -> None:
    """Pivots that make up for most of the dropped fill-in, which carries smooth errors across a lattice."""
    upper_sum = np.empty(len(inverse_pivot))
    for row in range(len(inverse_pivot)):
        pivot = system.diagonal[row]
        for entry in range(system.start[row], system.upper_start[row]):
            earlier, returning = system.column[entry], 0.0
            first = system.upper_start[earlier]
            for other in range(first, min(system.start[earlier + 1], first + _MOST_SEARCHED)):
                returning += system.weight[other] * (system.column[other] == row)
            dropped = upper_sum[earlier] - returning
            pivot -= system.weight[entry] * inverse_pivot[earlier] * (returning + _RELAXATION * dropped)
        upper_sum[row] = 0
        for entry in range(system.upper_start[row], system.start[row + 1]):
            upper_sum[row] += system.weight[entry]
        inverse_pivot[row] = 1 / pivot


@helper
def _weighted(system: System, first: int, stop: int, vector: Any) -> float:
    total = 0.0
    for entry in range(first, stop):
        total += system.weight[entry] * vector[system.column[entry]]
    return total


@helper
def _backward(system: System, inverse_pivot: Any, vector: Any, result: Any) -> None:
    """result = (E - U)^-1 E vector"""
    for index in range(len(vector)):
        row = np.uint64(len(vector) - 1 - index)
        ahead = _weighted(system, system.upper_start[row], system.start[row + np.uint64(1)], result)
        result[row] = vector[row] + inverse_pivot[row] * ahead


@helper
def _apply(system: System, inverse_pivot: Any, vector: Any, result: Any, scratch: Any, other: Any) -> Any:
    """result = (E - L)^-1 A (E - U)^-1 E vector, and its products with `other` and with itself."""
    _backward(system, inverse_pivot, vector, result)
    with_other = with_itself = 0.0
    for row in range(len(vector)):
        behind = _weighted(system, system.start[row], system.upper_start[row], scratch)
        own = vector[row] + (system.diagonal[row] * inverse_pivot[row] - 2) * result[row]
        scratch[row] = own + inverse_pivot[row] * behind
        result[row] += scratch[row]
        with_other += result[row] * other[row]
        with_itself += result[row] * result[row]
    return with_other, with_itself


@Kernel
def _bicgstab(system: System, inverse_pivot: Any, rest: Any, reduction: float, steps: int) -> None:
    """Overwrite the remainder, `rest`, with a correction that shrinks it by about `reduction`."""
    count = len(rest)
    correction, shadow, scratch = np.zeros(count), np.empty(count), np.empty(count)
    direction, moved, stabiliser = np.empty(count), np.empty(count), np.empty(count)
    agreement = norm = 0.0
    for row in range(count):
        behind = _weighted(system, system.start[row], system.upper_start[row], rest)
        rest[row] = direction[row] = shadow[row] = inverse_pivot[row] * (rest[row] + behind)
        agreement += rest[row] * rest[row]
    wanted = sqrt(agreement) * reduction
    for _ in range(steps):
        along = _apply(system, inverse_pivot, direction, moved, scratch, shadow)[0]
        if along == 0:
            break
        step = agreement / along
        for row in range(count):
            rest[row] -= step * moved[row]
        overlap, length = _apply(system, inverse_pivot, rest, stabiliser, scratch, rest)
        damping = overlap / length if length > 0 else 0.0
        previous, agreement, norm = agreement, 0.0, 0.0
        for row in range(count):
            correction[row] += step * direction[row] + damping * rest[row]
            rest[row] -= damping * stabiliser[row]
            agreement += rest[row] * shadow[row]
            norm += rest[row] * rest[row]
        if not sqrt(norm) > wanted or damping == 0 or agreement == 0:
            break
        momentum = agreement / previous * step / damping
        for row in range(count):
            direction[row] = rest[row] + momentum * (direction[row] - damping * moved[row])
    _backward(system, inverse_pivot, correction, rest)
