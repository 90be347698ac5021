"""Model-based learning: estimate each action's chances and rewards by counting, and solve that model.

    P(s' | s, a) = n(s, a, s') / n(s, a),  R(s, a, s') = the mean of the rewards seen

That is certainty equivalence (Sutton and Barto, 2018, section 6.3). To have something to act on meanwhile,
each step backs up the Q of the action just taken, under the counts so far (their section 8.7).
"""

from typing import Any, NamedTuple

import numpy as np

from mdp_engine import solvers
from mdp_engine.learning.agent import Agent, Transition, best_q, move, slot, v_of
from mdp_engine.learning.learner import Learner, steady_epsilon
from mdp_engine.learning.loop import Recorded
from mdp_engine.learning.setup import Setup
from mdp_engine.model.builder import Draft, build
from mdp_engine.model.model import Model
from mdp_engine.model.tensors import END
from mdp_engine.support.arrays import Indices, Number, Numbers, starts_from
from mdp_engine.support.kernels import helper
from mdp_engine.support.limits import Limits


class Counts(NamedTuple):
    """Each row's outcomes so far, as a linked list. Outcomes count from 1, so a link of 0 ends a list."""

    first: Indices
    used: Indices
    """(1,)"""
    following: Indices
    row: Indices
    successor: Indices
    seen: Indices
    total_reward: Numbers


class Estimated(NamedTuple):
    """The outcomes that were seen, by row and next state."""

    row: Indices
    successor: Indices
    seen: Indices
    probability: Numbers
    reward: Numbers


@helper
def update(agent: Agent, step: Transition) -> None:
    counts, row = agent.own, step.row
    outcome = counts.first[row]
    while outcome and counts.successor[outcome] != step.successor:
        outcome = counts.following[outcome]
    if not outcome:
        counts.used[0] = outcome = counts.used[0] + 1
        counts.following[outcome], counts.first[row] = counts.first[row], outcome
        counts.row[outcome], counts.successor[outcome] = row, step.successor
    counts.seen[outcome] += 1
    counts.total_reward[outcome] += agent.buffered_reward[slot(agent, step.time)]
    agent.updates[row] += 1
    total, outcome = 0 * agent.discount, counts.first[row]
    while outcome:
        later = int(counts.seen[outcome]) * agent.discount * _value(agent, counts.successor[outcome])
        total, outcome = total + counts.total_reward[outcome] + later, counts.following[outcome]
    move(agent, row, total / int(agent.updates[row]), 1, step, step.time)
    agent.estimates[v_of(agent, row)] = best_q(agent, agent.state_of_row[row])


@helper
def _value(agent: Agent, state: int) -> Number:
    value: Number = 0 if state == END else agent.estimates[len(agent.state_of_row) + state]
    return value


def _counts(setup: Setup) -> Counts:
    model, steps = setup.model, setup.length.steps
    room = 1 + (
        steps
        if isinstance(setup.experience, Recorded)
        else min(steps, model.transition_count + model.row_count)
    )
    first, used = np.zeros(model.row_count, np.int64), np.zeros(1, np.int64)
    following, row, successor, seen = np.zeros((4, room), np.int64)
    return Counts(first, used, following, row, successor, seen, np.zeros(room, model.reward.dtype))


def estimated(agent: Agent) -> Estimated:
    counts = agent.own
    used = np.arange(1, counts.used[0] + 1)
    order = used[np.lexsort((counts.successor[used], counts.row[used]))]
    row, seen, number = counts.row[order], counts.seen[order], counts.total_reward.dtype
    times = seen.astype(number) + 0 * agent.discount  # A fraction, in a model of fractions.
    tries = np.bincount(row, seen).astype(np.int64).astype(number)[row]
    return Estimated(row, counts.successor[order], seen, times / tries, counts.total_reward[order] / times)


def _plan(agent: Agent, model: Model) -> Indices:
    """An action that was never tried is left out, and a state with no other keeps its initial value."""
    seen, state_count = estimated(agent), model.state_count
    rows, lengths = np.unique(seen.row, return_counts=True)
    states, values = model.state_of_row[rows], agent.estimates[model.row_count :]
    draft = Draft(
        states=model.states,
        actions=model.actions,
        state_of_row=states,
        action_of_row=model.action_of_row[rows],
        start=starts_from(lengths),
        successor=seen.successor,
        probability=seen.probability,
        reward=seen.reward,
        state_reward=np.where(np.bincount(states, minlength=state_count), 0, values),
    )
    limits = Limits(states=state_count, transitions=len(seen.row))
    learned = build(draft, normalize=True, limits=limits, goal=model.goal, opponent=model.opponent)
    answer, is_tried = solvers.solve(learned), ~learned.terminal[learned.state_of_row]
    values[:], agent.estimates[rows] = model.goal.signed(answer.values), model.goal.signed(answer.q[is_tried])
    original = model.row_start[learned.state_of_row]
    original[is_tried] = rows
    best: Indices = original[answer.policy.rows]
    return best


def _details(agent: Agent, entry: int, step: Transition, time: int) -> dict[str, Any]:
    counts, outcomes = agent.own, []
    outcome = counts.first[entry]
    while outcome:
        state, seen = int(counts.successor[outcome]), int(counts.seen[outcome])
        outcomes.append(
            (state, seen, (counts.total_reward[outcome] + 0 * agent.discount) / seen, _value(agent, state))
        )
        outcome = counts.following[outcome]
    return {"outcomes": tuple(reversed(outcomes))}


LEARNER = Learner(
    update,
    (),
    learns_v=True,
    is_off_policy=True,
    own=_counts,
    details=_details,
    plan=_plan,
    one_step_epsilon=steady_epsilon,
)
