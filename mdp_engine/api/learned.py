"""The result of learning, beside the truth where there is a world to ask."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mdp_engine.api.evaluating import evaluate
from mdp_engine.api.result import Result
from mdp_engine.api.solving import solve
from mdp_engine.learning.experience import NEVER, Player, Recorded
from mdp_engine.learning.learner import Learner
from mdp_engine.model.arrays import Indices, Number, Numbers
from mdp_engine.model.model import Model
from mdp_engine.readers.world import World
from mdp_engine.render.blocks import Block, Column, Table, View
from mdp_engine.render.numbers import DIGITS, counted, fixed, json_number, json_numbers, trimmed
from mdp_engine.render.states import (
    MOST_ROWS,
    action_cells,
    grid_layout,
    grids,
    omission,
    policy_title,
    shown_states,
    value_grids,
)
from mdp_engine.solvers.answer import Request
from mdp_engine.solvers.events import as_written
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import solve_problem, under_policy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class LearnedState:
    value: Number
    action: str | None
    """None in a terminal state, and where no action values were learned."""
    q: dict[str, Number]
    visits: int


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Result):
    """Arrays are in state order; `learned["name"]` looks one state up."""

    learner: Learner
    experience: Player | Recorded
    world: World | None
    rates: Mapping[str, str]
    """Alpha and epsilon, as they would be typed."""
    seed: int | None

    @property
    def model(self) -> Model:
        return self.learner.model

    @cached_property
    def values(self) -> Numbers:
        """The best Q, where only Q is learned."""
        return self.learner.values()

    @cached_property
    def q(self) -> Numbers | None:
        """The value of each row of the model. None after `td` on a replay or a given policy."""
        return self.learner.q() if self.learner.rule.learns_q else None

    @cached_property
    def policy(self) -> Indices | None:
        """Each state's greedy action, as an index into that state's actions; -1 in a terminal state."""
        if self.q is None:
            return None
        return np.where(self.model.terminal, -1, self._rows - self.model.row_start[:-1])

    @property
    def visits(self) -> Indices:
        """How often an action was taken in each state or, if it is terminal, an episode ended there."""
        return np.asarray(self.learner.memory.visits)

    @property
    def weights(self) -> dict[str, Number] | None:
        features = self.learner.features
        if features is None:
            return None
        return dict(zip(features.names, self.learner.memory.estimates.tolist(), strict=True))

    @property
    def steps(self) -> int:
        return self.learner.clock.steps

    @property
    def episodes(self) -> int:
        return self.learner.clock.episodes

    @property
    def cumulative_reward(self) -> Number:
        """The sum of all rewards on the way, undiscounted."""
        earned: Number = self.learner.clock.earned
        return earned

    @cached_property
    def true_values(self) -> Numbers | None:
        """What the method is after: the optimal values or, on policy, those of a policy that it was given."""
        if self.world is None:
            return None
        if self._followed is None:
            return solve(self.world).values
        chain = under_policy(Problem.of(self.model), self._followed)
        return as_written(self.model, solve_problem(self.model, chain, Request()).values)

    @cached_property
    def policy_values(self) -> Numbers | None:
        """What the learned policy really earns; in a game, against the best opponent."""
        return None if self.world is None or self.policy is None else evaluate(self.world, self.policy).values

    @cached_property
    def errors(self) -> Numbers | None:
        """How far each learned value is from the true one."""
        return None if self.true_values is None else abs(self.values - self.true_values)

    @cached_property
    def failure(self) -> str:
        """Empty, unless the weights diverged."""
        if not self.learner.has_diverged(self.experience):
            return ""
        return (
            f"after {counted(self.steps, 'step')} the weights give values far beyond any return. "
            "Use a smaller --alpha, or scale the features to about 1"
        )

    def __getitem__(self, name: str | int) -> LearnedState:
        model, state = self.model, self.model.states.index(str(name))
        rows = np.array(() if model.terminal[state] else model.rows_of(state), int)
        return LearnedState(
            value=self.values[state : state + 1].tolist()[0],
            action=None if self.q is None else model.action_name(self._rows[state]) or None,
            q={}
            if self.q is None
            else dict(zip(model.action_names(rows), self.q[rows].tolist(), strict=True)),
            visits=int(self.visits[state]),
        )

    @cached_property
    def _rows(self) -> Indices:
        return self.learner.greedy_rows()

    @property
    def _followed(self) -> Any:
        if isinstance(self.experience, Recorded) or not len(self.experience.policy):
            return None
        is_off_policy = self.learner.method == "q-learning"
        return None if is_off_policy else self.experience.policy > 0

    @property
    def _truth(self) -> str:
        return "optimal" if self._followed is None else "true"

    def fields(self) -> dict[str, Any]:
        model, learner, names = self.model, self.learner, list(self.model.states)

        def by_state(items: Iterable[Any]) -> dict[str, Any]:
            return dict(zip(names, items, strict=True))

        def if_acting(items: Iterable[Any]) -> dict[str, Any]:
            return dict(compress(zip(names, items, strict=True), (~model.terminal).tolist()))

        def by_row(items: list[Any]) -> dict[str, Any]:
            actions, spans = (
                model.action_names(np.arange(model.row_count)),
                pairwise(model.row_start.tolist()),
            )
            return if_acting(dict(zip(actions[a:b], items[a:b], strict=True)) for a, b in spans)

        moments = [
            None if episode == NEVER else {"episode": episode, "step": step}
            for episode, step in learner.memory.first_nonzero.tolist()
        ]
        fields: dict[str, Any] = {"values": by_state(json_numbers(self.values))}
        first: dict[str, Any] = {}
        if self.q is not None:
            fields |= {"q": by_row(json_numbers(self.q)), "policy": if_acting(model.action_names(self._rows))}
        if learner.features:
            weights = json_numbers(learner.memory.estimates)
            fields["weights"] = dict(zip(learner.features.names, weights, strict=True))
            first["weights"] = dict(zip(learner.features.names, moments, strict=True))
        elif self.q is not None:
            first["q"] = by_row(moments)
        if learner.rule.learns_v:
            first["values"] = if_acting(moments[model.row_count :])
        fields |= {"visits": by_state(self.visits.tolist()), "first_nonzero": first}
        if self.true_values is not None:
            fields[f"{self._truth}_values"] = by_state(json_numbers(self.true_values))
            fields["error"] = json_number(self._largest_error()[1], model.exact)
        if self.policy_values is not None:
            fields["policy_values"] = by_state(json_numbers(self.policy_values))
        return fields | self._run_fields()

    def _run_fields(self) -> dict[str, Any]:
        exact = self.model.exact
        return {
            "method": self.learner.method,
            **self.rates,
            "steps": self.steps,
            "episodes": self.episodes,
            "cumulative_reward": json_number(self.cumulative_reward, exact),
            "reward_by_step": {str(step): json_number(earned, exact) for step, earned in self.learner.curve},
            "diverged": bool(self.failure),
            **({"failure": self.failure} if self.failure else {}),
            **({} if self.seed is None else {"seed": self.seed}),
        }

    def table(self) -> Table:
        return self._state_table(np.arange(self.model.state_count))

    def digest(self) -> Table:
        table = self.table()
        kept = [
            place for place, name in enumerate(table.header) if name in ("state", "value", "action", "visits")
        ]
        return Table([table.header[place] for place in kept], [table.columns[place] for place in kept])

    def blocks(self, view: View) -> Iterator[Block]:
        model, features = self.model, self.learner.features
        if self.failure:
            yield self._summary(view.digits)
            return
        if features:
            moments = self._moments(np.arange(len(features.names)))
            columns: list[Column] = [features.names, self.learner.memory.estimates, moments]
            yield Table(["feature", "weight", "non-zero since"], columns)
        if layout := grid_layout(model, view):
            yield from value_grids(layout, "Values", self.values, view)
            if self.q is not None:
                cells = action_cells(model, layout, np.isin(np.arange(model.row_count), self._rows))
                yield from grids(layout, policy_title(model, layout), cells)
            yield from value_grids(layout, "Visits", self.visits, view)
        if not layout or view.everything or (self.learner.rule.learns_v and self._is_by_hand):
            yield self._state_table(states := shown_states(model, view), with_moments=True)
            yield from omission(len(states), model.state_count)
        if self.q is not None and (view.everything or self._is_by_hand):
            yield from self._q_table(self.q, view)
        yield self._summary(view.digits)

    @property
    def _is_by_hand(self) -> bool:
        """Whether the run is of a kind that someone may check update by update."""
        return isinstance(self.experience, Recorded) or self.steps <= MOST_ROWS

    def _state_table(self, states: Indices, with_moments: bool = False) -> Table:
        model = self.model
        columns: dict[str, Column] = {"state": model.states.take(states), "value": self.values[states]}
        if self.q is not None:
            columns["action"] = model.action_names(self._rows[states])
        columns["visits"] = self.visits[states]
        if self.true_values is not None:
            columns[self._truth] = self.true_values[states]
        if self.policy_values is not None:
            columns["earned"] = self.policy_values[states]
        if with_moments and self.learner.rule.learns_v:
            columns["non-zero since"] = self._moments(model.row_count + states)
        return Table(list(columns), list(columns.values()))

    def _q_table(self, q: Numbers, view: View) -> Iterator[Block]:
        model = self.model
        acting = np.flatnonzero(~model.terminal[model.state_of_row])
        rows = acting if view.everything else acting[:MOST_ROWS]
        columns: dict[str, Column] = {
            "state": model.states.take(model.state_of_row[rows]),
            "action": model.action_names(rows),
            "value": q[rows],
            "updates": self.learner.memory.updates[rows],
        }
        if not self.learner.features:
            columns["non-zero since"] = self._moments(rows)
        yield Table(list(columns), list(columns.values()), "Action values")
        yield from omission(len(rows), len(acting), "actions")

    def _moments(self, entries: Indices) -> list[str]:
        return [
            {NEVER: "-", 0: "the start"}.get(episode, f"episode {episode}, step {step}")
            for episode, step in self.learner.memory.first_nonzero[entries].tolist()
        ]

    @property
    def summary(self) -> str:
        return self._summary(DIGITS)

    def _summary(self, digits: int) -> str:
        model, learner = self.model, self.learner
        parts = [learner.method, *(f"{name} {rate}" for name, rate in self.rates.items())]
        if learner.method != "monte-carlo" and learner.lookahead > 1:
            parts.append(f"lookahead {learner.lookahead}")
        parts.append(f"{counted(self.steps, 'step')} in {counted(self.episodes, 'episode')}")
        parts.append(f"cumulative {self._paid} {trimmed(self.cumulative_reward, digits)}")
        line = f"{model.name}: {', '.join(parts)}{'' if self.seed is None else f', seed {self.seed}'}"
        return f"{line}, diverged" if self.failure else "\n".join([line, *self._verdicts(digits)])

    def _verdicts(self, digits: int) -> Iterator[str]:
        if self.true_values is None:
            return
        model, (worst, error) = self.model, self._largest_error()
        line = f"The largest error against the {self._truth} values is {fixed(error, digits)}"
        line += f", at {model.states[worst]}"
        unseen = int(((self.visits == 0) & ~model.terminal).sum())
        yield f"{line}, leaving out {counted(unseen, 'state')} never visited." if unseen else f"{line}."
        if self.policy_values is not None and self._followed is None:
            learned, earned, best = (
                fixed(self._from_start(values), digits)
                for values in (self.values, self.policy_values, self.true_values)
            )
            verb = "earns" if model.sense > 0 else "costs"
            yield f"The start is valued at {learned}. The learned policy {verb} {earned}, the best {best}."

    def _largest_error(self) -> tuple[int, Number]:
        """Among the states that were visited."""
        assert self.errors is not None
        visited = np.flatnonzero(self.visits)
        worst = int(visited[self.errors[visited].argmax()])
        return worst, self.errors[worst]

    def _from_start(self, values: Numbers) -> Number:
        start = self.model.start
        with np.errstate(invalid="ignore"):
            if isinstance(self.experience, Player):
                dynamics = self.experience.dynamics
                mean = values[dynamics.start_state] @ np.diff(dynamics.start_cumulative, prepend=0)
            else:
                mean = (
                    values[start.states] @ start.probability if start else values[~self.model.terminal].mean()
                )
        return mean  # type: ignore[no-any-return]

    @property
    def _paid(self) -> str:
        return "reward" if self.model.sense > 0 else "cost"

    def draw(self, axes: "Axes") -> None:
        self.draw_together(axes, {self.model.name: self})

    @classmethod
    def draw_together(cls, axes: "Axes", results: Mapping[str, Self]) -> None:
        from mdp_engine.render.plots.learning import Course, draw_learning

        courses = [
            Course(
                name=name,
                states=list(result.model.states),
                visits=result.visits,
                curve=np.array(result.learner.curve, float),
                learned=result.values.astype(float),
                true=None if result.true_values is None else result.true_values.astype(float),
            )
            for name, result in results.items()
        ]
        draw_learning(axes, courses, next(iter(results.values()))._paid)
