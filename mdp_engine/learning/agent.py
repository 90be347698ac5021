"""What all learners share: their estimates, the n-step buffer, and the step towards a target.

    estimate += alpha * (target - estimate)

An *entry* is a row, for its Q, or the number of rows plus a state, for its V; any further tables follow.
With features, Q is `weights . features` and the step is the semi-gradient one (Sutton and Barto, 2018,
section 10.1).
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from mdp_engine.learning.schedules import Schedule, rate_at
from mdp_engine.model.sampling import PolicyArrays
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers
from mdp_engine.support.kernels import helper

NEVER = -1
_DIVERGED = 1e100


class Transition(NamedTuple):
    """One step of experience, played or recorded."""

    episode: int
    """From 1."""
    time: int
    """The episode's steps before this one."""
    row: int
    successor: int
    has_ended: bool
    """Whether the successor is `END` or a terminal state."""
    final_value: Number
    """What it then counts for: 0, or that state's reward."""
    is_last: bool
    """Whether the episode has ended or is cut off."""
    share: float
    """How much of the run was done before it: the t of a schedule."""


class Traces(NamedTuple):
    decay: Number
    """The discount times lambda."""
    negligible: Number
    eligibility: Numbers
    alpha: Numbers
    """One of each for every estimate."""
    active: Indices
    used: Indices
    """(1,): how many of `active` are the estimates whose trace is not 0."""


class Agent(NamedTuple):
    """What a learner is told of a world, how it acts, and from `alpha` on, all that a run changes."""

    row_start: Indices
    state_of_row: Indices
    sign: Numbers
    """(states,): 1 where the best action has the largest value, -1 where it has the smallest."""
    terminal: Flags
    terminal_value: Numbers
    features: Numbers
    """(rows, features), or no rows for a table."""
    discount: Number
    lookahead: int
    exploring_start: Indices
    exploring_rows: Indices
    """State by state, the rows among which it explores."""
    tie_row: Indices
    """Each state's row that wins a tie. Empty where chance decides."""
    policy: PolicyArrays
    """What it follows when it does not explore, unless it `chooses`."""
    chooses: bool
    """Whether it acts by its own action values: not in a replay, nor under a given policy."""
    starts_at_random: bool
    """Whether each episode's first action is random, as under exploring starts."""
    alpha: Schedule
    epsilon: Schedule
    estimates: Numbers
    """For each entry or, with features, the weights."""
    first_nonzero: Indices
    """(estimates, 2): the episode and step that first made each non-zero; 0 if it began so, or `NEVER`."""
    updates: Indices
    """How often each entry was updated. With features, the last counts them all."""
    visits: Indices
    diverged: Flags
    """(1,): whether the estimates have grown too large to go on."""
    buffered_row: Indices
    """The n-step buffer: the latest steps by their time, in a ring longer than the lookahead."""
    buffered_reward: Numbers
    buffered_return: Numbers
    traces: Traces | None
    stream: Indices
    """The state of its own random draws."""
    own: Any
    """Whatever else its update rule keeps: an array, or a named tuple of them."""
    on_update: Callable[[int, Transition, int, Number, Number, Number], None] | None = None


UpdateRule: TypeAlias = Callable[[Agent, Transition], None]
"""A kernel's helper, called after each step, which is by then in the n-step buffer."""


@helper
def estimate(agent: Agent, entry: int) -> Number:
    total: Number = 0
    if len(agent.features):
        for index in range(len(agent.estimates)):
            total += agent.estimates[index] * agent.features[entry, index]
    else:
        total = agent.estimates[entry]
    return total


@helper
def v_of(agent: Agent, row: int) -> int:
    """The entry of the row's state."""
    return len(agent.state_of_row) + int(agent.state_of_row[row])


@helper
def best_q(agent: Agent, state: int) -> Number:
    sign: Number = agent.sign[state]
    best = sign * estimate(agent, agent.row_start[state])
    for row in range(agent.row_start[state] + 1, agent.row_start[state + 1]):
        best = max(best, sign * estimate(agent, row))
    return sign * best


