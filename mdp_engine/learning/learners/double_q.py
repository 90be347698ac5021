"""Double Q-learning (van Hasselt, 2010; Sutton and Barto, 2018, section 6.7).

    Q1(S, A) += alpha * (R + discount * Q2(S', argmax_a Q1(S', a)) - Q1(S, A))

or, by a coin's toss, the same with the two exchanged. It acts on their mean, which is its Q.
"""

from typing import Any

from mdp_engine.learning.agent import (
    Agent,
    Transition,
    add,
    due_steps,
    greedy_row,
    n_step_return,
    step_towards,
)
from mdp_engine.learning.draws import draw_below
from mdp_engine.learning.learner import Learner, steady_epsilon
from mdp_engine.support.arrays import Number
from mdp_engine.support.kernels import helper


@helper
def update(agent: Agent, step: Transition) -> None:
    coin = draw_below(agent.stream, 2)
    own, other = _first_entry(agent, coin), _first_entry(agent, 1 - coin)
    ahead: Number = step.final_value
    if not step.has_ended:
        ahead = agent.estimates[other + greedy_row(agent, step.successor, own)]
    for time in due_steps(agent, step, ahead):
        row, target = n_step_return(agent, time)
        step_towards(agent, own + row, target, step, time)
        mean = _halved(agent, agent.estimates[own + row] + agent.estimates[other + row])
        add(agent, row, mean - agent.estimates[row], step.episode, time)
        agent.estimates[row] = mean  # To the last bit, or rounding would break ties.
        agent.updates[row] += 1


@helper
def _halved(agent: Agent, total: Number) -> Number:
    """A fraction stays one, even if it is a whole number."""
    return (total + 0 * agent.discount) / 2


@helper
def _first_entry(agent: Agent, table: int) -> int:
    return len(agent.terminal) + len(agent.state_of_row) * (1 + table)


def _details(agent: Agent, entry: int, step: Transition, time: int) -> dict[str, Any]:
    return {"is_q": True, "table": 1 if entry < _first_entry(agent, 1) else 2}


LEARNER = Learner(
    update,
    {"alpha"},
    further_tables=2,
    is_off_policy=True,
    is_random=True,
    details=_details,
    one_step_epsilon=steady_epsilon,
)
