"""`report`: one page that shows a world and its solution, and steps through the sweeps."""

import os
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import PurePath
from typing import Any, Unpack

from mdp_engine import solvers
from mdp_engine.api.load import AnyWorld, WorldOptions, load
from mdp_engine.api.requests import checked_sweeps
from mdp_engine.api.results.report import Report
from mdp_engine.api.results.solution import Solution
from mdp_engine.api.solve import solve
from mdp_engine.model.model import Model
from mdp_engine.render import plots
from mdp_engine.render.blocks import View
from mdp_engine.render.numbers import DIGITS
from mdp_engine.render.report.excerpt import Excerpt
from mdp_engine.render.report.page import filled
from mdp_engine.render.report.recorder import Recorder
from mdp_engine.solvers import Event, Request, Sweep, Tracer
from mdp_engine.support.errors import refusal, suggestion
from mdp_engine.support.files import check_target, written_whole

_SWEEPS_WITH_NO_END = 50
_MOST_SWEEP_WORK = 3 * 10**9


def report(
    world: AnyWorld,
    to: str | os.PathLike[str] | None = None,
    *,
    method: str = "value",
    sweeps: int | None = None,
    state: str | Iterable[str] = (),
    tolerance: float | None = None,
    digits: int = DIGITS,
    **options: Unpack[WorldOptions],
) -> Report:
    """Make the page and, given `to`, save it. Of a large world it steps through the part around `state`."""
    view, world = View(digits), load(world, **options)
    if to is not None:
        check_target(to, "html", world.path)
        if PurePath(to).suffix.lower() not in (".html", ".htm"):
            raise refusal(f"a report is a web page, which '{to}' does not name", "end the name in .html")
    model = world.model
    request = _checked(model, method, sweeps)
    wanted = [model.states.index(str(name)) for name in ([state] if isinstance(state, str) else state)]
    solution = solve(world, tolerance=tolerance)
    count = _sweeps_needed(solution, request) if sweeps is None else checked_sweeps(sweeps, model, 1)
    excerpt = Excerpt.of(model, wanted, count)
    parts = {
        "description": world.description,
        "method": request.method.title,
        "bound": _bound(solution),
        "data": _traced(model, request, excerpt, digits),
        "picture": _picture(solution) if len(excerpt.shown) < model.state_count else "",
    }
    page = filled(model, world.params, excerpt, solution.blocks(view), view, parts)
    if to is not None:
        with written_whole(to, "html", world.path) as scratch:
            scratch.write_text(page, "utf-8", newline="")
    return Report(page, solution)


def _checked(model: Model, method: str, sweeps: int | None) -> Request:
    if method not in solvers.SWEEPERS:
        cause = f"a report cannot step through the method '{method}'"
        raise refusal(cause, suggestion(method, solvers.SWEEPERS))
    if sweeps is not None and model.goal.horizon is not None:
        raise refusal("a horizon already fixes the number of sweeps", "leave out --sweeps")
    solvers.check(model, request := Request(solvers.METHODS[method]))
    return request


class _Enough(Exception):
    """Ends a run of which only the sweeps are wanted. To prove a bound for them may take far longer."""


def _traced(model: Model, request: Request, excerpt: Excerpt, digits: int) -> dict[str, Any]:
    recorder, last = Recorder(model, excerpt, digits), max(excerpt.sweeps, default=0)

    def listener(event: Event) -> None:
        recorder(event)
        if isinstance(event, Sweep) and event.sweep == last:
            raise _Enough

    sweeps = last if model.goal.horizon is None else None
    with suppress(_Enough):
        tracer = Tracer(model, listener, recorder.watched)
        solvers.solve(model, replace(request, sweeps=sweeps, tracer=tracer))
    return recorder.data()


def _sweeps_needed(solution: Solution, request: Request) -> int:
    """Found by a run with no trace: which sweeps a page keeps depends on how many there are."""
    model, problem = solution.model, solution.answer.problem
    if model.goal.horizon is not None:
        return solution.sweeps
    if model.goal.is_average:
        return _SWEEPS_WITH_NO_END
    most = max(_MOST_SWEEP_WORK // (problem.size + 100_000), _SWEEPS_WITH_NO_END)

    def progress(sweeps: int, _: float) -> None:
        if sweeps >= most:
            raise _Enough

    try:
        request = replace(solution.request, method=request.method, progress=progress)
        answer = solvers.solve(problem.in_doubles() if model.exact else model, request)
    except _Enough:
        return most
    count = max(len(answer.changes), _SWEEPS_WITH_NO_END if answer.failure else 1)
    # Fractions grow by some digits with every sweep.
    return min(count, _SWEEPS_WITH_NO_END) if model.exact else count


def _bound(solution: Solution) -> str:
    if solution.failure:
        return f"Not converged: {solution.failure}."
    if not solution.error_bound:
        return "The values are exact."
    bound = solvers.rounded_up(solution.error_bound)
    return f"Error bound {bound}: no value is further than that from the true one."


def _picture(solution: Solution) -> str:
    """A PNG, in base 64."""
    plots.saving.write(solution.plot(plots.style.new_axes()), file := BytesIO(), "png")
    return b64encode(file.getvalue()).decode()
