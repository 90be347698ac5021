"""`report`: one page that shows a world and its solution, and steps through the sweeps."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from io import BytesIO
from typing import Literal, TypeAlias, Unpack, get_args

from mdp_engine.api.loading import AnyWorld, WorldOptions, load, whole_number
from mdp_engine.api.result import checked_view
from mdp_engine.api.solution import Solution
from mdp_engine.api.solving import solve
from mdp_engine.expressions.scalars import show
from mdp_engine.model.errors import listing, refusal, suggestion
from mdp_engine.model.files import written_whole
from mdp_engine.model.model import Model
from mdp_engine.readers.world import World
from mdp_engine.render.blocks import Table, View
from mdp_engine.render.numbers import DIGITS, as_given, counted
from mdp_engine.render.report.excerpt import Excerpt
from mdp_engine.render.report.page import filled
from mdp_engine.render.report.recorder import Recorder
from mdp_engine.render.states import MOST_ROWS, grid_layout
from mdp_engine.solvers.answer import TOLERANCE, Request, rounded_up
from mdp_engine.solvers.events import Tracer
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import solve_problem

SweepMethod: TypeAlias = Literal["value", "gauss-seidel"]

_TITLES = {"value": "Value iteration", "gauss-seidel": "Gauss-Seidel"}
_SWEEPS_WITH_NO_END = 50
_MOST_SWEEP_WORK = 3 * 10**9
_LONGEST_FACT = 80


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    html: str
    solution: Solution

    def __repr__(self) -> str:
        return f"<Report of {self.solution.model.name}: {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        page = escape(self.html)
        return f'<iframe sandbox="allow-scripts" width="100%" height="800" srcdoc="{page}"></iframe>'


def report(
    world: AnyWorld,
    to: str | os.PathLike[str] | None = None,
    *,
    method: SweepMethod = "value",
    sweeps: int | None = None,
    state: str | Iterable[str] = (),
    tolerance: float = TOLERANCE,
    digits: int = DIGITS,
    **options: Unpack[WorldOptions],
) -> Report:
    """Make the page and, given `to`, save it. Of a large world it steps through the part around `state`."""
    if method not in get_args(SweepMethod):
        raise refusal(f"a report cannot step through the method '{method}'", suggestion(method, _TITLES))
    view, world = checked_view(View(digits)), load(world, **options)
    model = world.model
    wanted = [model.states.index(str(name)) for name in ([state] if isinstance(state, str) else state)]
    solution = solve(world, tolerance=tolerance)
    count = _sweeps_needed(solution, method) if sweeps is None else whole_number(sweeps, "sweeps", 1)
    excerpt = Excerpt.of(model, wanted, count)
    recorder = Recorder(model, excerpt, digits)
    tracer, is_fixed = Tracer(model, recorder, recorder.watched), model.horizon is not None and sweeps is None
    solve_problem(
        model, Problem.of(model), Request(method, tolerance, None if is_fixed else count, tracer=tracer)
    )
    parts = {
        "name": model.name,
        "description": world.description,
        "facts": list(_facts(world)),
        "method": _TITLES[method],
        "notes": list(_notes(model, excerpt)),
        "bound": _bound(solution),
        "is_sample": not grid_layout(model, view) and model.state_count > MOST_ROWS,
        "data": recorder.data(),
    }
    picture = _picture(solution) if len(excerpt.shown) < model.state_count else b""
    page = filled(
        excerpt, (block for block in solution.blocks(view) if isinstance(block, Table)), view, picture, parts
    )
    if to is not None:
        with written_whole(to, world.path) as scratch:
            if scratch.suffix.lower() not in (".html", ".htm"):
                raise refusal(f"a report is a web page, which '{to}' does not name", "end the name in .html")
            scratch.write_text(page, "utf-8", newline="")
    return Report(page, solution)


def _sweeps_needed(solution: Solution, method: SweepMethod) -> int:
    """Found by a run with no trace: which sweeps a page keeps depends on how many there are."""
    model, problem = solution.model, Problem.of(solution.model).in_doubles()
    if model.horizon is not None:
        return model.horizon
    most = max(_MOST_SWEEP_WORK // (problem.size + 100_000), _SWEEPS_WITH_NO_END)

    def progress(sweeps: int, _: float) -> None:
        if sweeps >= most:
            raise TimeoutError

    try:
        answer = solve_problem(model, problem, Request(method, solution.request.tolerance, progress=progress))
    except TimeoutError:
        return most
    count = max(len(answer.changes), _SWEEPS_WITH_NO_END if answer.failure else 1)
    # Fractions grow by some digits with every sweep.
    return min(count, _SWEEPS_WITH_NO_END) if model.exact else count


def _facts(world: World) -> Iterator[tuple[str, str]]:
    model = world.model
    yield "states", f"{model.state_count:,} ({int(model.terminal.sum()):,} terminal)"
    yield "actions", listing(model.actions, 6)
    yield "discount", as_given(model.discount, 10)
    yield "goal", f"{model.objective} the {model.criterion} {'reward' if model.sense > 0 else 'cost'}"
    if model.horizon is not None:
        yield "horizon", counted(model.horizon, "step")
    for name, value in world.params.items():
        yield name, text if len(text := show(value)) <= _LONGEST_FACT else f"{text[:_LONGEST_FACT]}…"


def _notes(model: Model, excerpt: Excerpt) -> Iterator[str]:
    shown, explained = len(excerpt.shown), len(excerpt.explained)
    if explained < model.state_count:
        held = f"the arithmetic of {explained:,} of them" if explained < shown else "their arithmetic"
        yield f"Here are {shown:,} of {model.state_count:,} states, and {held}. For others, use --state."
    if excerpt.sweeps and len(excerpt.sweeps) < excerpt.sweeps[-1]:
        kept = f"{len(excerpt.sweeps)} of {excerpt.sweeps[-1]:,} sweeps"
        yield f"The slider stops at {kept}. To see more of the early ones, use --sweeps K."


def _bound(solution: Solution) -> str:
    if solution.failure:
        return f"Not converged: {solution.failure}."
    if not solution.error_bound:
        return "The values are exact."
    return f"Error bound {rounded_up(solution.error_bound)}: no value is further than that from the true one."


def _picture(solution: Solution) -> bytes:
    from mdp_engine.render.plots.saving import write
    from mdp_engine.render.plots.style import new_axes

    write(solution.plot(new_axes()), file := BytesIO(), "png")
    return file.getvalue()
