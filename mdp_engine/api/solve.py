"""`solve`: values and a policy, with a proven bound."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from mdp_engine import solvers
from mdp_engine.api.compare import comparable
from mdp_engine.api.load import AnyNumber, AnyWorld, WorldOptions, load
from mdp_engine.api.requests import request_for, states_to_explain, tracer_for
from mdp_engine.api.results.result import Progress, Trace
from mdp_engine.api.results.solution import Solution
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.initial_values import AnyValues
from mdp_engine.readers.inputs.policies import AnyPolicy, read_policy
from mdp_engine.solvers import Event


@comparable
def solve(
    world: AnyWorld,
    *,
    method: str | None = None,
    tolerance: float | None = None,
    sweeps: int | None = None,
    stop_change: AnyNumber | None = None,
    initial_values: AnyValues | None = None,
    initial_policy: AnyPolicy | None = None,
    q: bool = False,
    explain: str | Iterable[str] = (),
    trace: Trace[Event] = False,
    trace_state: str | Iterable[str] = (),
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Solution:
    """Find the optimal values and policy. The keywords are the options of `mdp solve`.

    A `tolerance` is absolute. Without one, each value is proved to 1e-6 or else to 1e-9 of its own size.
    A solve that cannot reach that logs why, and returns with `converged` false.
    """
    world = load(world, **options)
    model, first = world.model, None if initial_policy is None else read_policy(initial_policy, world)
    explained = states_to_explain(model, explain)
    tracer = tracer_for(model, trace, trace_state, q)
    stopping = tolerance, sweeps, stop_change
    request = request_for(world, method, *stopping, initial_values, tracer, progress, first)
    request = replace(request, seed=seeded(seed)[0]) if request.method.is_random else request
    return Solution(model, request, solvers.solve(model, request), q, None, explained).warned()
