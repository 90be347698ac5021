"""Expected SARSA (Sutton and Barto, 2018, sections 6.6 and 7.2).

    Q(S, A) += alpha * (R + discount * sum_a pi(a | S') * Q(S', a) - Q(S, A))

pi is epsilon-greedy or, given a policy, that policy with the same chance of a random action.
"""

from typing import Any

import numpy as np

from mdp_engine.learning.agent import (
    Agent,
    Transition,
    best_q,
    due_steps,
    estimate,
    greedy_row,
    n_step_return,
    step_towards,
)
from mdp_engine.learning.learner import Learner
from mdp_engine.learning.learners.sarsa import LEARNER as SARSA
from mdp_engine.learning.schedules import rate_at
from mdp_engine.learning.setup import Setup
from mdp_engine.support.arrays import Number, Numbers
from mdp_engine.support.kernels import helper


@helper
def update(agent: Agent, step: Transition) -> None:
    for time in due_steps(agent, step, step.final_value if step.has_ended else _expected_q(agent, step)):
        row, target = n_step_return(agent, time)
        step_towards(agent, row, target, step, time)


@helper
def _expected_q(agent: Agent, step: Transition) -> Number:
    state, epsilon = step.successor, _next_epsilon(agent, step)
    first, stop = agent.exploring_start[state], agent.exploring_start[state + 1]
    total: Number = 0
    for place in range(first, stop):
        total += estimate(agent, agent.exploring_rows[place])
    usual: Number = 0
    if len(agent.own):
        for row in range(agent.row_start[state], agent.row_start[state + 1]):
            usual += agent.own[row] * estimate(agent, row)
    else:
        usual = best_q(agent, state)
    return epsilon * total / int(stop - first) + (1 - epsilon) * usual


@helper
def _next_epsilon(agent: Agent, step: Transition) -> Number:
    return rate_at(agent.epsilon, int(agent.visits[step.successor]) + 1, step.share, step.episode)


def _chances(setup: Setup) -> Numbers:
    """The given policy's, by row; none if it is greedy."""
    return setup.chances_of(setup.policy) if setup.policy else np.zeros(0)


def _details(agent: Agent, entry: int, step: Transition, time: int) -> dict[str, Any]:
    if step.has_ended:
        return {}
    state, epsilon = step.successor, _next_epsilon(agent, step)
    random = agent.exploring_rows[agent.exploring_start[state] : agent.exploring_start[state + 1]].tolist()
    greedy, terms = greedy_row(agent, state, 0), []
    for row in range(agent.row_start[state], agent.row_start[state + 1]):
        usual = agent.own[row] if len(agent.own) else int(row == greedy)
        if chance := epsilon * (row in random) / len(random) + (1 - epsilon) * usual:
            terms.append((chance, estimate(agent, row)))
    return {"expectation": tuple(terms)}


LEARNER = Learner(
    update,
    {"alpha", "features", "lookahead", "epsilon"},
    own=_chances,
    details=_details,
    alpha=SARSA.alpha,
    one_step_epsilon=SARSA.one_step_epsilon,
)
