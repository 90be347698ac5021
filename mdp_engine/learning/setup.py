"""All that is settled before a learner's first step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from mdp_engine.learning.loop import Environment, Recorded, RunLength
from mdp_engine.learning.schedules import Schedule
from mdp_engine.model.model import Model, Start
from mdp_engine.model.policy import Policy
from mdp_engine.model.sampling import dynamics_of
from mdp_engine.model.stages import outcomes_to_play
from mdp_engine.solvers import Problem
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers
from mdp_engine.support.errors import refusal

Importance: TypeAlias = Literal["ordinary", "weighted"]


@dataclass(frozen=True, eq=False)
class Features:
    names: Sequence[str]
    values: Numbers
    """(rows, features)"""
    weights: Numbers
    """Where they start."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    model: Model
    method: str
    experience: Environment | Recorded
    start: int | None
    """The state in which episodes are meant to begin, unless the world says."""
    exploring_starts: bool
    length: RunLength
    rates: Mapping[str, str]
    """Alpha and epsilon as they would be typed, where it has any use for them."""
    alpha: Schedule
    epsilon: Schedule
    lookahead: int
    trace_decay: Number | None
    """Lambda."""
    planning: int
    every_visit: bool
    policy: Policy | None
    """The one that is followed."""
    target_policy: Policy | None
    importance: Importance | None
    ties: str | None
    """As it was typed."""
    tie_row: Indices | None
    """Each state's row that wins a tie; None where chance decides."""
    features: Features | None
    initial_values: Numbers | None
    seed: int

    @property
    def chooses(self) -> bool:
        """Whether it acts by its own action values: not in a replay, nor under a given policy."""
        return isinstance(self.experience, Environment) and self.policy is None

    @property
    def longest_episode(self) -> int:
        if isinstance(self.experience, Environment):
            return min(self.experience.episode_length, self.length.steps)
        return int(np.diff(np.flatnonzero(self.experience.last), prepend=-1).max())

    @cached_property
    def idle(self) -> Flags:
        """At discount 1, the rows that pay nothing and surely stay put. Exploration leaves them at 0.

        Such a row's target is its own state's value, so it would keep the luckiest estimate for ever.
        """
        if (model := self.model).discount != 1:
            return np.zeros(model.row_count, bool)
        return model.flags(Problem.of(model).idle) & ~model.may_end

    @cached_property
    def explorable(self) -> Flags:
        """The rows among which a random action is drawn."""
        only_idle = np.logical_and.reduceat(self.idle, self.model.row_start[:-1])
        explorable: Flags = ~self.idle | only_idle[self.model.state_of_row]
        return explorable

    def chances_of(self, policy: Policy) -> Numbers:
        """For every row of the model."""
        one = np.ones(1, self.model.reward.dtype) * (self.model.discount * 0 + 1)
        chances = np.zeros(self.model.row_count, one.dtype)
        chances[policy.rows] = one * policy.chances.astype(one.dtype)
        return chances


def playable_start(model: Model, start: int | None) -> Start:
    """No episode starts in a terminal state: one that is over before its first step teaches nothing."""
    states, chances = model.initial_distribution(start)
    if not (playable := ~model.terminal[states]).any():
        cause = "episodes start in a terminal state, so there is nothing to learn"
        raise refusal(cause, "choose another start")
    return (
        Start(states, chances)
        if playable.all()
        else Start(states[playable], chances[playable] / chances[playable].sum())
    )


def environment_of(
    model: Model, start: int | None, episode_length: int, exploring_starts: bool
) -> Environment:
    starts = playable_start(model, start)
    dynamics = dynamics_of(model, int(starts.states[0]), outcomes := outcomes_to_play(model))
    if exploring_starts:
        starts = Start.evenly(np.flatnonzero(~model.terminal), exact=False)
    dynamics = dynamics._replace(
        start_state=starts.states.astype(np.int32),
        start_cumulative=np.cumsum(starts.probability.astype(float)),
    )
    return Environment(
        dynamics, episode_length, np.zeros((0, 3)), np.zeros(0, int), np.zeros((outcomes.stages, 0), int)
    )
