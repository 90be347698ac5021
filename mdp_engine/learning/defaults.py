"""What a run uses where the user has not said."""

from fractions import Fraction

import numpy as np

from mdp_engine.learning.learner import FALLING_EPSILON, Learner, alpha_for_weights
from mdp_engine.learning.setup import Features
from mdp_engine.model.model import Model
from mdp_engine.solvers import Problem

PLANNING = 10
EPSILON_OF_A_REPLAY = "0.1"
LONGEST_EPISODE = 10_000_000
_STEPS_A_ROW = 15_000
_FEWEST_STEPS, _MOST_STEPS = 1_000_000, 20_000_000
_LONGEST_TRACE = 100
_WITHIN_REACH = 10
"""Steps. The chance that random actions lead any further from the start dwindles with each."""
_CHEAP_BACKUP = 20
"""Next states of a row."""


def steps(model: Model, learner: Learner, runs: int) -> int:
    """Of each run: together they take about as long as one would. So do wide backups, which need fewer."""
    cost = runs * max(model.transition_count // (model.row_count * _CHEAP_BACKUP) if learner.plan else 1, 1)
    return max(min(max(_STEPS_A_ROW * model.row_count, _FEWEST_STEPS), _MOST_STEPS) // cost, 10_000)


def needs_exploring_starts(model: Model) -> bool:
    """Whether part of the world lies so far from the start that a learner might never find it."""
    reached = Problem.of(model).graph.breadth_first(model.initial_distribution().states, model.state_count)
    return reached.depth > _WITHIN_REACH


def episode_length(model: Model) -> int:
    """Long enough to cross the world. Where episodes never end, restarts are what spreads the visits."""
    crossing = max(1000, 10 * model.state_count) if model.may_end.any() else max(100, model.state_count)
    return min(crossing, LONGEST_EPISODE)


def has_choices(model: Model) -> bool:
    return bool(np.diff(model.row_start).max() > 1)


def alpha(
    model: Model, learner: Learner, chooses: bool, features: Features | None, decay: Fraction | None
) -> str:
    """Traces add up to `1 / (1 - discount * lambda)`, so with them the first steps are that much smaller."""
    rate = alpha_for_weights(features.values) if features else learner.alpha(model, chooses)
    if not decay:
        return rate
    scale, _, rest = rate.partition("/(")
    length = 1 / max(1 - float(model.discount * decay), 1 / _LONGEST_TRACE)
    return f"{scale}/({round((int(rest.removesuffix('+n)')) + 1) * length) - 1}+n)"


def epsilon(
    model: Model, learner: Learner, is_one_step: bool, from_zeros: bool, exploring_starts: bool
) -> str:
    """Of a learner that picks its own actions. Exploring starts do most of the exploring, or all of it."""
    rate = learner.one_step_epsilon(model, from_zeros) if is_one_step else FALLING_EPSILON
    if exploring_starts and rate == FALLING_EPSILON:
        return "0" if learner.takes_whole_episodes else "0.1*(1-t)**2"
    return rate
