"""What a learner is: an update rule, what that rule can do, and the rates that it uses unless told.

Rates are given as a user would type them.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, get_args

import numpy as np

from mdp_engine.learning import learners
from mdp_engine.learning.agent import Agent, Transition, UpdateRule
from mdp_engine.learning.setup import Setup
from mdp_engine.model.model import Model
from mdp_engine.model.stages import outcomes_to_play
from mdp_engine.support.arrays import Indices, Numbers
from mdp_engine.support.errors import refusal, suggestion

FALLING_EPSILON = "0.5*(1-t)**4"
"""On policy, values reach the optimal ones only as exploration dies away."""
_SLOWEST_DECAY = 10_000
_MANY_ACTIONS = 10


class Harmonic(NamedTuple):
    """The step size `scale / (first - 1 + n)`, which begins at `scale / first`."""

    scale: float
    first: int

    def calmed(self, least: int) -> "Harmonic":
        """The same first step, but smaller later ones: a tenth of the scale, or else the `least`."""
        scale = min(self.scale, max(round(self.scale / 10), least))
        return Harmonic(scale, round(self.first * scale / self.scale))

    def __str__(self) -> str:
        scale = np.format_float_positional(self.scale, trim="-")
        return f"{scale}/({self.first - 1}+n)" if self.first > 1 else f"{scale}/n"


def harmonic_alpha(model: Model, targets_drift: bool) -> Harmonic:
    """Errors shrink as `n ** -(scale * (1 - discount))`, but noise grows with the scale.

    On policy, targets drift for as long as epsilon falls, and the scale must be larger to follow them.
    """
    scale = 20 if model.discount == 1 else min(max(40, round(1 / (1 - model.discount))), _SLOWEST_DECAY)
    scale = max(5 * scale, 200) if targets_drift else scale
    # Maximisation bias grows with the number of actions, so with many the first steps are small.
    widest = int(np.diff(model.row_start).max())
    return Harmonic(scale, scale * (widest if widest > _MANY_ACTIONS else 1))


def alpha_for_weights(features: Numbers) -> Harmonic:
    """At first an update moves a Q at most about a tenth of the way to its target."""
    size = max(float((features.astype(float) ** 2).sum(axis=1).max()), 1)
    return Harmonic(float(f"{_SLOWEST_DECAY / 10 / size:.2g}"), _SLOWEST_DECAY)


@dataclass(frozen=True)
class Learner:
    update: UpdateRule
    options: Collection[str]
    """Those that it takes, of the options that suit only some methods."""
    learns_v: bool = False
    """Whether it keeps state values of its own, which it can only in a table."""
    learns_q: bool = True
    """Whether it learns action values even where it does not pick its own actions."""
    further_tables: int = 0
    """How many more copies of Q it keeps among its estimates."""
    is_off_policy: bool = False
    """Whether it estimates the optimal values, whatever policy it follows."""
    is_random: bool = False
    """Whether it draws from `Agent.stream`, and so needs a seed even for a replay."""
    reads_next_action: bool = False
    takes_whole_episodes: bool = False
    """Whether its returns run to the episode's end."""
    own: Callable[[Setup], Any] = lambda setup: 0
    """Makes `Agent.own`."""
    details: Callable[[Agent, int, Transition, int], dict[str, Any]] = lambda agent, entry, step, time: {}
    """The fields that it adds to the `LearningUpdate` of an entry."""
    plan: Callable[[Agent, Model], Indices] | None = None
    """After the run, solves the model that it has learned, into its estimates. Returns the best rows."""
    alpha: Callable[[Model, bool], Harmonic] = lambda model, chooses: harmonic_alpha(model, False)
    """For a table, given whether it picks its own actions."""
    one_step_epsilon: Callable[[Model, bool], str] = lambda model, from_zeros: FALLING_EPSILON
    """For a lookahead of 1, given whether a table of values starts at 0. Any longer one is on policy."""


def has_chance(model: Model) -> bool:
    return len(outcomes_to_play(model).successor) > model.row_count


def steady_epsilon(model: Model, from_zeros: bool) -> str:
    """Off policy, a learner finds the optimal values while it goes on exploring."""
    return "0.3"


@cache
def learner_named(name: str) -> Learner:
    if name not in (known := get_args(learners.LearnerName)):
        raise refusal(f"there is no method '{name}'", suggestion(str(name), known))
    learner: Learner = import_module(f"{learners.__name__}.{name.replace('-', '_')}").LEARNER
    return learner
