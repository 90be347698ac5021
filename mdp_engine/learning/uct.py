"""The loop of UCT (Kocsis and Szepesvari, 2006): select, expand, play out, back up.

A *node* is a state as reached by one path. A *branch* is an action that a node has tried, and has a
child for each next state drawn so far. Both are numbered as they are made, at most one of each in an
iteration, so memory does not depend on how many actions or outcomes a world has. Returns stand as
written: whoever minimises looks for the lowest.
"""

from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.model.dynamics import Dynamics, pick
from mdp_engine.model.kernels import Kernel
from mdp_engine.model.tensors import END

ROOT = NONE = 0
"""The root is nobody's child and branches count from 1, so in a link 0 means that there is none."""
_DOUBLES = ("total", "mean", "doubt", "value")


class Rules(NamedTuple):
    dynamics: Dynamics
    sign: Any
    """(states,): 1 where whoever moves wants the highest return, -1 where the lowest."""
    discount: float
    horizon: int
    """Nothing counts after this many steps from the root, not even a terminal state's reward."""
    depth: int
    """No action is taken after this many steps from the root. At most `horizon`."""


class Nodes(NamedTuple):
    state: Any
    """Or `END`."""
    parent: Any
    """The branch that leads here."""
    visits: Any
    total: Any
    """Of the returns from this state on."""
    tried: Any
    """How many branches it has."""
    chosen: Any
    """Once it has tried every action, the branch to take at the next visit."""
    first_branch: Any
    lower: Any
    higher: Any
    """The children of one branch form a binary search tree, by state."""


class Branches(NamedTuple):
    node: Any
    row: Any
    following: Any
    """The node's next branch, in the order of its actions."""
    child: Any
    visits: Any
    total: Any
    mean: Any
    doubt: Any
    """1 / sqrt(visits), kept because a branch is compared far more often than it is taken."""


class Trail(NamedTuple):
    """The latest iteration, by the number of steps from the root."""

    node: Any
    branch: Any
    outcome: Any
    value: Any
    """The return that was backed up."""


class Tree(NamedTuple):
    nodes: Nodes
    branches: Branches
    trail: Trail
    newest: Any
    """The numbers of the newest node and the newest branch."""
    boldness: Any
    """c * sqrt(log N), by N."""

    def branches_of(self, node: int) -> list[int]:
        found = [int(self.nodes.first_branch[node])]
        while found[-1] != NONE:
            found.append(int(self.branches.following[found[-1]]))
        return found[:-1]


def new_tree(state: int, iterations: int, depth: int, exploration: float) -> Tree:
    """A root, and room for so many iterations."""

    def room(members: tuple[str, ...], size: int) -> list[Any]:
        return [np.zeros(size, float if name in _DOUBLES else np.uint32) for name in members]

    states = np.zeros(iterations + 1, np.int32)
    states[ROOT] = state
    boldness = np.arange(iterations + 1.0)
    np.sqrt(np.log(boldness[1:], out=boldness[1:]), out=boldness[1:])
    boldness *= exploration
    return Tree(
        Nodes(states, *room(Nodes._fields[1:], iterations + 1)),
        Branches(*room(Branches._fields, iterations + 1)),
        Trail(*room(Trail._fields, depth + 1)),
        np.zeros(2, np.uint32),
        boldness,
    )