@helper
def greedy_row(agent: Agent, state: int, table: int) -> int:
    """By the Q whose entries begin at `table`. A tie goes to the state's `tie_row`, or else to the first."""
    sign, chosen = (
        agent.sign[state],
        int(agent.tie_row[state] if len(agent.tie_row) else agent.row_start[state]),
    )
    best = sign * estimate(agent, table + chosen)
    for row in range(agent.row_start[state], agent.row_start[state + 1]):
        value = sign * estimate(agent, table + row)
        if value > best:
            chosen, best = row, value
    return chosen


@helper
def is_own_choice(agent: Agent, row: int, time: int) -> bool:
    """Whether a step tells of its state's value, as one that an exploring start forced on it does not."""
    if time or not agent.starts_at_random:
        return True
    return bool(estimate(agent, row) == best_q(agent, agent.state_of_row[row]))


@helper
def next_v(agent: Agent, step: Transition) -> Number:
    """V(S'). Features give no V, so with them it is the best Q."""
    if step.has_ended:
        return step.final_value
    if len(agent.features):
        return best_q(agent, step.successor)
    return estimate(agent, len(agent.state_of_row) + step.successor)


@helper
def slot(agent: Agent, time: int) -> int:
    """A step's place in the n-step buffer, whose length is a power of 2."""
    return time & (len(agent.buffered_row) - 1)


@helper
def sum_returns(agent: Agent, first: int, stop: int, bootstrap_value: Number) -> None:
    """`G[t] = reward[t] + discount * G[t + 1]` for the times from `first`, with `G[stop]` as given."""
    agent.buffered_return[slot(agent, stop)] = total = bootstrap_value
    for time in range(stop - 1, first - 1, -1):
        total = agent.buffered_reward[slot(agent, time)] + agent.discount * total
        agent.buffered_return[slot(agent, time)] = total


@helper
def due_steps(agent: Agent, step: Transition, bootstrap_value: Number) -> range:
    """The times whose n-step returns this step completes, now summed: one, or at the last step all left."""
    due = step.time + 1 - agent.lookahead
    first, stop = max(due, 0), step.time + 1 if step.is_last else due + 1
    if first < stop:
        sum_returns(agent, first, step.time + 1, bootstrap_value)
    return range(first, stop)


@helper
def n_step_return(agent: Agent, time: int) -> tuple[int, Number]:
    """The row taken at that time, and its return as last summed."""
    return agent.buffered_row[slot(agent, time)], agent.buffered_return[slot(agent, time)]


@helper
def step_towards(agent: Agent, entry: int, target: Number, step: Transition, time: int) -> None:
    """Update an entry for what was done at that `time` of the step's episode."""
    if not (len(agent.features) and is_diverging(agent, target - estimate(agent, entry))):
        move(agent, entry, target, next_alpha(agent, entry, step), step, time)


@helper
def next_alpha(agent: Agent, entry: int, step: Transition) -> Number:
    """Count one more update of an entry, and give its step size."""
    counter = len(agent.updates) - 1 if len(agent.features) else entry
    agent.updates[entry] += 1
    agent.updates[counter] += counter != entry
    return rate_at(agent.alpha, int(agent.updates[counter]), step.share, step.episode)


@helper
def is_diverging(agent: Agent, error: Number) -> bool:
    if not -_DIVERGED < error < _DIVERGED:
        agent.diverged[0] = True
    return bool(agent.diverged[0])


@helper
def move(agent: Agent, entry: int, target: Number, alpha: Number, step: Transition, time: int) -> None:
    old = estimate(agent, entry)
    if len(agent.features):
        for index in range(len(agent.estimates)):
            add(agent, index, alpha * (target - old) * agent.features[entry, index], step.episode, time)
    else:
        add(agent, entry, alpha * (target - old), step.episode, time)
    tell(agent.on_update, (entry, step, time, old, alpha, target))


@helper
def add(agent: Agent, index: int, change: Number, episode: int, time: int) -> None:
    if agent.estimates[index] == 0 and change != 0 and agent.first_nonzero[index, 0] == NEVER:
        agent.first_nonzero[index, 0], agent.first_nonzero[index, 1] = episode, time + 1
    agent.estimates[index] += change


@helper
def tell(listener: Callable[..., None] | None, arguments: tuple[object, ...]) -> None:
    """Call the trace's listener. Numba drops this branch for an argument that is None, not for a field."""
    if listener is not None:
        listener(*arguments)
