"""Fills in the report's template. Its style and script go inside it, so that it needs nothing else."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from mdp_engine.expressions.scalars import show
from mdp_engine.model.layout import TELEPORT
from mdp_engine.model.model import Model
from mdp_engine.render.blocks import Block, Table, View
from mdp_engine.render.markup import as_html
from mdp_engine.render.numbers import as_given, counted
from mdp_engine.render.report.excerpt import Excerpt
from mdp_engine.render.tables import MOST_ROWS, grid_layout
from mdp_engine.support.errors import listing
from mdp_engine.support.files import encodable

_LONGEST_FACT = 80


def filled(
    model: Model,
    params: Mapping[str, Any],
    excerpt: Excerpt,
    solution: Iterable[Block],
    view: View,
    parts: Mapping[str, Any],
) -> str:
    template, style, script = (
        files(__package__).joinpath(f"report.{ending}").read_text("utf-8") for ending in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        parts,
        name=encodable(model.name),
        facts=_facts(model, params),
        notes=_notes(model, excerpt),
        is_sample=not grid_layout(model, view) and model.state_count > MOST_ROWS,
        layout=excerpt.layout,
        places={state: place for place, state in enumerate(excerpt.shown.tolist())},
        teleport=TELEPORT,
        solution=["".join(as_html(block, view)) for block in solution if isinstance(block, Table)],
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _facts(model: Model, params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "states", f"{model.state_count:,} ({int(model.terminal.sum()):,} terminal)"
    yield "actions", listing(model.actions, 6)
    yield "discount", as_given(model.discount, 10)
    yield "goal", str(model.goal)
    if model.goal.horizon is not None:
        yield "horizon", counted(model.goal.horizon, "step")
    for name, value in params.items():
        yield name, text if len(text := show(value)) <= _LONGEST_FACT else f"{text[:_LONGEST_FACT]}…"


def _notes(model: Model, excerpt: Excerpt) -> Iterator[str]:
    if model.goal.is_average:
        yield "These values are totals over so many steps. In the long run, a sweep adds the gain to each."
    shown, explained = len(excerpt.shown), len(excerpt.explained)
    if explained < model.state_count:
        held = f"the arithmetic of {explained:,} of them" if explained < shown else "their arithmetic"
        yield f"Here are {shown:,} of {model.state_count:,} states, and {held}. For others, use --state."
    if excerpt.sweeps and len(excerpt.sweeps) < excerpt.sweeps[-1]:
        kept = f"{len(excerpt.sweeps)} of {excerpt.sweeps[-1]:,} sweeps"
        yield f"The slider stops at {kept}. To see more of the early ones, use --sweeps K."