@Kernel
def iterate(
    rules: Rules, tree: Tree, random: Any, iterations: int, most_steps: int, watch: Any
) -> tuple[int, int, int]:
    """Grow the tree, stopping early past `most_steps`. Returns the iterations, steps and cut playouts.

    `watch`, which only the uncompiled loop takes, hears of each playout before it is backed up.
    The phases are closures: Numba counts references to every array that a helper is handed, and that
    made the loop ten times slower.
    """
    dynamics, sign, discount, horizon, deepest = rules
    row_start, outcome_start, successor, cumulative, reward, state_reward, terminal, _, _ = dynamics
    nodes, branches, trail, newest, boldness = tree
    state_of, parent, visits, total, tried, chosen, first_branch, lower, higher = nodes
    node_of, row_of, following, child, tries, gathered, mean, doubt = branches
    node_at, branch_at, outcome_at, value_at = trail
    falls_on = pick  # Named here, where Kernel looks for helpers.

    def select(node: int, side: int) -> Any:
        """The first branch with the best mean + c * sqrt(log N / n)."""
        best = branch = first_branch[node]
        bold, highest = boldness[visits[node]], -inf
        while branch != NONE:
            score = side * mean[branch] + bold * doubt[branch]
            best = branch if score > highest else best
            highest = score if score > highest else highest
            branch = following[branch]
        return best

    def expand(node: int, row: int) -> Any:
        """A new branch. `row` is the one that it would take if none had been tried."""
        newest[1] += 1
        before = branch = newest[1]
        after = first_branch[node]
        while after != NONE and row_of[after] <= row:
            before, after, row = after, following[after], row + 1
        if before == branch:
            first_branch[node] = branch
        following[before] = branch
        node_of[branch], row_of[branch], following[branch] = node, row, after
        tried[node] += 1
        return branch

    def draw(row: int) -> Any:
        first, stop = outcome_start[row], outcome_start[row + 1]
        return first if stop == first + 1 else falls_on(cumulative, first, stop, random.random())

    def reach(branch: int, state: int) -> Any:
        """The branch's child for this state, made if there is none."""
        above = node = child[branch]
        while node != NONE and state_of[node] != state:
            above, node = node, lower[node] if state < state_of[node] else higher[node]
        if node == NONE:
            newest[0] += 1
            node = newest[0]
            state_of[node], parent[node] = state, branch
            if above == NONE:
                child[branch] = node
            elif state < state_of[above]:
                lower[above] = node
            else:
                higher[above] = node
        return node

    def descend() -> int:
        """Follow the tree to a new node, or to one where nothing can be done. Returns its depth."""
        node, state, depth = node_at[0], state_of[ROOT], 0
        while not depth or (visits[node] and state != END and not terminal[state] and depth < deepest):
            branch = chosen[node]
            if branch == NONE:
                untried = row_start[state + 1] - row_start[state] - tried[node]
                branch = expand(node, row_start[state] + int(random.random() * untried))
            outcome = draw(row_of[branch])
            node = reach(branch, successor[outcome])
            state = state_of[node]
            branch_at[depth], outcome_at[depth], node_at[depth + 1] = branch, outcome, node
            depth += 1
        return depth

    def play_out(state: int, depth: int) -> tuple[float, int, bool]:
        """Act at random from a state. Returns the return, the depth reached, and whether it was cut."""
        value, weight = 0.0, 1.0
        while state != END and not terminal[state] and depth < deepest:
            outcome = draw(
                row_start[state] + int(random.random() * (row_start[state + 1] - row_start[state]))
            )
            value += weight * (state_reward[state] + reward[outcome])
            weight *= discount
            outcome_at[depth], state = outcome, successor[outcome]
            depth += 1
        is_over = state == END or depth == horizon
        if not is_over and terminal[state]:
            value, is_over = value + weight * state_reward[state], True
        return value, depth, not is_over

    def back_up(depth: int, value: float) -> None:
        """Credit each node and branch above the leaf with R(s) + r + discount * (the return below)."""
        visits[node_at[depth]] += 1
        total[node_at[depth]] += value
        for level in range(depth - 1, -1, -1):
            node, branch = node_at[level], branch_at[level]
            state = state_of[node]
            value = state_reward[state] + reward[outcome_at[level]] + discount * value
            visits[node] += 1
            total[node] += value
            value_at[level] = value
            count, returns = tries[branch] + 1, gathered[branch] + value
            tries[branch], gathered[branch] = count, returns
            mean[branch], doubt[branch] = returns / count, 1 / sqrt(count)
            # Selecting now, not on the way down, lets the processor work on several levels at once.
            if tried[node] == row_start[state + 1] - row_start[state]:
                chosen[node] = select(node, sign[state])

    done = steps = cut = 0
    while done < iterations and steps < most_steps:
        leaf_depth = descend()
        value, last_depth, was_cut = play_out(state_of[node_at[leaf_depth]], leaf_depth)
        if watch is not None:
            watch(leaf_depth, last_depth, value, was_cut)
        back_up(leaf_depth, value)
        done, steps, cut = done + 1, steps + last_depth, cut + was_cut
    return done, steps, cut
