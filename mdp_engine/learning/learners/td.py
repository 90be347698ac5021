"""n-step temporal-difference learning (Sutton, 1988; Sutton and Barto, 2018, sections 6.1 and 7.1).

    V(S) += alpha * (R + discount * V(S') - V(S))

To pick its own actions it needs Q too, which it moves towards the same targets, without traces.
"""

from mdp_engine.learning.agent import (
    Agent,
    Transition,
    due_steps,
    is_own_choice,
    n_step_return,
    next_v,
    step_towards,
    v_of,
)
from mdp_engine.learning.learner import Learner, harmonic_alpha
from mdp_engine.learning.traces import step_back
from mdp_engine.support.kernels import helper


@helper
def update(agent: Agent, step: Transition) -> None:
    for time in due_steps(agent, step, next_v(agent, step)):
        row, target = n_step_return(agent, time)
        if is_own_choice(agent, row, time):
            step_back(agent, agent.traces, v_of(agent, row), target, step, time)
        if agent.chooses:
            step_towards(agent, row, target, step, time)


# Its targets drift just where it picks its own actions.
LEARNER = Learner(
    update, {"alpha", "lookahead", "lambda"}, learns_v=True, learns_q=False, alpha=harmonic_alpha
)
