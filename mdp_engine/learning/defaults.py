"""What a learner uses where it is not told. The rates are given as a user would type them."""

import numpy as np

from mdp_engine.learning.learner import Features
from mdp_engine.learning.methods import Method
from mdp_engine.model.model import Model

LONGEST_EPISODE = 10_000_000
_STEPS_A_ROW = 5000
_FEWEST_STEPS, _MOST_STEPS = 1_000_000, 20_000_000
_PATIENCE_OF_WEIGHTS = 10_000


def default_steps(model: Model) -> int:
    return min(max(_STEPS_A_ROW * model.row_count, _FEWEST_STEPS), _MOST_STEPS)


def default_episode_length(model: Model) -> int:
    """Long enough to cross the world. Where episodes never end, restarts are what spreads the visits."""
    length = max(1000, 10 * model.state_count) if model.may_end.any() else max(100, model.state_count)
    return min(length, LONGEST_EPISODE)


def default_alpha(model: Model, method: Method, features: Features | None) -> str:
    """It depends on no option of playing, so that a record replays to the same values."""
    if features:
        # The first update then moves no Q past its target.
        size = max(float((features.values.astype(float) ** 2).sum(axis=1).max()), 1e-100)
        scale = np.format_float_positional(
            min(1 / size, 1) * _PATIENCE_OF_WEIGHTS / 10, 2, fractional=False, trim="-"
        )
        return f"{scale}/({_PATIENCE_OF_WEIGHTS - 1}+n)"
    if method == "monte-carlo":
        return "1/n"
    # An error shrinks as n ** -(patience * (1 - discount)), and noise grows with the patience.
    patience = 20 if model.discount == 1 else min(max(40, round(1 / (1 - model.discount))), 10_000)
    return f"{patience}/({patience - 1}+n)"


def default_epsilon(method: Method, lookahead: int) -> str:
    """Only one-step Q-learning finds the optimal values while it goes on exploring."""
    return "0.3" if method == "q-learning" and lookahead == 1 else "0.5..0"
