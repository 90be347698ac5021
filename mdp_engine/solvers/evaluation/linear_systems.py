"""Solve the equations of a chain: exactly, by elimination, or by preconditioned iteration."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from mdp_engine.solvers.evaluation.krylov import iterate
from mdp_engine.solvers.evaluation.system import LinearSystem, dense
from mdp_engine.support.arrays import Numbers, reduce_runs, sampled_elements
from mdp_engine.support.errors import refusal

if TYPE_CHECKING:
    from scipy.sparse import sparray
    from scipy.sparse.linalg import SuperLU

MOST_DENSE = 96
"""Up to here LAPACK is quickest, and starts no threads to fight with ours."""
_MOST_ALWAYS_ELIMINATED = 8_000
"""In weights. SuperLU then takes less time than an interpreted Krylov solve to full precision."""
_MOST_FILL, _MOST_ELIMINATION_WORK = 100_000_000, 10**11
"""A little over a gigabyte, and about a minute."""
_HUB = 20
"""A state with this many times the mean number of neighbours is a hub. No lattice's states differ so much."""
_MOST_EXACT = 4_000
"""The matrix of fractions is dense, and has 16 million entries at this size."""
_LEAST_PATIENCE, _PATIENCE = 30, 300
"""The Krylov steps that cost as much as eliminating a corridor, and a lattice of 100,000 states."""


def solve_system(system: LinearSystem, constant: Numbers, guess: Numbers, residual: float) -> Numbers:
    """A solution with at most that residual or, failing that, the best that could be had."""
    if constant.dtype == object:
        return _exactly(system, constant)
    if len(guess) <= MOST_DENSE or (not residual and len(system.weight) <= _MOST_ALWAYS_ELIMINATED):
        return _by_elimination(system, constant, guess)
    solution, reached = iterate(system, constant, guess, residual, _patience(system))
    if reached:
        return solution
    if _elimination_is_affordable(system):
        return _by_elimination(system, constant, solution)
    return iterate(system, constant, solution, residual, 10 * _PATIENCE)[0]


def _patience(system: LinearSystem) -> int:
    """How many steps to try before elimination, which is the cheaper the narrower the matrix's band is."""
    entries, rows = sampled_elements(system.start.astype(np.int64))
    bandwidth = int(abs(system.column[entries] - rows).max(initial=0))
    return min(_LEAST_PATIENCE + bandwidth, _PATIENCE)


def _by_elimination(system: LinearSystem, constant: Numbers, fallback: Numbers) -> Numbers:
    try:
        if len(fallback) <= MOST_DENSE:
            solution = np.linalg.solve(dense(system), constant)
        else:
            solution = sparse_lu(_sparse(system)).solve(constant)
    except (np.linalg.LinAlgError, RuntimeError):  # A leak too small for doubles; the certificate will tell.
        return fallback
    return solution if np.isfinite(solution).all() else fallback


def sparse_lu(matrix: "sparray") -> "SuperLU":
    """The factors of I - discount * P, which is diagonally dominant, and so needs no pivoting."""
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})


def _sparse(system: LinearSystem) -> "sparray":
    from scipy.sparse import csr_array, diags_array

    shape = (len(system.diagonal),) * 2
    indices = system.column.astype(np.int32), system.start.astype(np.int32)
    return diags_array(system.diagonal) - csr_array((system.weight, *indices), shape)


def _elimination_is_affordable(system: LinearSystem) -> bool:
    if len(system.weight) > _MOST_FILL // 10:
        return False
    width = envelope(_sparse(system))
    return bool(width.sum() <= _MOST_FILL and np.square(width).sum() <= _MOST_ELIMINATION_WORK)


def envelope(matrix: "sparray") -> Numbers:
    """Each row's width in reverse Cuthill-McKee order: a pessimistic estimate of the fill-in of LU.

    Hubs, such as a state that all others can return to, are eliminated last and widen every row by one.
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    pattern = (abs(matrix) + abs(matrix.T)).tocsr()
    degree = np.diff(pattern.indptr)
    is_hub = degree > _HUB * degree.mean()
    pattern = pattern[~is_hub][:, ~is_hub]
    position = np.argsort(reverse_cuthill_mckee(pattern, symmetric_mode=True))
    nearest = reduce_runs(np.minimum, position[pattern.indices], pattern.indptr, len(position))
    width: Numbers = np.maximum(position - nearest, 0.0) + is_hub.sum()
    return width


def _exactly(system: LinearSystem, constant: Numbers) -> Numbers:
    from flint import fmpq, fmpq_mat

    count = len(system.diagonal)
    if count > _MOST_EXACT:
        raise refusal(
            f"--exact solves up to {_MOST_EXACT:,} states that depend on one another, and here {count:,} do",
            "leave out --exact: the answer still comes with a proven bound",
        )

    def rational(number: Fraction | int) -> fmpq:
        return fmpq(number.numerator, number.denominator)

    matrix = fmpq_mat(count, count)
    for row in range(count):
        matrix[row, row] = rational(system.diagonal[row])
        for entry in range(system.start[row], system.start[row + 1]):
            matrix[row, int(system.column[entry])] = -rational(system.weight[entry])
    solution = matrix.solve(fmpq_mat(count, 1, [rational(number) for number in constant]))
    return np.array([Fraction(int(entry.p), int(entry.q)) for entry in solution.entries()], object)
