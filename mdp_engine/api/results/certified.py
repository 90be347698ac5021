"""What the results of `solve` and `evaluate` share: values and a policy, with a proven bound."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from mdp_engine import solvers
from mdp_engine.api.results.result import Result
from mdp_engine.api.results.totals import reward_answers
from mdp_engine.model.model import Model, Start
from mdp_engine.model.policy import Policy
from mdp_engine.render.numbers import counted
from mdp_engine.solvers import Answer, Request, Step
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers
from mdp_engine.support.errors import listing, refusal
from mdp_engine.support.limits import USUAL_LIMITS, Limits


@dataclass(frozen=True, eq=False, repr=False)
class Certified(Result):
    """Arrays are in state order."""

    model: Model
    request: Request
    answer: Answer
    shows_q: bool = False
    given: Policy | None = None
    """The policy that was evaluated, if any."""
    explained: Flags | None = None
    """The states whose backups are shown."""
    _limits_rewards: ClassVar[bool] = False
    """Whether there are budgets, which make every reward matter, and need a start."""

    def __post_init__(self) -> None:
        # The run is over, and what listened to it cannot be pickled.
        if self.request.tracer or self.request.progress:
            object.__setattr__(self, "request", replace(self.request, tracer=None, progress=None))

    @cached_property
    def values(self) -> Numbers:
        """NaN where undetermined. Under `average`, the gains."""
        return self.model.goal.signed(self.answer.values)

    @property
    def gain(self) -> Numbers | None:
        return None if self.answer.bias is None else self.values

    @property
    def bias(self) -> Numbers | None:
        return None if self.answer.bias is None else self.model.goal.signed(self.answer.bias)

    @cached_property
    def policy(self) -> Indices:
        """Each state's action, or its likeliest, as an index into `model.actions`; -1 in a terminal state."""
        return self.model.action_of_row[self.answer.policy.likeliest].astype(int)

    @property
    def start_value(self) -> Number | None:
        """The mean value of the world's start, where it has one."""
        return self._in_all(self._start.mean(self.values)) if self._start else None

    def _in_all(self, own: Any) -> Any:
        """A count or a sum over this result's states. A distributed share adds those of the other ranks."""
        return own

    @property
    def _usual_limits(self) -> Limits:
        return USUAL_LIMITS

    @property
    def _start(self) -> Start | None:
        return self.model.initial_distribution() if self._limits_rewards else self.model.start

    @cached_property
    def totals(self) -> dict[str, Numbers]:
        """Where rewards have names, what the policy earns of each from every state."""
        model = self.model
        if not model.rewards or not (model.weights or self._limits_rewards):
            return {}
        is_alone = list((model.weights or {}).values()) == [1] and len(model.rewards.by_name) == 1
        if is_alone and self.converged and not self.request.temperature:
            return dict.fromkeys(model.rewards.by_name, self.values)
        answers = reward_answers(model, self.as_policy(self._usual_limits), self.request)
        return {name: model.goal.signed(answer.values) for name, answer in answers.items()}

    @property
    def start_totals(self) -> dict[str, Number]:
        start = self._start
        return (
            {name: self._in_all(start.mean(totals)) for name, totals in self.totals.items()} if start else {}
        )

    @property
    def error_bound(self) -> float:
        return self.answer.error_bound

    @property
    def converged(self) -> bool:
        return bool(self.answer.is_proven and not len(self.answer.undetermined))

    @property
    def sweeps(self) -> int:
        return len(self.answer.changes)

    @property
    def seed(self) -> int | None:
        """None unless the method uses chance."""
        return self.request.seed

    @property
    def strategy(self) -> tuple[Step, ...]:
        """What `auto` did: each `step`, with its `states` and `seconds`. Empty for any other method."""
        return self.answer.strategy if self.request.method.is_adaptive else ()

    @property
    def strategy_text(self) -> str:
        """A line for each step."""
        lines = (
            f"{step}: {counted(states, 'state')}, {seconds:.3f} s" for step, states, seconds in self.strategy
        )
        return "\n".join(lines) or f"{self.request.method.name}: one method throughout"

    @property
    def settled_after(self) -> int | None:
        """With a long horizon, the steps left from which on the values and the policy stay as they are."""
        return self.sweeps if 0 < self.sweeps < (self.model.goal.horizon or 0) else None

    @property
    def changes(self) -> Numbers:
        """The largest change of each sweep."""
        return np.array(self.answer.changes)

    @property
    def failure(self) -> str:
        """Why the run fell short, and the remedy. Empty if it converged, or stopped on request."""
        if self.answer.failure or not len(states := self.answer.undetermined):
            return self.answer.failure
        return (
            f"the total reward may have no limit from {listing(self.model.states.take(states[:20]))}: "
            "it swings for ever, or is a gamble between inf and -inf. "
            "Use a discount below 1, a horizon, or --criterion average"
        )

    @property
    def _is_infinite_everywhere(self) -> bool:
        if self.model.discount < 1 or self.model.must_arrive or (abs(self.answer.values) < np.inf).all():
            return False
        acting = self.answer.values[~self.model.terminal]
        return bool(len(acting) and (abs(acting) == np.inf).all())

    def warned(self) -> Self:
        """The result itself, once any failure has been logged."""
        if self.failure:
            logging.getLogger("mdp_engine").warning("Not converged: %s.", self.failure)
        elif self._is_infinite_everywhere:
            advice = "To tell policies apart, use --discount below 1, --horizon or --criterion average"
            logging.getLogger("mdp_engine").warning("note: every total is infinite. %s.", advice)
        return self

    def by_steps_left(self) -> Iterator[tuple[int, Self]]:
        """The result with 1, 2, ... steps left. They are worked out afresh, so keep only those you need.

        After `settled_after` steps, only the result for the whole horizon follows.
        """
        if self.model.goal.horizon is None:
            raise refusal("this solution has no horizon", "solve with horizon=K")
        for left, answer in solvers.numbered_stages(self.model, self.request, self.given):
            model = replace(self.model, goal=replace(self.model.goal, horizon=left))
            yield left, replace(self, model=model, answer=answer)

    def as_policy(self, limits: Limits | None) -> Policy:
        """With its decision rule for each number of steps left, or with no `limits` only the first step's."""
        if limits is None or not self.model.goal.horizon:
            return self.answer.policy
        rules = (stage.answer.policy for _, stage in self.by_steps_left())
        return Policy.by_steps_left(rules, limits, self.settled_after is not None, self.model.peers)

    @cached_property
    def q(self) -> Numbers:
        """The value of each row of the model, with these values to follow."""
        return self.model.goal.signed(self.answer.q)
