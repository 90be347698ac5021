"""What the solvers work on: tensors to maximise, and facts about them that are worked out once."""

from bisect import bisect
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.model.tensors import Tensors
from mdp_engine.solvers.graph.components import Components
from mdp_engine.solvers.graph.digraph import BreadthFirst, Graph
from mdp_engine.solvers.rows import (
    Rows,
    copy_rows,
    list_flagged,
    list_self_loops,
    measure_rows,
    skip_unflagged,
)
from mdp_engine.support import arrays
from mdp_engine.support.arrays import Flags, Indices, Numbers
from mdp_engine.support.threads import in_shares, share_count

_SMALL = 20_000
"""A few dozen interpreted sweeps of this size take as long as importing Numba."""
_MOST_NEAR = 400_000
"""Fewer values are so near in the cache that prefetching them costs more than it saves."""
_NOBODY = np.zeros(0, bool)
_NOBODY.flags.writeable = False
_MEMBERS = [member.name for member in fields(Tensors)]
_members_of = attrgetter(*_MEMBERS)
_by_transitions: WeakValueDictionary[tuple[int, ...], "Problem"] = WeakValueDictionary()
"""By the identity of their arrays, which models that differ only in their rewards share."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(Tensors):
    """Tensors whose rewards are to be maximised.

    A row is *idle* if it pays nothing and leads only to its own state. Taking it for ever earns 0,
    so it counts as a way to stop: that is how array libraries write the end of an episode.
    """

    is_always_proper: bool = False
    """Whether every policy is known to be proper: to stop with probability 1."""

    @staticmethod
    def of(model: Model) -> "Problem":
        """The model's one problem, so that its graph is analysed once however many commands ask."""
        if (problem := vars(model).get("problem")) is None:
            members = dict(zip(_MEMBERS, _members_of(model), strict=True))
            members["reward"] = model.reward if model.goal.sense > 0 else 0 - model.reward
            if model.opponent is not None and not model.opponent.any():
                members["opponent"] = None
            problem = vars(model)["problem"] = Problem(**members)
            identity = id(model.row_start), id(model.transition_start), id(model.successor)
            if earlier := _by_transitions.get(identity):
                vars(problem).update(graph=earlier.graph, self_loops=earlier.self_loops)
            else:
                _by_transitions[identity] = problem
        return problem

    @cached_property
    def size(self) -> int:
        """The work of one sweep."""
        return self.transition_count + 2 * self.row_count

    @property
    def is_small(self) -> bool:
        """Whether it can be solved sooner than compiled code is loaded."""
        return self.size <= _SMALL

    @cached_property
    def rows(self) -> Rows:
        indices = map(arrays.unsigned, (self.row_start, self.transition_start, self.successor))
        opponent = _NOBODY if self.opponent is None else self.opponent
        misses_cache = self.state_count > _MOST_NEAR and self.is_scattered
        return Rows._make((*indices, self.probability, self.reward, self.discount, opponent, misses_cache))

    @cached_property
    def states(self) -> Indices:
        return np.arange(self.state_count, dtype=np.int32)

    @cached_property
    def every_state(self) -> tuple[Indices, Indices]:
        """As kernels take them: the states in order, and the one span that covers them."""
        return arrays.unsigned(self.states), np.array([[0, self.state_count]])

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.transition_start[self.row_start], self.successor)

    @cached_property
    def components(self) -> Components | None:
        """The strongly connected components, where they are worth solving one by one.

        Where one is large they are not, unless the search for end components needs them anyway.
        """
        graph = self.graph
        if self.is_small or not (self.discount < 1 or self.is_stochastic_shortest_path or graph.is_dense):
            return graph.components
        return graph.fragments

    @cached_property
    def predecessors(self) -> Graph:
        return self.graph.reversed()

    @cached_property
    def shares(self) -> list[tuple[int, int]]:
        """Ranges of states, one for each thread, with equal numbers of transitions and rows."""
        if self.exact or (count := share_count(self.size)) == 1:
            return [(0, self.state_count)]

        def work_before(state: int) -> int:
            return int(self.transition_start[self.row_start[state]]) + 2 * int(self.row_start[state])

        marks = (self.size * share // count for share in range(1, count))
        cuts = (bisect(range(self.state_count), mark, key=work_before) for mark in marks)
        return list(pairwise([0, *cuts, self.state_count]))

    @cached_property
    def is_scattered(self) -> bool:
        """Whether many transitions lead to a state whose number is far away, and so miss the cache."""
        moves, rows = arrays.sampled_elements(self.transition_start)
        is_far = 10 * abs(self.successor[moves] - self.owner(rows)) > self.state_count
        return bool(3 * is_far.sum() > len(moves))

    @property
    def sampled_rewards(self) -> Numbers:
        """About a thousand. The stride is odd, so that it does not keep to one action of two or four."""
        return self.reward[:: self.row_count // 1000 | 1]

    @cached_property
    def self_loops(self) -> Indices:
        """The rows whose one transition leads back to their own state."""
        found = np.empty(self.row_count + 1, np.int64)
        return found[: list_self_loops.sized(self.row_count, self.exact)(self.rows, found)].copy()

    @cached_property
    def idle(self) -> Indices:
        return np.extract(self.reward[self.self_loops] == 0, self.self_loops)

    @cached_property
    def absorbing(self) -> Indices:
        """The states whose rows are all idle."""
        return self._states_with_only(self.idle)

    @cached_property
    def stops(self) -> Flags:
        """The rows that may end the episode, or are idle."""
        stops = self.may_end.copy()
        stops[self.idle] = True
        return stops

    @property
    def dead_ends(self) -> Flags:
        """The rows that may end the episode short of a `target` that must be reached."""
        return (
            np.zeros_like(self.may_end)
            if self.target is None
            else self.may_end & ~self.target[self.state_of_row]
        )

    @cached_property
    def exits(self) -> Indices:
        """The states in which an episode may end, or which are never left."""
        return np.union1d(self.states_with(self.may_end), self._states_with_only(self.self_loops))

    @cached_property
    def distance_to_stop(self) -> BreadthFirst:
        """A backward search from the states that have a row that stops."""
        return self.predecessors.breadth_first(self.states_with(self.stops))

    @cached_property
    def final(self) -> Flags:
        """The states that lead to no other."""
        final: Flags = np.diff(self.graph.edge_start) == 0
        final[self.absorbing] = True
        return final

    @cached_property
    def is_stochastic_shortest_path(self) -> bool:
        """Whether each row that is sure to go on has a negative reward, so that improper policies earn -inf.

        With a proper policy, that is the stochastic shortest path condition (Bertsekas and Tsitsiklis, 1991).
        """

        def all_may_finish(rows: Indices) -> bool:
            start, transitions = arrays.pick_runs(self.transition_start, rows)
            is_final = self.final[self.successor[transitions]]
            finishes = arrays.reduce_runs(np.logical_or, is_final, start, False)
            return bool((finishes | self.stops[rows]).all())

        sample = np.arange(0, self.row_count, self.row_count // 64 + 1)
        if not all_may_finish(sample[self.reward[sample] >= 0]):
            return False
        return all_may_finish(np.flatnonzero(self.reward >= 0))

    def states_with(self, rows: Flags) -> Indices:
        return self.states_of(np.flatnonzero(rows))

    def _states_with_only(self, rows: Indices) -> Indices:
        """The states all of whose rows are among these, which ascend."""
        if not len(rows):
            return rows
        owner = self.owner(rows)
        firsts = np.flatnonzero(np.diff(owner, prepend=-1))
        states, counts = owner[firsts], np.diff(firsts, append=len(rows))
        return np.extract(self.row_start[states + 1] - self.row_start[states] == counts, states)

    def states_of(self, rows: Indices) -> Indices:
        """The distinct states of some ascending rows."""
        owner = self.owner(rows)
        return owner[np.diff(owner, prepend=-1) > 0] if len(owner) > 1 else owner

    def owner(self, rows: Indices) -> Indices:
        return np.searchsorted(self.row_start, rows.astype(self.row_start.dtype), "right") - 1

    def first(self, rows: Flags) -> Indices:
        """Each state's first flagged row. Every state must have one."""
        first = self.row_start[:-1].copy()
        skip_unflagged.sized(self.row_count // 2)(rows, arrays.unsigned(first))
        return first

    def zeros(self, count: int | None = None) -> Numbers:
        return np.zeros(self.state_count if count is None else count, self.reward.dtype)

    def is_lost_in_rounding(self, values: Numbers) -> bool:
        """Whether the values are so large that their rounding error comes near the largest reward."""
        return not 100 * self.rounding_error(values) <= np.abs(self.reward).max()

    def in_doubles(self) -> "Problem":
        if not self.exact:
            return self
        probability, reward = self.probability.astype(float), self.reward.astype(float)
        return replace(self.with_discount(float(self.discount)), probability=probability, reward=reward)

    def policy(self, rows: Indices) -> Policy:
        """The deterministic policy that takes these rows, one in each state."""
        return Policy(self.row_start, rows)

    def on_the_same_graph(self, **changes: Any) -> "Problem":
        """With fields other than the transitions changed. What is known of the graph is kept."""
        changed = replace(self, **changes)
        vars(changed).update(graph=self.graph, self_loops=self.self_loops, shares=self.shares)
        return changed

    def without_idling(self) -> "Problem":
        """A copy in which the idle rows end the episode. Any components that are known stay the same."""
        copy, known = self.keeping(np.ones(self.row_count, bool)), vars(self.graph)
        vars(copy.graph).update({name: known[name] for name in ("components", "fragments") if name in known})
        return copy

    def rewired(self, start: Indices, successor: Indices, probability: Numbers, **changes: Any) -> "Problem":
        """With other transitions, and any other fields changed too."""
        return replace(self, transition_start=start, successor=successor, probability=probability, **changes)

    def myopic(self) -> "Problem":
        """The rewards alone. A sweep of it equals one from zero values, and reads no transition."""
        start = np.zeros(self.row_count + 1, self.transition_start.dtype)
        return self.rewired(start, self.successor[:0], self.probability[:0])

    def ending_at(self, cut: Flags) -> "Problem":
        """The problem in which each flagged transition ends the episode instead."""
        may_end = self.may_end | arrays.reduce_runs(np.logical_or, cut, self.transition_start, False)
        start = arrays.starts_from(~cut)[self.transition_start]
        return self.rewired(start, self.successor[~cut], self.probability[~cut], may_end=may_end)

    def following(self, policy: Indices) -> "Problem":
        """The Markov chain of a deterministic policy, given as its row in each state."""
        return self.with_rows(policy, np.arange(self.state_count + 1, dtype=self.row_start.dtype))

    def keeping(self, rows: Flags) -> "Problem":
        """Only the flagged rows. If that leaves a state with none, only the graph is of use."""
        row_start = np.zeros_like(self.row_start)
        kept = np.empty(np.count_nonzero(rows) + 1, row_start.dtype)
        kernel = list_flagged.sized(self.row_count)
        kernel(self.rows.row_start, rows, arrays.unsigned(kept), arrays.unsigned(row_start))
        return self.with_rows(kept[:-1], row_start, self.opponent)

    def with_rows(self, rows: Indices, row_start: Indices, opponent: Flags | None = None) -> "Problem":
        """A copy of some rows, grouped by a new `row_start`. The idle ones now end the episode."""
        rows = rows.astype(self.row_start.dtype, copy=False)
        lengths, reward = np.empty(len(rows), self.transition_start.dtype), self.zeros(len(rows))
        may_end = np.empty(len(rows), bool)
        picked, measure = arrays.unsigned(rows, frozen=True), measure_rows.sized(2 * len(rows), self.exact)
        in_shares(partial(measure, self.rows, self.may_end, picked, lengths, reward, may_end), len(rows))
        start = arrays.starts_from(lengths)
        successor, probability = np.empty(start[-1], np.int32), self.zeros(int(start[-1]))
        copy = copy_rows.sized(len(successor), self.exact)
        copies = arrays.unsigned(start), arrays.unsigned(successor), probability
        in_shares(partial(copy, self.rows, picked, *copies), len(rows), len(successor))
        error = self.reward_error[rows] if isinstance(self.reward_error, np.ndarray) else self.reward_error
        by_row = {"reward": reward, "reward_error": error, "may_end": may_end}
        return self.rewired(start, successor, probability, row_start=row_start, opponent=opponent, **by_row)
