"""One run of a learner on a model: what it starts from, how it is driven, and what it has learned."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from threading import Lock
from typing import Any, Self

import numpy as np

from mdp_engine.learning.agent import NEVER, Agent, Traces
from mdp_engine.learning.curves import MEASURES, Curves, Watch, error_work, new_log
from mdp_engine.learning.draws import new_stream
from mdp_engine.learning.events import UpdateTracer
from mdp_engine.learning.learner import Learner, learner_named
from mdp_engine.learning.loop import Clock, Environment, loop_of
from mdp_engine.learning.setup import Setup, playable_start
from mdp_engine.model.policy import Policy
from mdp_engine.model.sampling import policy_arrays
from mdp_engine.support.arrays import Indices, Number, Numbers

_WORK_BETWEEN_PAUSES = 1 << 21
"""Milliseconds when compiled: Ctrl-C is heard only at a pause."""
_WORK_OF_A_STEP, _WORK_OF_TRACES = 25, 100
_FIRST_BATCH = 512
_FAR_BEYOND = 1e6
_NEGLIGIBLE_TRACE = 1e-12
_COMPILING = Lock()


class Training:
    """`q`, `greedy_rows`, `values` and `curves` are worked out once, so they are for after `run`."""

    def __init__(self, setup: Setup, watch: Watch) -> None:
        self.setup, self.model, self.features, self.number = setup, setup.model, setup.features, 0
        self.agent = _new_agent(setup, self.learner)
        self.log = new_log(self.agent, setup.length, watch, self.learns_v)
        zero = 0 if self.model.exact else 0.0
        self.clock = Clock(earned=zero, gathered=zero)
        self.runs = 1
        """How many runs its estimates are the mean of."""
        self.has_median_policy = False
        """Whether `greedy_rows` are those of one of these runs, and not those of their mean."""
        self._planned_rows: Indices | None = None
        widest, width = int(np.diff(self.model.row_start).max()), max(self.agent.features.shape[1], 1)
        work = _WORK_OF_A_STEP + setup.lookahead + 2 * (widest + 2) * width
        self.work = work * (1 + setup.planning) + _WORK_OF_TRACES * (setup.trace_decay is not None)
        """Of one step."""
        self._error_work = error_work(self.agent, watch.states)

    def another(self, number: int) -> Self:
        """The run of that number, with chances of its own. This one must not have begun."""
        other, agent = copy(self), self.agent
        changing = {
            name: _copied(getattr(agent, name)) for name in Agent._fields[Agent._fields.index("alpha") :]
        }
        other.agent, other.log, other.number = agent._replace(**changing), _copied(self.log), number
        if self.learner.is_random:
            other.agent.stream[:] = new_stream(self.setup.seed, number)
        return other

    def averaged(self, runs: int, values: Numbers, curves: Curves) -> Self:
        """Itself as the mean of so many runs, once its agent, log and clock hold their means."""
        for name in ("q", "_q", "greedy_rows"):
            vars(self).pop(name, None)
        self.runs, self.values, self.curves = runs, values, curves
        return self

    @property
    def learner(self) -> Learner:
        return learner_named(self.setup.method)

    @property
    def learns_v(self) -> bool:
        return self.learner.learns_v and not self.features

    @cached_property
    def q(self) -> Numbers | None:
        """The value of each row, which for a terminal state's is its reward. None where it is not learned."""
        return self._q if self.learner.learns_q or self.agent.chooses else None

    @cached_property
    def _q(self) -> Numbers:
        agent, owner = self.agent, self.model.state_of_row
        q = agent.features @ agent.estimates if self.features else agent.estimates[: len(owner)]
        q = np.where(agent.updates[: len(owner)] == 0, np.nan, q) if self.learner.plan else q
        return np.where(agent.terminal[owner], agent.terminal_value[owner], q)

    @cached_property
    def greedy_rows(self) -> Indices:
        """Each state's best row. A tie goes to the one that was asked for, or else to the first."""
        firsts, owner = self.model.row_start[:-1], self.model.state_of_row
        signed = np.where(self._q == self._q, self.agent.sign[owner] * self._q, -np.inf)
        is_best = signed == np.maximum.reduceat(signed, firsts)[owner]
        best = np.flatnonzero(is_best)
        rows: Indices = best[np.searchsorted(best, firsts)]
        if (asked := self.setup.tie_row) is not None:
            return np.where(is_best[asked], asked, rows)
        return rows if self._planned_rows is None or self.runs > 1 else self._planned_rows

    @cached_property
    def values(self) -> Numbers:
        """V where it is learned, else the best Q."""
        rows = self.model.row_count
        return (
            self.agent.estimates[rows : rows + self.model.state_count]
            if self.learns_v
            else self._q[self.greedy_rows]
        )

    @property
    def greedy_path(self) -> list[int]:
        """From a single start, each greedy action's likeliest next state, until it ends or repeats."""
        model, start = self.model, self.model.initial_distribution(self.setup.start).states
        path = {int(start[0]): None} if len(start) == 1 else {}
        while path:
            row = self.greedy_rows[next(reversed(path))]
            own = slice(*model.transition_start[row : row + 2])
            chances = model.probability[own]
            if not len(chances) or 1 - chances.sum() > chances.max():
                break
            if (state := int(model.successor[own][chances.argmax()])) in path:
                return [*path, state]
            path[state] = None
        return list(path)

    @cached_property
    def curves(self) -> Curves:
        return Curves.of(self.log, self.clock.episodes)

    @property
    def measures(self) -> list[str]:
        """Those of its curves that mean something."""
        watch = self.log.watch
        lacking = ["share"] * (not watch.openings.any()) + ["error", "squared_error"] * (
            not len(watch.states)
        )
        return [name for name in MEASURES if name not in lacking]

    @property
    def reward_by_step(self) -> dict[int, Number]:
        """The sum of the rewards so far, at even intervals."""
        marks = slice(self.log.counters[0])
        noted = dict(zip(self.log.steps[marks].tolist(), self.log.earned[marks].tolist(), strict=True))
        return noted | {self.clock.steps: self.clock.earned}

    def from_start(self, values: Numbers) -> Number:
        """The mean of the values over the states in which episodes are meant to begin."""
        is_played = isinstance(self.setup.experience, Environment)
        states, chances = (
            playable_start(self.model, self.setup.start) if is_played else self.model.initial_distribution()
        )
        with np.errstate(invalid="ignore"):
            mean: Number = np.dot(values[states], chances)
        return mean

    def has_diverged(self) -> bool:
        """Whether features or traces give values that dwarf both any return and the initial ones."""
        experience, discount = self.setup.experience, self.model.discount
        if self.agent.diverged[0] or not (self.features or self.agent.traces):
            return bool(self.agent.diverged[0])
        if isinstance(experience, Environment):
            rewards = abs(experience.dynamics.reward).max() + abs(experience.dynamics.state_reward).max()
        else:
            rewards = abs(experience.reward).max() + abs(self.agent.terminal_value).max()
        horizon = min(self.clock.steps, 1 / (1 - discount) if discount < 1 else self.model.state_count)
        first = self.features.values @ self.features.weights if self.features else self.setup.initial_values
        plausible = rewards * horizon + (0 if first is None else abs(first).max())
        return bool(abs(self._q if self.features else self.agent.estimates).max() > _FAR_BEYOND * plausible)

    def run(
        self,
        on_pause: Callable[[int, float], None],
        tracer: UpdateTracer | None = None,
        record: Callable[[Indices, Indices], None] | None = None,
    ) -> None:
        """After each batch, `on_pause` hears the steps and the share done, and `record` what was played."""
        agent, experience, length = self.agent, self.setup.experience, self.setup.length
        agent, on_step = (agent._replace(on_update=tracer.updated), tracer.saw) if tracer else (agent, None)
        random, most = (
            np.random.default_rng([self.setup.seed, self.number]),
            max(_WORK_BETWEEN_PAUSES // self.work, 1),
        )
        stages = len(experience.outcomes) if isinstance(experience, Environment) else 0
        chances, room = np.empty((most, 3)), np.zeros((1 + stages, 2 * most if record else 0), np.int64)
        # At first the least that the run takes, and from then on what the next batch does.
        batch, work = min(_FIRST_BATCH, most), self.least_work
        while (
            self.clock.steps < length.steps
            and self.clock.episodes < length.episodes
            and not agent.diverged[0]
        ):
            sources: tuple[Any, ...] = (None, experience)
            if isinstance(experience, Environment):
                # Here, since Numba crashes if Ctrl-C comes while it takes a generator.
                random.random(out=chances[:batch])
                sources = (experience._replace(chances=chances, episodes=room[0], outcomes=room[1:]), None)
            take_steps = self.loop_for(work, is_traced=tracer is not None)
            pause = min(length.steps, self.clock.steps + batch)
            clock, kept = take_steps(agent, self.log, *sources, on_step, length, pause, self.clock)
            self.clock, batch = Clock(*clock), min(4 * batch, most)
            work = batch * self.work
            if record:
                record(room[0, :kept], room[1:, :kept].T)
            share = max(self.clock.steps / length.steps, self.clock.episodes / length.episodes)
            on_pause(self.clock.steps, share)
        if self.learner.plan:
            self._planned_rows = self.learner.plan(self.agent, self.model)

    @property
    def least_work(self) -> int:
        fewest = min(self.setup.length)
        return fewest * self.work + min(fewest, len(self.log.points)) * self._error_work

    def loop_for(self, work: int, is_traced: bool = False) -> Callable[..., Any]:
        with _COMPILING:
            return loop_of(self.learner.update).sized(min(work, 10**7), exact=is_traced or self.model.exact)


def _copied(part: Any) -> Any:
    """An array, or named tuples of them, to be changed apart from the original."""
    if isinstance(part, tuple):
        return type(part)(*map(_copied, part))
    return part.copy() if isinstance(part, np.ndarray) else part


def _new_agent(setup: Setup, learner: Learner) -> Agent:
    model, number = setup.model, setup.model.reward.dtype
    lookahead = setup.longest_episode if learner.takes_whole_episodes else setup.lookahead
    opposed = np.zeros(model.state_count, bool) if model.opponent is None else model.opponent
    exploring_rows, ring = np.flatnonzero(setup.explorable), 1 << lookahead.bit_length()
    terminal_value = np.where(model.terminal, model.reward[model.row_start[:-1]], 0)
    v = np.where(model.terminal, terminal_value, 0 if setup.initial_values is None else setup.initial_values)
    q = np.where(setup.idle, 0, v[model.state_of_row])
    table = np.concatenate([q, v, *[q] * learner.further_tables])
    estimates = setup.features.weights.copy() if setup.features else table
    return Agent(
        row_start=model.row_start.astype(np.int64),
        state_of_row=model.state_of_row.astype(np.int32),
        sign=np.where(opposed, -model.goal.sense, model.goal.sense).astype(number),
        terminal=model.terminal.copy(),
        terminal_value=terminal_value,
        features=setup.features.values if setup.features else np.zeros((0, 0)),
        discount=model.discount if model.exact else float(model.discount),
        lookahead=lookahead,
        exploring_start=np.searchsorted(exploring_rows, model.row_start),
        exploring_rows=exploring_rows,
        tie_row=np.zeros(0, np.int64) if setup.tie_row is None else setup.tie_row,
        # With no policy any will do: it is never read, and kernels are spared a second compilation.
        policy=policy_arrays(setup.policy or Policy(model.row_start, model.row_start[:-1])),
        chooses=setup.chooses,
        starts_at_random=setup.chooses and setup.exploring_starts,
        alpha=setup.alpha,
        epsilon=setup.epsilon,
        estimates=estimates,
        first_nonzero=np.repeat(np.where(estimates == 0, NEVER, 0)[:, None], 2, axis=1),
        updates=np.zeros(len(table), np.int64),
        visits=np.zeros(len(v), np.int64),
        diverged=np.zeros(1, bool),
        buffered_row=np.zeros(ring, np.int64),
        buffered_reward=np.zeros(ring, number),
        buffered_return=np.zeros(ring, number),
        traces=_new_traces(setup, estimates),
        stream=new_stream(setup.seed, 0),
        own=learner.own(setup),
    )


def _new_traces(setup: Setup, estimates: Numbers) -> Traces | None:
    if setup.trace_decay is None:
        return None
    exact_decay = setup.model.discount * setup.trace_decay
    decay, negligible = (exact_decay, 0) if setup.model.exact else (float(exact_decay), _NEGLIGIBLE_TRACE)
    eligibility, alpha = np.zeros((2, len(estimates)), estimates.dtype)
    # Unsigned, so that the compiled loop need not look out for negative indices.
    active = np.zeros(len(estimates), np.uint32)
    return Traces(decay, negligible, eligibility, alpha, active, np.zeros(1, np.int64))
