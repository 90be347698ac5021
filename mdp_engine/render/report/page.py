"""Fills in the report's template. Its style and script go inside it, so that it needs nothing else."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from mdp_engine.model.layout import TELEPORT
from mdp_engine.render.blocks import Block, View
from mdp_engine.render.markup import as_html
from mdp_engine.render.report.excerpt import Excerpt


def filled(
    excerpt: Excerpt, solution: Iterable[Block], view: View, picture: bytes, parts: Mapping[str, Any]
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
        layout=excerpt.layout,
        places={state: place for place, state in enumerate(excerpt.shown.tolist())},
        teleport=TELEPORT,
        solution=["".join(as_html(block, view)) for block in solution],
        picture=b64encode(picture).decode(),
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
