"""Q-learning (Watkins, 1989; Sutton and Barto, 2018, section 6.5).

    Q(S, A) += alpha * (R + discount * max_a Q(S', a) - Q(S, A))

With a lookahead of n, R is n discounted rewards, with no correction for exploring steps among them.
With traces it is Watkins's Q(lambda), which cuts them at such a step.
"""

from mdp_engine.learning.agent import Agent, Traces, Transition, best_q, due_steps, estimate, n_step_return
from mdp_engine.learning.learner import Learner, steady_epsilon
from mdp_engine.learning.traces import cut, step_back
from mdp_engine.support.kernels import helper


@helper
def update(agent: Agent, step: Transition) -> None:
    _cut_if_exploring(agent, agent.traces, step.row)
    towards_best(agent, step)


@helper
def towards_best(agent: Agent, step: Transition) -> None:
    for time in due_steps(agent, step, step.final_value if step.has_ended else best_q(agent, step.successor)):
        row, target = n_step_return(agent, time)
        step_back(agent, agent.traces, row, target, step, time)


@helper
def _cut_if_exploring(agent: Agent, traces: Traces | None, row: int) -> None:
    if traces is None:
        return
    if estimate(agent, row) != best_q(agent, agent.state_of_row[row]):
        cut(traces)


LEARNER = Learner(
    update, {"alpha", "features", "lookahead", "lambda"}, is_off_policy=True, one_step_epsilon=steady_epsilon
)
