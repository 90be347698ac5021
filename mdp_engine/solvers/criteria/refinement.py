"""Iterative refinement: solve for what the values still lack, which is small and so is rounded less."""

from collections.abc import Iterator
from math import inf

import numpy as np

from mdp_engine.solvers.auto.choice import solve_roughly
from mdp_engine.solvers.certificate import Certificate, certify
from mdp_engine.solvers.criteria.reductions import PotentialShaping
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Request
from mdp_engine.solvers.run import RoughSolver
from mdp_engine.support.arrays import ROUNDOFF, Numbers

_MOST_ROUNDS = 4
"""A round gains what an episode's length leaves of 16 digits: about three, for the longest with a proof."""


def refinements(
    problem: Problem,
    values: Numbers,
    weights: Numbers | None,
    request: Request,
    solve: RoughSolver = solve_roughly,
) -> Iterator[tuple[Numbers, Certificate]]:
    """Ever closer values and their certificates, until they will do or a round fails to halve the bound.

    The `weights` that proved the first values less closely are likely to serve again.
    """
    if problem.peers.any(not np.isfinite(values).all()):
        return
    correction, rounding, bound = values, problem.zeros(), inf
    for _ in range(_MOST_ROUNDS):
        problem = PotentialShaping(problem, correction).reduced
        correction = solve(problem, 0, problem.zeros())
        values = values + correction
        rounding += ROUNDOFF * np.abs(values)
        allowance = request.allowance(values) if request.relative_tolerance else None
        certificate = certify(problem, correction, request.tolerance, 0, solve, False, allowance, weights)
        if not certificate.bound < bound / 2:
            return
        yield values, (rounded := certificate.with_errors(certificate.errors + rounding))
        if request.accepts(values, rounded.errors):
            return
        bound = certificate.bound
