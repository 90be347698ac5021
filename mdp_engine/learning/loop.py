"""The loop that gathers experience: take a step, played or recorded, and hand it to an update rule."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mdp_engine.learning.agent import Agent, Transition, UpdateRule, estimate, greedy_row, slot
from mdp_engine.learning.curves import Log, note_episode, note_opening, note_step
from mdp_engine.learning.schedules import rate_at
from mdp_engine.model.sampling import Dynamics, draw_row, draw_start, draw_step
from mdp_engine.model.tensors import END
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers
from mdp_engine.support.kernels import SamplingKernel, helper

UNLIMITED = 2**62


class RunLength(NamedTuple):
    """So many steps or so many episodes, whichever are over first."""

    steps: int
    episodes: int


class Clock(NamedTuple):
    steps: int = 0
    episodes: int = 0
    """Those that have ended or were cut off."""
    time: int = 0
    """The steps of the episode under way."""
    state: int = 0
    earned: Number = 0
    """The sum of all rewards."""
    gathered: Number = 0
    """That of the episode under way."""


class Environment(NamedTuple):
    dynamics: Dynamics
    episode_length: int
    chances: Numbers
    """(steps, 3): uniform draws for each step of one call: for a start, an action and an outcome."""
    episodes: Indices
    """(room,): the episode of each step of one call. No room, to keep no record."""
    outcomes: Indices
    """(stages, room): likewise, what was drawn."""


class Recorded(NamedTuple):
    """An entry for each step."""

    row: Indices
    reward: Numbers
    successor: Indices
    last: Flags
    """Whether it is its episode's last."""


@cache
def loop_of(update: UpdateRule) -> SamplingKernel[..., tuple[tuple[int, int, int, int, Number, Number], int]]:
    """A kernel for each update rule: Numba cannot cache one that takes a function as an argument."""

    def take_steps(
        agent: Agent,
        log: Log,
        environment: Environment | None,
        recorded: Recorded | None,
        on_step: Callable[[Transition], None] | None,
        run: RunLength,
        pause: int,
        clock: Clock,
    ) -> tuple[tuple[int, int, int, int, Number, Number], int]:
        """Play, or replay, up to step `pause`. Returns the clock then, and how many steps are in the record.

        Numba drops the branches for arguments that are None, and only the uncompiled loop takes `on_step`.
        """
        steps, episodes, time, state, earned, gathered = clock
        first_step, kept = steps, 0
        row, successor, is_cut = 0, 0, False
        reward: Number = 0
        while steps < pause and episodes < run.episodes and not agent.diverged[0]:
            share = max(steps / run.steps, episodes / run.episodes)
            if environment is not None:
                dynamics, chances, draws = environment.dynamics, environment.chances, steps - first_step
                if time == 0:
                    state = draw_start(dynamics, chances[draws, 0])
                epsilon = float(rate_at(agent.epsilon, int(agent.visits[state]) + 1, share, episodes + 1))
                epsilon = 1.0 if time == 0 and agent.starts_at_random else epsilon
                row = _epsilon_greedy(agent, state, epsilon, chances[draws, 1])
                reward, successor = draw_step(dynamics, row, chances[draws, 2], environment.outcomes, kept)
                reward, is_cut = dynamics.state_reward[state] + reward, time + 1 == environment.episode_length
                if environment.episodes.size:
                    kept = _record(environment, kept, episodes + 1, successor)
            if recorded is not None:
                row, reward, is_cut = recorded.row[steps], recorded.reward[steps], recorded.last[steps]
                state, successor = agent.state_of_row[row], recorded.successor[steps]
            steps, earned, final_value, has_ended = steps + 1, earned + reward, 0, successor == END
            agent.visits[state] += 1
            if time == 0:
                note_opening(log, row)
            if not has_ended and agent.terminal[successor]:
                final_value, has_ended = agent.terminal_value[successor], True
                agent.visits[successor] += 1
                earned += final_value
            gathered += reward + final_value
            agent.buffered_row[slot(agent, time)], agent.buffered_reward[slot(agent, time)] = row, reward
            is_last = has_ended or is_cut or steps == run.steps
            step = Transition(episodes + 1, time, row, successor, has_ended, final_value, is_last, share)
            if on_step is not None:
                on_step(step)
            update(agent, step)
            state, time = successor, time + 1
            if is_last:
                episodes += 1
                note_episode(
                    log, agent, episodes, time, gathered, steps == run.steps or episodes == run.episodes
                )
                time, gathered = 0, 0
            note_step(log, steps, episodes, earned)
        # Returning a named tuple would run Python, and Numba crashes if Ctrl-C is waiting there.
        return (steps, episodes, time, int(state), earned, gathered), kept

    return SamplingKernel(take_steps)


@helper
def _epsilon_greedy(agent: Agent, state: int, epsilon: float, chance: float) -> int:
    """A random row, or else the policy's or the best. Random ties each use part of the `chance`."""
    if chance < epsilon:
        first, stop = agent.exploring_start[state], agent.exploring_start[state + 1]
        return int(agent.exploring_rows[min(first + int(chance / epsilon * (stop - first)), stop - 1)])
    chance = (chance - epsilon) / (1 - epsilon)
    if not agent.chooses:
        return draw_row(agent.policy, 0, state, chance)[0]
    if len(agent.tie_row):
        return greedy_row(agent, state, 0)
    chosen, best, ties = int(agent.row_start[state]), 0.0, 0
    for row in range(agent.row_start[state], agent.row_start[state + 1]):
        value = agent.sign[state] * estimate(agent, row)
        if ties and value == best:
            ties += 1
            chance *= ties
            if chance < 1:
                chosen = row
            else:
                chance = (chance - 1) / (ties - 1)
        elif value > best or not ties:
            chosen, best, ties = row, value, 1
    return chosen


@helper
def _record(environment: Environment, kept: int, episode: int, successor: int) -> int:
    """Keep a step and, after one into a terminal state, the step that pays that state's reward."""
    dynamics = environment.dynamics
    environment.episodes[kept] = episode
    if successor == END or not dynamics.terminal[successor]:
        return kept + 1
    environment.episodes[kept + 1] = episode
    draw_step(dynamics, dynamics.row_start[successor], 0.0, environment.outcomes, kept + 1)
    return kept + 2
