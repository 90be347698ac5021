"""`solve`: values and a policy, with a proven bound."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack, cast

from mdp_engine import solvers
from mdp_engine.api.compare import comparable
from mdp_engine.api.load import AnyNumber, AnyWorld, WorldOptions, load
from mdp_engine.api.requests import is_distributed, request_for, states_to_explain, tracer_for
from mdp_engine.api.results.mixed import ConstrainedSolution, MixedSolution
from mdp_engine.api.results.result import Progress, Trace
from mdp_engine.api.results.solution import Solution
from mdp_engine.model.builder import LARGEST_NUMBER
from mdp_engine.model.model import Model
from mdp_engine.model.rewards import weighted
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.budgets import Limit, read_limits
from mdp_engine.readers.inputs.initial_values import AnyValues
from mdp_engine.readers.inputs.policies import AnyPolicy, read_policy
from mdp_engine.solvers import CostLimit, Event
from mdp_engine.support.errors import refusal


@comparable
def solve(
    world: AnyWorld,
    *,
    subject_to: str | Iterable[str] = (),
    temperature: float | None = None,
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
    distributed: Any = False,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Unpack[WorldOptions],
) -> Solution:
    """Find the optimal values and policy. The keywords are the options of `mdp solve`.

    A `tolerance` is absolute. Without one, each value is proved to 1e-6 or else to 1e-9 of its own size.
    A solve that cannot reach that logs why, and returns with `converged` false.
    With `distributed`, True or an MPI communicator, every rank calls this, and gets a `Distributed`.
    """
    if is_distributed(distributed, checkpoint):
        from mdp_engine.api.distributed import run_distributed

        return cast(Solution, run_distributed(locals()))
    world = load(world, **options)
    model, first = world.model, None if initial_policy is None else read_policy(initial_policy, world)
    explained = states_to_explain(model, explain)
    tracer = tracer_for(model, trace, trace_state, q)
    stopping = tolerance, sweeps, stop_change
    request = request_for(world, method, *stopping, initial_values, tracer, progress, first)
    request = replace(request, seed=seeded(seed)[0]) if request.method.is_random else request
    if temperature is not None:
        request = replace(request, temperature=_checked_temperature(temperature))
    limits = read_limits(subject_to, world) if subject_to else []
    if explained is not None and (limits or request.temperature):
        raise refusal("--explain shows the choice of one best action, and here actions are mixed", "use --q")
    if limits:
        found = solvers.solve_within(model, [_cost_limit(model, limit) for limit in limits], request)
        return ConstrainedSolution(model, request, found.answer, q, limits=limits, found=found).warned()
    return (MixedSolution if request.temperature else Solution)(
        model, request, solvers.solve(model, request), q, None, explained
    ).warned()


def _checked_temperature(temperature: float) -> float:
    if isinstance(temperature, str) or not 0 < temperature < LARGEST_NUMBER:
        raise refusal(f"the temperature is {temperature!r}", "give a number above 0, or leave it out")
    return float(temperature)


def _cost_limit(model: Model, limit: Limit) -> CostLimit:
    paying = weighted(model, {name: limit.sign * weight for name, weight in limit.weights.items()})
    return CostLimit(paying.reward, paying.reward_error, limit.sign * limit.bound)
