"""What the words around a matrix say of it: in its corner, in the title above it, or as its sheet's name."""

import re
from collections.abc import Sequence

from mdp_engine.readers.text.grids import Grid
from mdp_engine.support.errors import refusal

_ONLY_ACTION = "go"
_PAYMENT = re.compile(
    r"(?i)(?:(?:immediate|expected|step|state|terminal|transition|the)[ _])?"
    r"(?:(?P<cost>costs?|(?-i:C)(?=\())|rewards?|payoffs?|profits?|revenues?|r(?=$|[ _(\[:]))(?![^\W_])"
    r"|.{,40}[ _(-](?:(?P<costs>costs?)|rewards?)\)?:?$"
)
_AROUND_A_NAME = re.compile(
    r"(?ix) (?: (?: transitions? | probabilit(?:y|ies) | matrix | table | rewards? | costs? | payoffs?"
    r"| for | under | of | action"
    r"| [ptr](?=[\ _(\[:]|$) | a(?=\ ?=) | s'?(?=\ ?[,|)]) ) (?![^\W_]) [\W_]* )*+"
    r"(?P<name>.*?) (?: [\ _(-]+ (?:rewards?|costs?|matrix|transitions?|probabilities) )? [\ :'\")\]]*"
)
_SAYS_NOTHING = re.compile(
    r"(?i)(?:from|s|state|current)\b.{,12}[\\/|>-].*|(?:sheet|tabelle|feuil|hoja) ?\d*"
)
_TRANSPOSED = re.compile(r"(?i)(?:to|next\w*|s') ?[\\/|] ?(?:from|s|state|current)\b")


def action_named(words: str) -> str:
    """`work`, from `Action: work`, `P(work)` or `Rewards for work`."""
    match = _AROUND_A_NAME.fullmatch(words[:200])
    name = match["name"] if match else words
    return name + ")" * (name.count("(") - name.count(")"))


def payment_in(grid: Grid) -> str:
    """`reward` or `cost` if the words nearest to the matrix say that it holds those. Otherwise empty."""
    for words in filter(None, (_corner(grid), grid.title, grid.sheet)):
        if match := _PAYMENT.match(words):
            return "cost" if match["cost"] or match["costs"] else "reward"
        if words == _corner(grid):
            break
    return ""


def actions_of(grids: Sequence[Grid], are_payments: bool = False) -> list[str]:
    """The action of each matrix: by their corners or, unless those tell them apart, their sheets or titles.

    A lone matrix of rewards that names no action is that of all, which is an empty name.
    """
    for grid in (grid for grid in grids if _TRANSPOSED.match(grid.corner)):
        fix = "transpose it, so that each row is a state and each column a next state"
        raise refusal("the rows of this matrix are the next states", fix, grid.top.origin.position)
    sheets = ["" if _SAYS_NOTHING.fullmatch(grid.sheet) else grid.sheet for grid in grids]
    titles = [grid.title for grid in grids]
    for words in (list(map(_corner, grids)), *((sheets, titles) if len(grids) > 1 else (titles, sheets))):
        if "" not in (names := list(map(action_named, words))) and len(set(names)) == len(names):
            return names
    if len(grids) > 1:
        cause = "nothing tells the action of this matrix from that of another"
        fix = "write each action's name in the corner of its matrix, above it, or as the name of its sheet"
        raise refusal(cause, fix, grids[-1].top.origin.position)
    return ["" if are_payments else _ONLY_ACTION] * len(grids)


def _corner(grid: Grid) -> str:
    corner = grid.corner
    is_a_heading = len(grid.keys) > 1 or grid.headings.role(corner) in ("state", "next_state", "probability")
    return "" if is_a_heading or _SAYS_NOTHING.fullmatch(corner) else corner
