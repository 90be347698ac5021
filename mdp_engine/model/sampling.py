"""Randomness, decided in one place: seeds, and how a start, an action and an outcome are drawn."""

import secrets
from typing import NamedTuple

import numpy as np

from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.model.tensors import Outcomes
from mdp_engine.support.arrays import Flags, Indices, Numbers, starts_from
from mdp_engine.support.errors import refusal
from mdp_engine.support.kernels import Kernel, helper

_SHORT = 8
"""So few entries are scanned faster, without a branch, than they are bisected."""
_NARROWEST = 1e-300
"""Stands for a chance that is lost in the running sum."""


def seeded(seed: int | None) -> tuple[int, np.random.Generator]:
    """The seed to report, a fresh one if none was given, and its generator."""
    if seed is None:
        seed = secrets.randbelow(1_000_000)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise refusal(f"the seed is {seed!r}", "give a whole number from 0 up, of at most 18 digits")
    return int(seed), np.random.default_rng(seed)


def accumulated(probability: Numbers, starts: Indices) -> Numbers:
    """The running sums within each run, in doubles, for `draw`."""
    cumulative = probability.astype(float)
    _accumulate.sized(len(cumulative))(cumulative, starts.astype(np.int64, copy=False))
    return cumulative


@Kernel
def _accumulate(chances: Numbers, starts: Indices) -> None:
    for run in range(len(starts) - 1):
        for entry in range(starts[run] + 1, starts[run + 1]):
            chances[entry] += chances[entry - 1]


@helper
def draw(cumulative: Numbers, first: int, stop: int, chance: float) -> int:
    """Inverse transform sampling: the first entry above a uniform `chance`, or else the last."""
    last = stop - 1
    while last - first > _SHORT:
        middle = (first + last) // 2
        if cumulative[middle] <= chance:
            first = middle + 1
        else:
            last = middle
    drawn = first
    for index in range(first, last):
        drawn += cumulative[index] <= chance
    return drawn


class Dynamics(NamedTuple):
    """A model as kernels play it, in doubles. Rewards stand as written: under `minimize` they are costs."""

    row_start: Indices
    outcome_start: Indices
    successor: Indices
    """The next state, or `END`."""
    cumulative: Numbers
    """The chance of this outcome or an earlier one of its row."""
    reward: Numbers
    """The outcome's own, without R(s)."""
    state_reward: Numbers
    terminal: Flags
    start_state: Indices
    start_cumulative: Numbers


def dynamics_of(model: Model, start: int | None = None, outcomes: Outcomes | None = None) -> Dynamics:
    """Episodes begin in `start`, or else where the world says. `outcomes` in stages are for `draw_step`."""
    outcomes, (states, chances) = outcomes or model.outcomes, model.initial_distribution(start)
    outcome_start = outcomes.start.astype(np.int64)
    # Arrays are shared where they can be, but a read-only one would have the kernels compiled again.
    return Dynamics(
        row_start=model.row_start.astype(np.int64),
        outcome_start=outcome_start,
        successor=np.require(outcomes.successor, np.int32, ["C", "W"]),
        cumulative=accumulated(outcomes.probability, outcome_start),
        reward=np.require(outcomes.reward, float, ["C", "W"]),
        state_reward=outcomes.state_reward.astype(float),
        terminal=model.terminal.copy(),
        start_state=states.astype(np.int32),
        start_cumulative=np.cumsum(chances.astype(float)),
    )


@helper
def draw_start(dynamics: Dynamics, chance: float) -> int:
    return int(dynamics.start_state[draw(dynamics.start_cumulative, 0, len(dynamics.start_state), chance)])


@helper
def draw_outcome(dynamics: Dynamics, row: int, chance: float) -> int:
    return draw(dynamics.cumulative, dynamics.outcome_start[row], dynamics.outcome_start[row + 1], chance)


@helper
def draw_step(dynamics: Dynamics, row: int, chance: float, log: Indices, entry: int) -> tuple[float, int]:
    """The reward without R(s), and the next state. A `log` with room gets each stage's outcome in a column,
    the last one repeated.

    What one stage leaves of the uniform `chance` draws the next, as if all the ways through them were listed.
    """
    stage, reward, states = 0, 0.0, len(dynamics.terminal)
    while True:
        outcome = draw_outcome(dynamics, row, chance)
        for later in range(stage, len(log) if log.size else 0):
            log[later, entry] = outcome
        reward += dynamics.reward[outcome]
        if dynamics.successor[outcome] < states:
            return reward, int(dynamics.successor[outcome])
        below = dynamics.cumulative[outcome - 1] if outcome > dynamics.outcome_start[row] else 0.0
        chance = (chance - below) / max(dynamics.cumulative[outcome] - below, _NARROWEST)
        row, stage = dynamics.row_start[states] + dynamics.successor[outcome] - states, stage + 1


class PolicyArrays(NamedTuple):
    """A `Policy` as kernels take it: its distinct decision rules, end to end."""

    offset: Indices
    """For each step of an episode, where its rule's states begin. The last goes on for ever."""
    start: Indices
    """Where each state's entries begin in `rows`. Empty, as is `cumulative`, if each has one."""
    rows: Indices
    cumulative: Numbers


def policy_arrays(policy: Policy) -> PolicyArrays:
    in_turn = [policy, *reversed(policy.later)]
    place = {rule: index for index, rule in enumerate(dict.fromkeys(in_turn))}
    offset = np.array([place[rule] for rule in in_turn], np.int64) * (len(policy.row_start) - 1)
    rows = np.concatenate([rule.rows for rule in place], dtype=np.int64)
    if all(rule.probability is None for rule in place):
        return PolicyArrays(offset, rows[:0], rows, np.zeros(0))
    start = starts_from(np.concatenate([np.diff(rule.start) for rule in place])).astype(np.int64)
    chances = np.concatenate([rule.chances for rule in place])
    return PolicyArrays(offset, start, rows, accumulated(chances, start))


@helper
def draw_row(policy: PolicyArrays, step: int, state: int, chance: float) -> tuple[int, bool]:
    """The row to take after so many steps, and whether the uniform `chance` was needed to choose it."""
    place = policy.offset[min(step, len(policy.offset) - 1)] + state
    if not len(policy.start):
        return policy.rows[place], False
    first, stop = policy.start[place], policy.start[place + 1]
    return policy.rows[draw(policy.cumulative, first, stop, chance)], stop - first > 1
