"""Strongly connected components, by Tarjan's depth-first search (1972)."""

from typing import NamedTuple

import numpy as np

from mdp_engine.support.arrays import Indices, sampled_elements, unsigned
from mdp_engine.support.kernels import Kernel

_FINISHED = 2**31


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
    """Where there are no cycles, how many states lead to themselves."""

    @property
    def cyclic(self) -> slice:
        """The stretch of `order` from the first component of several states to the last."""
        return slice(int(self.cycles[0, 0]), int(self.cycles[-1, 1])) if len(self.cycles) else slice(0, 0)

    @property
    def on_cycles(self) -> int:
        """The number of states in components of several."""
        return int(np.diff(self.cycles).sum())


def strong_components(edge_start: Indices, target: Indices, most_open: int) -> Components:
    """It stops, with `order` short, at a cycle found while `most_open` states await their component."""
    count = len(edge_start) - 1
    order, label, rank = np.empty(count, np.int32), np.empty(count, np.int32), np.zeros(count, np.uint32)
    # Starting where the edges lead keeps the search shallow, and its reads in order.
    edges, source = sampled_elements(edge_start)
    from_the_last = bool(np.sign(target[edges] - source).sum() > 0)
    search = _tarjan.sized(len(target) + 10 * count)
    arrays = (unsigned(edge_start, True), unsigned(target, True))
    cycles = np.empty((count // 2, 2), np.int64)
    done, cycle_count, self_loops = search(*arrays, from_the_last, most_open, order, label, rank, cycles)
    rank -= np.uint32(_FINISHED)
    return Components(order[:done], label, rank, cycles[:cycle_count].copy(), self_loops)


@Kernel
def _tarjan(
    edge_start: Indices,
    target: Indices,
    from_the_last: bool,
    most_open: int,
    order: Indices,
    label: Indices,
    rank: Indices,
    cycles: Indices,
) -> tuple[int, int, int]:
    """`rank` is 0 before a visit, then its number, then `_FINISHED` plus the height."""
    count = len(order)
    path, waiting = np.empty(count, np.uint32), np.empty(count, np.uint32)
    lowest, highest = np.empty(count, np.uint32), np.empty(count, np.uint32)
    cursor = np.empty(count, np.int64)
    visits = done = components = waiters = cycle_count = self_loops = 0
    for index in range(count):
        root = count - 1 - index if from_the_last else index
        depth = 0 if rank[root] == 0 else -1
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if rank[state] == 0:
                visits += 1
                rank[state], lowest[depth] = visits, _FINISHED
                cursor[depth], highest[depth] = edge_start[state], _FINISHED
            low, high, descended = lowest[depth], highest[depth], False
            for edge in range(np.uint64(cursor[depth]), np.uint64(edge_start[state + 1])):
                seen = rank[target[edge]]
                if seen == 0:
                    cursor[depth], path[depth + 1], descended = edge, target[edge], True
                    break
                low, high = min(low, seen), max(high, seen)
            if depth + waiters >= most_open and low < rank[state]:
                return done, 0, 0
            if descended:
                lowest[depth], highest[depth] = low, high
                depth += 1
                continue
            waiting[waiters] = state
            waiters += 1
            if low >= rank[state]:
                self_loops += low == rank[state]
                begin, top = done, waiters
                while waiters and rank[waiting[waiters - 1]] >= rank[state]:
                    waiters -= 1
                for place in range(waiters, top):
                    member = waiting[place]
                    rank[member], label[member], order[done] = high + 1, components, member
                    done += 1
                components += 1
                if done > begin + 1:
                    cycles[cycle_count, 0], cycles[cycle_count, 1] = begin, done
                    cycle_count += 1
            elif depth > 0:
                lowest[depth - 1] = min(lowest[depth - 1], low)
            depth -= 1
    return done, cycle_count, self_loops
