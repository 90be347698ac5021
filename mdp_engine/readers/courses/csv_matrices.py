"""Transitions with a column for each next state: in one table, or in a block or a sheet for each action."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from mdp_engine.readers.courses.csv_table import find_sheet
from mdp_engine.readers.courses.long_form import LongForm
from mdp_engine.readers.courses.matrix_titles import actions_of, payment_in
from mdp_engine.readers.text.cells import could_matter, unknown_column
from mdp_engine.readers.text.columns import Column
from mdp_engine.readers.text.grids import BLANKS, KEYS, Grid, Row, grids_in, is_amount
from mdp_engine.readers.text.headings import IGNORE, ChosenRoles
from mdp_engine.readers.text.located import Source
from mdp_engine.readers.text.rewritten import Origin, Rearranged, csv_text
from mdp_engine.support.errors import WorldError, raise_faults, refusal
from mdp_engine.support.spreadsheets import plain_name

_HEAD_LINES = 120
"""Enough to get past titles, and a small table of rewards, to a matrix."""
_MOST_REMARKS = 200
_BEFORE_A_STATE = re.compile(
    r"(?i)(?:p|pr|prob|probability|to|next|next[ _]state|state|->|\u2192)[ _:=(]+|X(?=\d)"
)
_NOTHING = re.compile(r"0*[.,]?0*(?:[eE][-+]?0+)? ?%?")
_CHANCE = re.compile(r"0*[.,]\d+|0+|1(?:[.,]0*)?|.*[%/eE].*")


class _Outcome(NamedTuple):
    state: str
    action: str
    next_state: str
    probability: str
    row: Row
    carried: dict[str, int]
    """The places of its row's other columns, such as the reward's, by their headings."""


def holds_matrix(source: Source, chosen: ChosenRoles) -> bool:
    """Whether a block near the top has states both down its side and along its header."""
    head = Source(source.file, "\n".join(source.text.split("\n", _HEAD_LINES)[:_HEAD_LINES]))
    with suppress(WorldError):  # It is no CSV.
        return any(map(is_matrix, grids_in(head, chosen)[0]))
    return False


def is_matrix(grid: Grid) -> bool:
    if "state" not in grid.keys or "next_state" in grid.keys:
        return False
    states = {_alike(row.cell(grid.keys["state"])) for row in grid.rows} - {""}
    named = [at for at, name in _across(grid).items() if _alike(name) in states]
    cells = [row.cell(at) for row in grid.rows[:_HEAD_LINES] for at in named[:_HEAD_LINES]]
    amounts = sum(cell in BLANKS or is_amount(cell) for cell in cells)
    return 2 * len(named) >= min(len(states), len(_across(grid))) and 2 * amounts > len(cells)


def matrices_long_form(source: Source, chosen: ChosenRoles) -> LongForm | None:
    """None for a plain table of transitions, or any other text."""
    sheets = source.sheets if isinstance(source, Rearranged) else {"": source}
    plain = {name: own for name, own in sheets.items() if not holds_matrix(own, chosen)}
    if len(sheets) == len(plain) <= 1:
        return None
    tables = {name: own for name, own in plain.items() if _is_plain_table(own, chosen)}
    table = tables if len(tables) == 1 else {}
    found = [grids_in(own, chosen, name) for name, own in sheets.items() if name not in table]
    grids, remarks = ([*chain.from_iterable(part)] for part in zip(*found, strict=True))
    chosen.seen.update(heading for grid in grids for heading in grid.header)
    rewards = [grid for grid in grids if _holds_rewards(grid)]
    moving = [grid for grid in grids if grid not in rewards and (is_matrix(grid) or _is_long(grid))]
    if table and moving:
        cause = f"the sheet '{next(iter(table))}' has transitions, and so has this one"
        raise refusal(cause, "join them, or hide one", moving[0].top.origin.position)
    if not (table or moving):
        return None
    states = {row.cell(grid.keys["state"]) for grid in moving for row in grid.rows}
    states.update(
        *(
            find_sheet(own, chosen).read()[0]["state"].texts
            for own in table.values()
            if len(grids) > len(rewards)
        )
    )  # type: ignore[union-attr]
    for grid in (grid for grid in grids if grid not in rewards and grid not in moving):
        if not grid.sheet or not states.isdisjoint([*grid.labels, *filter(None, grid.header)]):
            fix = "write 'reward' or 'cost' in its corner if it holds those, and otherwise remove or hide it"
            cause = "this block is no matrix of transitions, and could change the answer"
            raise refusal(cause, fix, grid.top.origin.position)
        remarks += [grid.top, *grid.rows]
    comments = [(f"# {row.text}", row.origin) for row in remarks[:_MOST_REMARKS]]
    body = _as_it_stands(*table.values()) if table else _rewritten(moving)
    lines, origins = zip(*comments, *body, strict=True)
    return LongForm(Rearranged(source.file, "\n".join(lines), origins=origins), rewards)


def _is_plain_table(source: Source, chosen: ChosenRoles) -> bool:
    return bool((sheet := find_sheet(source, chosen)) and {*KEYS, "probability"} <= set(sheet.roles))


def _is_long(grid: Grid) -> bool:
    return {"state", "next_state"} <= grid.keys.keys() and "probability" in map(
        grid.headings.role, grid.header
    )


def _holds_rewards(grid: Grid) -> bool:
    roles = set(map(grid.headings.role, grid.header[grid.first + 1 :]))
    if _is_long(grid) or (is_matrix(grid) and roles & {"reward", "cost"}):
        return False
    return bool(
        payment_in(grid)
        or (
            roles & {"reward", "cost"}
            and len(grid.keys) + 1 >= len(roles - {IGNORE})
            and grid.headings.role(grid.corner) in (*KEYS, "")
        )
    )


def _as_it_stands(source: Source) -> list[tuple[str, Origin]]:
    return [(text, Origin(source, line)) for line, text in enumerate(source.lines, 1)]


def _rewritten(grids: Sequence[Grid]) -> list[tuple[str, Origin]]:
    """With an outcome a line, and the states in the order of their rows."""
    unnamed = [grid for grid in grids if "action" not in grid.keys]
    actions = dict(zip(unnamed, actions_of(unnamed), strict=True))
    by_state: dict[str, list[_Outcome]] = {}
    owner: dict[tuple[str, str], object] = {}
    for grid in grids:
        for state, action, outcomes in _outcomes(grid, actions.get(grid, "")):
            where = grid if _is_long(grid) else outcomes
            if owner.setdefault((state, action), where) is not where and outcomes:
                cause = f"state '{state}' has the action '{action}' twice"
                raise refusal(
                    cause, "keep one, or hide a sheet that is not meant", outcomes[0].row.origin.position
                )
            by_state.setdefault(state, []).extend(outcomes)
    outcomes = list(chain.from_iterable(by_state.values()))
    carried = list({heading: None for outcome in outcomes for heading in outcome.carried})
    rows = [
        [*own[:4], *(own.row.cell(own.carried[name]) if name in own.carried else "" for name in carried)]
        for own in outcomes
    ]
    reached, top = {own.next_state for own in outcomes}, grids[0].top.origin
    terminal = [[state] for state, own in by_state.items() if not own and state in reached]
    separator = grids[0].separator if grids[0].separator in ",;" else "\t"
    lines = csv_text([[*KEYS, "probability", *carried], *rows, *terminal], separator).split("\n")
    origins = [top, *(own.row.origin for own in outcomes), *[top] * len(terminal)]
    return list(zip(lines, origins, strict=False))


def _outcomes(grid: Grid, action: str) -> Iterator[tuple[str, str, list[_Outcome]]]:
    """Row by row. One of zeros is an action that its state lacks. A blank name repeats the one above."""
    names = dict.fromkeys(KEYS, "") | {"action": action}
    across = {} if _is_long(grid) else _next_states(grid)
    others = {at: heading for at, heading in enumerate(grid.header) if at >= grid.first and at not in across}
    others = {at: heading for at, heading in others.items() if at not in grid.keys.values()}
    chance = next((at for at, heading in others.items() if grid.headings.role(heading) == "probability"), -1)
    carried = {
        heading if not grid.headings.role(heading) else grid.headings.role(heading): at
        for at, heading in others.items()
        if at != chance and grid.headings.role(heading) != IGNORE
    }
    for row in grid.checked_rows():
        names |= {
            role: row.cell(at) for role, at in grid.keys.items() if row.cell(at) or role == "next_state"
        }
        cells = [(name, row.cell(at)) for at, name in across.items()] or [
            (names["next_state"], row.cell(chance))
        ]
        possible = [cell for cell in cells if not _is_nothing(cell[1])]
        if not possible and not all(
            _is_nothing(row.cell(carried[own])) for own in ("reward", "cost") if own in carried
        ):
            possible = [(names["state"], "0")]  # It pays, so the reader must say that it leads nowhere.
        state, taken = names["state"], names["action"]
        yield state, taken, [_Outcome(state, taken, *cell, row, carried) for cell in possible]


def _across(grid: Grid) -> dict[int, str]:
    """The headings that may name states, by place, without a prefix such as `to ` that the labels lack."""
    keys, chosen = grid.keys.values(), grid.headings.chosen
    across = {at: own for at, own in enumerate(grid.header) if at > grid.first and at not in keys}
    across = {at: own for at, own in across.items() if own and not chosen.role(own)}
    if not {row.cell(grid.keys["state"]) for row in grid.rows}.isdisjoint(across.values()):
        return across
    prefixes = {at: _BEFORE_A_STATE.match(own) for at, own in across.items()}
    return across | {
        at: across[at][own.end() :].removesuffix(")" * own[0].count("("))
        for at, own in prefixes.items()
        if own
    }


def _next_states(grid: Grid) -> dict[int, str]:
    """A heading that no row has is a terminal state, unless it has a role or holds no chances."""
    states, found = {_alike(row.cell(grid.keys["state"])) for row in grid.rows}, {}
    for at, name in _across(grid).items():
        cells, role = grid.column(at), grid.headings.role(name)
        if name in found.values():
            cause = f"the column '{name}' stands twice in this header"
            raise refusal(cause, "put matrices one below another", grid.top.origin.position)
        are_chances = _alike(name) in states or all(
            cell in BLANKS or _CHANCE.fullmatch(cell) for cell in cells
        )
        # Only by its chances can a state that is called `done` be told from a column of truth values.
        is_flag = (
            role == "done"
            and not any(re.search(r"[1-9]", cell[1:]) for cell in cells)
            and _are_full(grid, at)
        )
        if _alike(name) in states or (
            are_chances and role not in ("reward", "cost", "discount", IGNORE) and not is_flag
        ):
            found[at] = name
        elif not role and could_matter(column := Column(name, cells, lambda _: None), False, bool):
            raise_faults([unknown_column(column, ("reward", "cost"), grid.top.origin.position)])
    return found


def _are_full(grid: Grid, flag: int) -> bool:
    """Whether every row that is flagged in this column has chances in others too."""
    others = [
        at
        for at, name in _across(grid).items()
        if at != flag and grid.headings.role(name) not in ("reward", "cost", "discount", IGNORE)
    ]
    return all(
        _is_nothing(row.cell(flag)) or not all(_is_nothing(row.cell(at)) for at in others)
        for row in grid.rows
    )


def _is_nothing(cell: str) -> bool:
    return cell in BLANKS or bool(_NOTHING.fullmatch(cell))


def _alike(name: str) -> str:
    return plain_name(name).casefold()
