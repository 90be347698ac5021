"""A directed graph in CSR form, its transpose, and breadth-first search."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdp_engine.solvers.graph.components import Components, strong_components
from mdp_engine.support.arrays import Flags, Indices, unsigned
from mdp_engine.support.kernels import LEAD, Kernel, helper, prefetch

UNREACHED = 2**31 - 1
_PROBED_STATES, _DEEP = 2_000, 8
"""Within 8 steps a lattice of up to four dimensions has fewer states than this, and a random network more."""
_EDGES_AHEAD = 64
"""How far to prefetch. It makes reversing a million shuffled states two to five times as fast."""
_GIANT = 32
"""Where one state in so many lies in the first large component, nearly all do, as a rule."""
_DENSE_DEGREE = 200
"""With so many edges a state, a search of 2,000 states costs as much as a sweep of many more."""


class BreadthFirst(NamedTuple):
    order: Indices
    """The states reached, nearest first."""
    distance: Indices
    """For every state, in edges; `UNREACHED` for the others."""

    @property
    def reached(self) -> Flags:
        return self.distance < UNREACHED

    @property
    def depth(self) -> int:
        return int(self.distance[self.order[-1]]) if len(self.order) else 0


@dataclass(eq=False)
class Graph:
    edge_start: Indices
    target: Indices

    @property
    def state_count(self) -> int:
        return len(self.edge_start) - 1

    @cached_property
    def components(self) -> Components:
        found: Components | None = vars(self).get("fragments")
        return found or strong_components(self.edge_start, self.target, self.state_count)

    @cached_property
    def fragments(self) -> Components | None:
        """The components, unless the search soon meets one that seems to hold most of the states.

        In a dense graph it stops at the first cycle, as even a short search reads many edges.
        """
        most = 1 if self.is_dense else self.state_count // _GIANT + 1
        found = strong_components(self.edge_start, self.target, most)
        return found if len(found.order) == self.state_count else None

    @property
    def acyclic(self) -> Components | None:
        """The components if each is one state. Self-loops are allowed."""
        found: Components | None = vars(self).get("components") or self.fragments
        return found if found and not found.on_cycles else None

    @property
    def is_dense(self) -> bool:
        return len(self.target) > min(_DENSE_DEGREE, self.state_count) * self.state_count

    @cached_property
    def is_deep(self) -> bool:
        """Whether samples show a large diameter, as a lattice has and a random network has not."""
        if self.is_dense:
            return False
        probes = (np.array([self.state_count * fifth // 5]) for fifth in (1, 2, 4))
        return any(self.breadth_first(probe, _PROBED_STATES).depth >= _DEEP for probe in probes)

    def reversed(self) -> "Graph":
        """The same edges the other way round, without repeats or self-loops."""
        edge_start = np.zeros(self.state_count + 2, self.edge_start.dtype)
        target = np.empty(len(self.target), np.int32)
        _reverse.sized(2 * len(self.target))(*self.arrays, unsigned(edge_start), unsigned(target))
        return Graph(edge_start[:-1], target[: edge_start[-1]])

    def breadth_first(self, sources: Indices, most: int = UNREACHED) -> BreadthFirst:
        """Search from distinct sources, until about `most` states are reached."""
        order = np.empty(self.state_count, np.int32)
        distance = np.full(self.state_count, UNREACHED, np.int32)
        order[: len(sources)], distance[sources] = sources, 0
        search = _breadth_first_search.sized(min(len(self.target), 10 * most))
        reached = search(*self.arrays, unsigned(order), distance, len(sources), most)
        return BreadthFirst(order[:reached], distance)

    @property
    def arrays(self) -> tuple[Indices, Indices]:
        return unsigned(self.edge_start, frozen=True), unsigned(self.target, frozen=True)


@helper
def _ahead(target: Indices, edge: int, lead: int, count: int) -> int:
    """The target of an edge so much further on, or else of the last of `count`."""
    return int(target[min(int(np.int64(edge)) + lead, count - 1)])


@Kernel
def _reverse(edge_start: Indices, target: Indices, reversed_start: Indices, source: Indices) -> None:
    count = len(edge_start) - 1
    latest = np.empty(count, np.uint32)
    for state in range(count):
        latest[state] = state
    kept, kept_start = np.empty(len(target) + 1, np.uint32), np.zeros(count + 1, np.int64)
    size = 0
    for state in range(count):
        latest[state] = state
        for edge in range(edge_start[state], edge_start[state + 1]):
            prefetch(latest, _ahead(target, edge, _EDGES_AHEAD, len(target)))
            # Counting a repeat as 0 is quicker than a branch that cannot be predicted.
            fresh = int(latest[target[edge]] != state)
            latest[target[edge]], kept[size] = state, target[edge]
            size += fresh
        kept_start[state + 1] = size
    for edge in range(size):
        prefetch(reversed_start, _ahead(kept, edge, _EDGES_AHEAD, size))
        reversed_start[kept[edge] + 2] += 1
    for state in range(count):
        reversed_start[state + 2] += reversed_start[state + 1]
    for state in range(count):
        for edge in range(kept_start[state], kept_start[state + 1]):
            prefetch(reversed_start, _ahead(kept, edge, _EDGES_AHEAD, size))
            prefetch(source, reversed_start[_ahead(kept, edge, _EDGES_AHEAD // 2, size) + 1])
            source[reversed_start[kept[edge] + 1]] = state
            reversed_start[kept[edge] + 1] += 1


@Kernel
def _breadth_first_search(
    edge_start: Indices, target: Indices, order: Indices, distance: Indices, reached: int, most: int
) -> int:
    head = 0
    while head < reached < min(most, len(order)):
        if head + 2 * LEAD < reached:
            prefetch(edge_start, order[head + 2 * LEAD])
            prefetch(target, edge_start[order[head + LEAD]])
        state = order[head]
        head += 1
        for edge in range(edge_start[state], edge_start[state + 1]):
            if distance[target[edge]] == UNREACHED:
                distance[target[edge]], order[reached] = distance[state] + 1, target[edge]
                reached += 1
    return reached
