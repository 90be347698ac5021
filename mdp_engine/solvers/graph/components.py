"""Strongly connected components, by Tarjan's depth-first search (1972)."""

from typing import NamedTuple

import numpy as np

from mdp_engine.support.arrays import Indices, unsigned
from mdp_engine.support.kernels import Kernel

_FINISHED = 2**31
_SAMPLED_STATES, _SAMPLED_EDGES = 100, 16
"""Enough to tell which way most edges lead, and nothing beside a search."""


class Components(NamedTuple):
    """They are numbered in reverse topological order: no edge leads to a higher number."""

    order: Indices
    """The states, component by component. Within one, only edges that close a cycle lead to a later state."""
    label: Indices
    height: Indices
    """Where there are no cycles, the most states on a path from each state."""
    cycles: Indices
    """(k, 2): where in `order` each component of several states begins and stops."""
    self_loops: int
    """How many states that are a component alone lead to themselves."""
    on_cycles: int
    """The number of states in components of several."""
    largest: int
    """The number of states in the largest component."""

    @property
    def cyclic(self) -> slice:
        """The stretch of `order` from the first component of several states to the last."""
        return slice(int(self.cycles[0, 0]), int(self.cycles[-1, 1])) if len(self.cycles) else slice(0, 0)


def strong_components(edge_start: Indices, target: Indices, most: int) -> Components:
    """It stops, with `order` short, at a component of over `most` states that dwarfs all before it."""
    count = len(edge_start) - 1
    order, label, rank = np.empty(count, np.int32), np.empty(count, np.int32), np.zeros(count, np.uint32)
    search = _tarjan.sized(len(target) + 10 * count)
    arrays = (unsigned(edge_start, True), unsigned(target, True))
    cycles = np.empty((count // 2, 2), np.int64)
    done, cycle_count, *counts = search(*arrays, most, order, label, rank, cycles)
    return Components(order[:done], label, rank, cycles[:cycle_count].copy(), *counts)


@Kernel
def _tarjan(
    edge_start: Indices,
    target: Indices,
    most: int,
    order: Indices,
    label: Indices,
    rank: Indices,
    cycles: Indices,
) -> tuple[int, int, int, int, int]:
    """`rank` is 0 before a visit, then its place among the open states, then `_FINISHED` plus the height.

    It ends as the height alone.
    """
    count = len(order)
    path, waiting = np.empty(count, np.uint32), np.empty(count, np.uint32)
    lowest, highest = np.empty(count, np.uint32), np.empty(count, np.uint32)
    cursor = np.empty(count, np.int64)
    done = components = waiters = cycle_count = self_loops = on_cycles = largest = upward = 0
    # Starting where the edges lead keeps the search shallow, and its reads in order.
    for sample in range(0, count, count // _SAMPLED_STATES + 1):
        for edge in range(
            edge_start[sample], min(edge_start[sample + 1], edge_start[sample] + _SAMPLED_EDGES)
        ):
            upward += int(target[edge] > sample) - int(target[edge] < sample)
    for index in range(count):
        root = count - 1 - index if upward > 0 else index
        depth = 0 if rank[root] == 0 else -1
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if rank[state] == 0:
                rank[state], lowest[depth] = depth + waiters + 1, _FINISHED
                cursor[depth], highest[depth] = edge_start[state], _FINISHED
            low, high, descended = lowest[depth], highest[depth], False
            for edge in range(np.uint64(cursor[depth]), np.uint64(edge_start[state + 1])):
                seen = rank[target[edge]]
                if seen == 0:
                    cursor[depth], path[depth + 1], descended = edge, target[edge], True
                    break
                low, high = min(low, seen), max(high, seen)
            if low < rank[state] and depth + waiters + 1 - low >= max(most, 4 * done):
                return done, 0, 0, 0, 0
            if descended:
                lowest[depth], highest[depth] = low, high
                depth += 1
                continue
            waiting[waiters] = state
            waiters += 1
            if low >= rank[state]:
                begin, top, returns = done, waiters, low == rank[state]
                while waiters and rank[waiting[waiters - 1]] >= rank[state]:
                    waiters -= 1
                for place in range(waiters, top):
                    member = waiting[place]
                    rank[member], label[member], order[done] = high + 1, components, member
                    done += 1
                components, largest = components + 1, max(largest, done - begin)
                if done > begin + 1:
                    cycles[cycle_count, 0], cycles[cycle_count, 1] = begin, done
                    cycle_count, on_cycles = cycle_count + 1, on_cycles + done - begin
                else:
                    self_loops += returns
            elif depth > 0:
                lowest[depth - 1] = min(lowest[depth - 1], low)
            depth -= 1
    for index in range(count):
        rank[index] -= _FINISHED
    return done, cycle_count, self_loops, on_cycles, largest
