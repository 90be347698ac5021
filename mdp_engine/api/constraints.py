"""`constraints`: every solution of real equations and inequalities, or a proof that there is none."""

import logging
from collections.abc import Mapping
from math import inf
from typing import Any

from mdp_engine.api.amounts import limited
from mdp_engine.api.load import AnyWorld, load
from mdp_engine.api.results.constraints import Solutions
from mdp_engine.api.results.result import Progress, Trace, listener_for
from mdp_engine.readers.yaml.constraints import ConstraintsFile
from mdp_engine.real_constraints.events import ConstraintEvent
from mdp_engine.real_constraints.search import BranchAndPrune
from mdp_engine.render.constraints import ConstraintsNarrator
from mdp_engine.solvers import TOLERANCE
from mdp_engine.support.errors import Position, refusal

_FINEST_TOLERANCE = 1e-15
_MOST_BOXES = 1_000_000


def constraints(
    file: AnyWorld,
    *,
    params: Mapping[str, Any] | None = None,
    limits: Mapping[str, Any] | None = None,
    tolerance: float = TOLERANCE,
    first: bool = False,
    max_boxes: int | None = None,
    trace: Trace[ConstraintEvent] = False,
    progress: Progress | None = None,
) -> Solutions:
    """Solve a `kind: constraints` file. The keywords are the options of `mdp constraints`.

    A search that reaches its limit with no region to explain it logs so, and returns what is left.
    """
    if not _FINEST_TOLERANCE <= tolerance < inf:
        raise refusal(f"the tolerance is {tolerance}", f"give a number from {_FINEST_TOLERANCE:g} up")
    most_boxes = None if max_boxes is None else limited(max_boxes, "the number of boxes", _MOST_BOXES)
    world = load(file, params=params, limits=limits)
    if not isinstance(world.definition, ConstraintsFile):
        fix = "`mdp solve` solves a world, and `mdp new constraints` prints a file of constraints"
        place = Position(world.path) if world.path else None
        raise refusal(f"this is a {world.format} file, not one of 'kind: constraints'", fix, place)
    system = world.definition.system(world.settings)
    search = BranchAndPrune(system, float(tolerance), listener_for(trace, ConstraintsNarrator(system)))
    solutions = Solutions(system, float(tolerance), *search.run(first, most_boxes, progress))
    if solutions.failure:
        logging.getLogger("mdp_engine").warning("Not finished: %s.", solutions.failure)
    return solutions
