"""From the options that `solve` and `evaluate` share to a request for the solvers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from math import inf, log

import numpy as np

from mdp_engine import solvers
from mdp_engine.api.amounts import MOST_EXACT_SWEEPS, MOST_SWEEPS, limited
from mdp_engine.api.load import AnyNumber, exact_number
from mdp_engine.api.results.result import Printer, Progress, Trace, listener_for
from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.readers.inputs.initial_values import AnyValues, read_values
from mdp_engine.readers.world import World
from mdp_engine.render.courses import LabNarrator
from mdp_engine.render.traces import SolveNarrator
from mdp_engine.solvers import EVALUATORS, RELATIVE_TOLERANCE, TOLERANCE, Event, Request, Tracer
from mdp_engine.support.arrays import Flags, Number, flagged
from mdp_engine.support.errors import listing, refusal


def request_for(
    world: World,
    method: str | None = None,
    tolerance: float | None = None,
    sweeps: int | None = None,
    stop_change: AnyNumber | None = None,
    initial_values: AnyValues | None = None,
    tracer: Tracer | None = None,
    progress: Progress | None = None,
    initial_policy: Policy | None = None,
) -> Request:
    """A run that is to be followed by hand gets the textbook's method, unless another is named."""
    model, chosen = world.model, world.settings.column
    first = None if initial_values is None else model.goal.signed(read_values(initial_values, model, chosen))
    world.check_tables()
    if method is None:
        by_hand = tracer or sweeps is not None or stop_change is not None
        method = "auto" if not by_hand else "policy" if initial_policy else "value"
    request = Request(
        method=solvers.method_named(method),
        tolerance=TOLERANCE if tolerance is None else checked_tolerance(tolerance),
        relative_tolerance=RELATIVE_TOLERANCE if tolerance is None else 0.0,
        sweeps=None if sweeps is None else checked_sweeps(sweeps, model),
        stop_change=None if stop_change is None else _checked_change(stop_change, model),
        initial_values=first,
        initial_policy=initial_policy,
        tracer=tracer,
        make_exact=partial(_exact_model, world) if solvers.suits_fractions(model) else None,
    )
    if progress is None:
        return request
    aim = float(request.stop_change or request.tolerance / 100)
    return replace(request, progress=_by_change(progress, aim, request.sweeps or model.goal.horizon))


def check_evaluator(method: str | None) -> None:
    if method not in (None, *EVALUATORS):
        raise refusal(
            f"the method '{method}' does not evaluate a policy", f"choose from {listing(EVALUATORS)}"
        )


def is_distributed(distributed: object, checkpoint: object) -> bool:
    if (is_asked := distributed is not False and distributed is not None) or checkpoint is None:
        return is_asked
    raise refusal(
        "only a distributed solve keeps a checkpoint", "add --distributed, or leave out --checkpoint"
    )


def _exact_model(world: World) -> Model:
    return world.varied(exact=True).model


def _by_change(progress: Progress, aim: float, sweeps: int | None) -> Callable[[int, float], None]:
    """The share of a run's sweeps that is done, or else of the digits that its changes have to lose."""
    largest = 0.0

    def after_sweep(sweep: int, change: float) -> None:
        nonlocal largest
        largest = max(largest, change) if change < inf else largest
        done = log(largest / change) / log(largest / aim) if aim < change < inf else float(change <= aim)
        progress(sweep / sweeps if sweeps else done)

    return after_sweep


def checked_sweeps(sweeps: int, model: Model, least: int = 0) -> int:
    return limited(sweeps, "sweeps", MOST_EXACT_SWEEPS if model.exact else MOST_SWEEPS, least)


def checked_tolerance(tolerance: float) -> float:
    if isinstance(tolerance, str) or not 0 < tolerance < inf:
        raise refusal(f"the tolerance is {tolerance!r}", "give a number above 0, or use --exact")
    return float(tolerance)


def _checked_change(change: AnyNumber, model: Model) -> Number:
    if (exact := exact_number(change, "change to stop at")) <= 0:
        raise refusal(f"no change is ever below {change}", "give --stop-change a number above 0")
    return exact if model.exact else float(exact)


def states_listed(model: Model, given: str | Iterable[str]) -> list[int]:
    return list(map(model.states.index, [given] if isinstance(given, str | int | Mapping) else given))


def states_named(model: Model, given: str | Iterable[str]) -> Flags | None:
    states = [] if isinstance(given, tuple) and not given else states_listed(model, given)
    return flagged(np.array(states), model.state_count) if states else None


def states_to_explain(model: Model, explain: str | Iterable[str]) -> Flags | None:
    states = states_named(model, explain)
    if states is not None and model.goal.is_average:
        raise refusal(
            "a gain is a long-run mean, which no one backup explains", "use --q in place of --explain"
        )
    if states is not None and model.goal.horizon == 0:
        raise refusal("with a horizon of 0 there is no step to explain", "give a horizon of 1 or more")
    return states


def tracer_for(
    model: Model,
    trace: Trace[Event],
    trace_state: str | Iterable[str],
    every_action: bool,
    policy: Policy | None = None,
) -> Tracer | None:
    named = states_named(model, trace_state)
    if not (trace := trace or named is not None):
        return None
    watched = np.ones(model.state_count, bool) if named is None else named
    is_lab = isinstance(trace, Printer) and trace.output == "lab" and policy is None
    listener = listener_for(trace, (LabNarrator if is_lab else SolveNarrator)(model, watched, every_action))
    if not listener:
        return None

    def while_read(event: Event) -> None:
        listener(event)
        if isinstance(trace, Printer) and not trace.is_read:
            watched.fill(False)  # The sweeps that remain run at full speed.

    return Tracer(model, while_read, watched, policy)
