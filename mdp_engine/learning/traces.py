"""Accumulating eligibility traces (Sutton and Barto, 2018, sections 12.2, 12.7 and 12.10).

    z = discount * lambda * z + gradient of the estimate;  estimates += alpha * error * z

In a table the gradient is 1 for the entry itself, and each entry keeps the alpha of its latest visit.
"""

from mdp_engine.learning.agent import (
    Agent,
    Traces,
    Transition,
    add,
    estimate,
    is_diverging,
    next_alpha,
    step_towards,
    tell,
)
from mdp_engine.support.arrays import Number
from mdp_engine.support.kernels import helper


@helper
def step_back(
    agent: Agent, traces: Traces | None, entry: int, target: Number, step: Transition, time: int
) -> None:
    """As `step_towards`, but what came before shares in the error. `traces` are the agent's, or None."""
    if traces is None:
        step_towards(agent, entry, target, step, time)
        return
    old = estimate(agent, entry)
    if is_diverging(agent, target - old):
        return
    alpha = next_alpha(agent, entry, step)
    _decay(traces)
    if len(agent.features):
        for index in range(len(agent.estimates)):
            traces.eligibility[index] += agent.features[entry, index]
            traces.active[index], traces.alpha[index] = index, alpha
        traces.used[0] = len(agent.estimates)
    else:
        if not traces.eligibility[entry]:
            traces.active[traces.used[0]] = entry
            traces.used[0] += 1
        traces.eligibility[entry] += 1
        traces.alpha[entry] = alpha
    for place in range(traces.used[0]):
        index = traces.active[place]
        add(
            agent, index, traces.alpha[index] * (target - old) * traces.eligibility[index], step.episode, time
        )
    tell(agent.on_update, (entry, step, time, old, alpha, target))
    if step.is_last and time == step.time:
        cut(traces)


@helper
def cut(traces: Traces) -> None:
    for place in range(traces.used[0]):
        traces.eligibility[traces.active[place]] = 0
    traces.used[0] = 0


@helper
def _decay(traces: Traces) -> None:
    """Those that fade away leave the list, so that a step's cost does not grow with the world."""
    kept = 0
    for place in range(traces.used[0]):
        index = traces.active[place]
        traces.eligibility[index] *= traces.decay
        if abs(traces.eligibility[index]) > traces.negligible:
            traces.active[kept] = index
            kept += 1
        else:
            traces.eligibility[index] = 0
    traces.used[0] = kept
