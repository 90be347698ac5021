"""Episodes under a policy. A return is the discounted sum of R(s) and each outcome's own reward."""

from collections.abc import Iterator
from math import ceil, log
from typing import NamedTuple

import numpy as np

from mdp_engine.model import sampling
from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.model.sampling import Dynamics, PolicyArrays
from mdp_engine.model.tensors import END
from mdp_engine.solvers import surely_ends
from mdp_engine.support.arrays import Flags, Indices, Numbers
from mdp_engine.support.kernels import SamplingKernel
from mdp_engine.support.limits import Limits

MOST_LENGTH = 10**12

_NO_HORIZON = -1
_USUAL_LENGTH, _LONGEST_LENGTH = 10_000, 1_000_000
_NEGLIGIBLE = 1e-9
_FEWEST_CHANCES, _MOST_CHANCES = 1 << 11, 1 << 17
_CHANCES_A_STEP = 3
"""At most: for a start, a row and an outcome."""
_WORK_OF_A_STEP = 8
_TAKE_FEWER_STEPS = "lower --runs or --episode-length"
_FADED = 1e-200
"""A smaller weight counts as 0, as arithmetic near the smallest double is many times slower."""


class Player(NamedTuple):
    policy: PolicyArrays
    discount: float
    limit: int
    """The steps after which an episode is cut off."""
    horizon: int

    @staticmethod
    def of(model: Model, policy: Policy, limit: int) -> "Player":
        horizon = _NO_HORIZON if model.goal.horizon is None else model.goal.horizon
        return Player(sampling.policy_arrays(policy), float(model.discount), limit, horizon)


class Episodes(NamedTuple):
    returns: Numbers
    steps: Indices
    """The actions taken in each."""
    cut_off: Flags

    @staticmethod
    def unplayed(runs: int) -> "Episodes":
        return Episodes(np.zeros(runs), np.zeros(runs, np.int64), np.zeros(runs, bool))


class Batch(NamedTuple):
    """Steps in the order played. A terminal state's reward is a step too."""

    episodes: Indices
    outcomes: Indices
    """(stages, steps)"""


def usual_length(model: Model, policy: Policy, starts: Indices) -> int:
    """Long enough to cut off nothing that matters, unless episodes may never end and have no discount."""
    discount, horizon = float(model.discount), model.goal.horizon
    if horizon is not None:
        return horizon if discount == 1 else min(horizon, max(_steps_to_fade(discount), _USUAL_LENGTH))
    if model.goal.is_average:
        return _USUAL_LENGTH
    ends = surely_ends(model, policy, starts)
    if discount == 1:
        return _LONGEST_LENGTH if ends else _USUAL_LENGTH
    return min(max(_steps_to_fade(discount), _USUAL_LENGTH if ends else 1), MOST_LENGTH)


def _steps_to_fade(discount: float) -> int:
    return ceil(log(_NEGLIGIBLE) / log(discount)) if discount else 1


def play(
    dynamics: Dynamics,
    player: Player,
    episodes: Episodes,
    random: np.random.Generator,
    logged: int,
    limits: Limits,
) -> Iterator[tuple[Batch, int]]:
    """Fill in `episodes`. Yields each batch, with so many stages `logged`, and how many episodes are over.

    No chance is thrown away between batches, so their sizes never change a result.
    """
    runs, chances = len(episodes.returns), np.zeros(0)
    played, done, state, weight = 0, 0, END, 1.0
    while done < runs:
        # The steps so far foretell those to come, and so whether compiling will pay.
        to_come = played * (runs - done) // (done + 1)
        size = min(max(to_come, _FEWEST_CHANCES), _MOST_CHANCES)
        chances = np.concatenate([chances, random.random(size)])
        room = len(chances) if logged else 0
        batch = Batch(np.empty(room, np.int64), np.empty((logged, room), np.int64))
        kernel = _play.sized(_WORK_OF_A_STEP * min(max(to_come, size), 8 * _MOST_CHANCES))
        count, used, done, state, weight = kernel(
            dynamics, player, episodes, chances, batch, done, state, weight
        )
        played, chances = played + count, chances[used:]
        # The episode under way counts as over, so that the forecast errs on the low side.
        limits.check_pace(played, (done + 1) / runs, _TAKE_FEWER_STEPS)
        yield Batch(batch.episodes[:count], batch.outcomes[:, :count]), done


@SamplingKernel
def _play(
    dynamics: Dynamics,
    player: Player,
    episodes: Episodes,
    chances: Numbers,
    batch: Batch,
    episode: int,
    state: int,
    weight: float,
) -> tuple[int, int, int, int, float]:
    """Play until the chances run out. Returns the steps and chances taken, and where to go on from."""
    total, steps, count, used = episodes.returns[episode], episodes.steps[episode], 0, 0
    while used + _CHANCES_A_STEP <= len(chances) and episode < len(episodes.returns):
        if state == END:
            state, used = sampling.draw_start(dynamics, chances[used]), used + 1
            total, steps, weight = 0.0, 0, 1.0
        if steps != player.horizon and (steps < player.limit or dynamics.terminal[state]):
            row, is_drawn = sampling.draw_row(player.policy, steps, state, chances[used])
            used += is_drawn
            reward, successor = sampling.draw_step(dynamics, row, chances[used], batch.outcomes, count)
            if len(batch.episodes):
                batch.episodes[count] = episode
            total += weight * (dynamics.state_reward[state] + reward)
            steps += 0 if dynamics.terminal[state] else 1
            state, count, used = successor, count + 1, used + 1
            weight = weight * player.discount if weight > _FADED else 0.0
        else:
            episodes.cut_off[episode], state = steps != player.horizon, END
        episodes.returns[episode], episodes.steps[episode] = total, steps
        episode += state == END
    return count, used, int(episode), int(state), weight
