"""The result of `mark`: a verdict on each answer, and for a wrong one its first error and its slips."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.api.results.backups import backup_block
from mdp_engine.api.results.marks import Mark
from mdp_engine.api.results.result import Result
from mdp_engine.model.model import Model
from mdp_engine.render.blocks import Block, Cells, Heading, Table, View
from mdp_engine.render.numbers import counted, digits_apart, trimmed
from mdp_engine.render.traces import value_of
from mdp_engine.solvers import Update
from mdp_engine.support.arrays import Number
from mdp_engine.support.errors import listing

_MOST_IN_DETAIL = 20
"""Past so many wrong answers, their details would bury the table."""
_MOST_STATES_LISTED = 5
_VERDICTS = {True: "right", False: "wrong", None: "unreadable"}
_UNTRIED = ("This world is too large to try slips on.", "This world is too large to try pairs of slips on.")


class FirstError(NamedTuple):
    """What is wrong in an answer's first wrong state."""

    state: int
    action: str
    """That of a wrong action value, or the wrong action itself."""
    typed: str
    """The wrong number, if it is one."""
    right: Number | list[str] | None
    """The right number, or the best actions. None for a state that was left out."""
    number: float = 0
    """What was typed, as a number."""
    arithmetic: Update | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Gradebook(Result):
    """`answers` has a `Mark` for each, in the order given."""

    model: Model
    answers: Sequence[Mark]
    first_errors: Sequence[FirstError | None]
    meanings: Mapping[str, str]
    """Of each slip."""
    depth: int
    """How many slips were tried at once."""
    shows_q: bool = False

    @property
    def summary(self) -> str:
        counts = Counter(mark.correct for mark in self.answers)
        tally = ", ".join(f"{counts[own]:,} {word}" for own, word in _VERDICTS.items() if counts[own])
        untried = f" {_UNTRIED[self.depth]}" if self.depth < len(_UNTRIED) and counts[False] else ""
        return f"{self.model.name}: {counted(len(self.answers), 'answer')}, {tally}.{untried}"

    def streamed_fields(self) -> dict[str, Any]:
        return {"answers": [mark.fields() for mark in self.answers], "slips": dict(self._tally())}

    def _tally(self) -> list[tuple[str, int]]:
        return Counter(slip for mark in self.answers for slip in mark.explanations).most_common()

    def _scores(self) -> Cells:
        scores = [mark.score for mark in self.answers]
        return np.ma.MaskedArray([score or 0.0 for score in scores], [score is None for score in scores])

    def csv_table(self) -> Table:
        marks = self.answers
        columns: dict[str, Cells] = {
            "file": [mark.file for mark in marks],
            "verdict": [_VERDICTS[mark.correct] for mark in marks],
            "score": self._scores(),
        }
        for name in ("parts", "wrong_states", "explanations"):
            columns[name] = ["; ".join(getattr(mark, name)) for mark in marks]
        return Table.of(columns | {"problem": [mark.problem for mark in marks]})

    def blocks(self, view: View) -> Iterator[Block]:
        marks = self.answers
        faulty = [pair for pair in zip(marks, self.first_errors, strict=True) if not pair[0].correct]
        is_detailed = view.everything or len(faulty) <= _MOST_IN_DETAIL
        for mark, error in faulty if is_detailed else ():
            yield Heading(mark.file)
            yield from self._feedback(mark, error, view) if error else [f"Unreadable: {mark.problem}."]
        columns: dict[str, Cells] = {
            "file": [mark.file for mark in marks],
            "read as": [", ".join(mark.parts) for mark in marks],
            "verdict": [_VERDICTS[mark.correct] for mark in marks],
            "score": ["" if mark.score is None else f"{int(100 * mark.score + 1e-9)}%" for mark in marks],
            "wrong in": [listing(mark.wrong_states, _MOST_STATES_LISTED) for mark in marks],
            "slip": [" or ".join(mark.explanations) for mark in marks],
        }
        yield Table.of({heading: own for heading, own in columns.items() if any(own)})
        if len(marks) > 1 and (tally := self._tally()):
            slips, counts = zip(*tally, strict=True)
            meanings = list(map(self._meaning, slips))
            yield Table(["slip", "answers", "meaning"], [slips, np.array(counts), meanings])
        if not is_detailed:
            yield "For what went wrong in each answer, add --all."
        yield self.summary

    def _meaning(self, explanation: str) -> str:
        return ", and ".join(self.meanings[slip] for slip in explanation.split("+"))

    def _feedback(self, mark: Mark, error: FirstError, view: View) -> Iterator[Block]:
        model, digits = self.model, view.digits
        name, right = model.states[error.state], error.right
        if right is None:
            sentence = f"The answer leaves out {listing(mark.missing_states)}."
        elif isinstance(right, list):
            sentence = f"In {name} the best action is {' or '.join(right)}, not {error.action}."
        else:
            digits = digits_apart([float(right), error.number], digits)
            subject = f"Q({name}, {error.action})" if error.action else "".join(value_of(name))
            sentence = f"{subject} is {trimmed(right, digits)}, not {error.typed}."
        yield sentence
        if error.arithmetic:
            yield backup_block(model, error.arithmetic, digits, self.shows_q or bool(error.action))
        stopped = f" (after {counted(mark.stopped_after, 'sweep')})" if mark.stopped_after else ""
        if meanings := " or if ".join(map(self._meaning, mark.explanations)):
            yield f"The whole answer follows if {meanings}{stopped}."
