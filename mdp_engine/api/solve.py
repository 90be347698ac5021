"""`solve`: values and a policy, with a proven bound."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from mdp_engine import solvers
from mdp_engine.api.compare import comparable
from mdp_engine.api.load import AnyNumber, AnyWorld, WorldOptions, load
from mdp_engine.api.requests import request_for, tracer_for
from mdp_engine.api.results.result import Progress, Trace
from mdp_engine.api.results.solution import Solution
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.initial_values import AnyValues
from mdp_engine.readers.inputs.policies import AnyPolicy, read_policy
from mdp_engine.solvers import TOLERANCE, Event


@comparable
def solve(
    world: AnyWorld,
    *,
    method: str | None = None,
    tolerance: float = TOLERANCE,
    sweeps: int | None = None,
    stop_change: AnyNumber | None = None,
    initial_values: AnyValues | None = None,
    initial_policy: AnyPolicy | None = None,
    q: bool = False,
    trace: Trace[Event] = False,
    trace_state: str | Iterable[str] = (),
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Solution:
    """Find the optimal values and policy. The keywords are the options of `mdp solve`.

    A solve that cannot reach `tolerance` logs why, and returns with `converged` false.
    """
    world = load(world, **options)
    model, first = world.model, None if initial_policy is None else read_policy(initial_policy, world)
    tracer = tracer_for(model, trace, trace_state, q)
    stopping = tolerance, sweeps, stop_change
    request = request_for(world, method, *stopping, initial_values, tracer, progress, first)
    request = replace(request, seed=seeded(seed)[0]) if request.method.is_random else request
    return Solution(model, request, solvers.solve(model, request), q).warned()
