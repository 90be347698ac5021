"""Some states' Bellman backups at a result's own values: why each is worth what it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.model.tensors import END
from mdp_engine.render.blocks import Block, Heading, Verbatim, View
from mdp_engine.render.numbers import trimmed
from mdp_engine.render.traces import SolveNarrator, value_name
from mdp_engine.solvers import Answer, Event, Tracer, Update
from mdp_engine.support.arrays import Flags, Numbers

_OF_A_SWEEP = ("event", "sweep", "state", "old")


@dataclass(frozen=True, eq=False)
class Backups:
    model: Model
    states: Flags
    answer: Answer
    ahead: Numbers
    """The values that follow a step, as the solvers hold them."""
    given: Policy | None

    def _updates(self) -> list[Update]:
        events: list[Event] = []
        tracer = Tracer(self.model, events.append, self.states, self.given)
        values, backed_up = self.ahead.copy(), self.answer.policy.expected(self.answer.q)
        for state in self.states.nonzero()[0].tolist():
            tracer.update(self.model.goal.horizon or 0, state, values, values[state], backed_up[state])
        return [event for event in events if isinstance(event, Update)]

    def blocks(self, view: View) -> Iterator[Block]:
        narrator, names = SolveNarrator(self.model, self.states, every_action=True), self.model.states
        for update in self._updates():
            lines = list(narrator.update_lines(update, view.digits))
            read = {term.successor: term.value for action in update.actions for term in action.terms}
            read.pop(END, None)
            if read:
                where = (f"{value_name(names[at])} = {trimmed(read[at], view.digits)}" for at in sorted(read))
                when = "" if self.model.goal.horizon is None else ", with a step fewer left,"
                lines.append(f"  where{when} {', '.join(where)}")
            yield from (Heading(f"One backup of {names[update.state]}"), Verbatim("\n".join(lines)))

    def fields(self) -> dict[str, Any]:
        narrator = SolveNarrator(self.model, self.states, every_action=True)
        return {
            self.model.states[update.state]: {
                key: value for key, value in narrator.fields(update).items() if key not in _OF_A_SWEEP
            }
            for update in self._updates()
        }
