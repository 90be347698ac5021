"""The loop of UCT (Kocsis and Szepesvari, 2006): select, expand, play out, back up."""

from math import inf, sqrt

from mdp_engine.mcts.tree import NONE, ROOT, Rules, Tree, Uniforms
from mdp_engine.model.sampling import Dynamics, draw_outcome
from mdp_engine.model.tensors import END
from mdp_engine.support.kernels import Kernel, helper

DRAWS_A_STEP = 2


@Kernel
def iterate(
    rules: Rules, tree: Tree, uniforms: Uniforms, iterations: int, most_steps: int
) -> tuple[int, int, int]:
    """Grow the tree. Returns the iterations, the steps and the playouts that were cut short.

    It stops early past `most_steps`, or where the uniform draws might not last another iteration.
    """
    done = steps = cut = 0
    spare = len(uniforms.chances) - DRAWS_A_STEP * rules.depth
    while done < iterations and steps < most_steps and uniforms.used[0] <= spare:
        leaf_depth = descend(rules, tree, uniforms)
        value, last_depth, was_cut = play_out(rules, tree, uniforms, leaf_depth)
        back_up(rules, tree, leaf_depth, value)
        done, steps, cut = done + 1, steps + last_depth, cut + was_cut
    return done, steps, cut


@helper
def descend(rules: Rules, tree: Tree, uniforms: Uniforms) -> int:
    """Select and expand, down to a new node or to one where no action is taken. Returns its depth."""
    dynamics, nodes, path = rules.dynamics, tree.nodes, tree.path
    node, state, depth = path.node[0], nodes.state[ROOT], 0
    while not depth or (nodes.visits[node] and _can_act(rules, state, depth)):
        branch = nodes.chosen[node]
        if branch == NONE:
            branch = _expand(tree, node, _draw_row(dynamics, uniforms, state, nodes.tried[node]))
        outcome = _draw_outcome(dynamics, uniforms, tree.branches.row[branch])
        node = _reach(tree, branch, dynamics.successor[outcome])
        state = nodes.state[node]
        path.branch[depth], path.outcome[depth], path.node[depth + 1] = branch, outcome, node
        depth += 1
    return depth


@helper
def play_out(rules: Rules, tree: Tree, uniforms: Uniforms, depth: int) -> tuple[float, int, bool]:
    """Act at random from the leaf. Returns the return, the depth reached, and whether it was cut."""
    dynamics, state = rules.dynamics, tree.nodes.state[tree.path.node[depth]]
    value, weight = 0.0, 1.0
    while _can_act(rules, state, depth):
        outcome = _draw_outcome(dynamics, uniforms, _draw_row(dynamics, uniforms, state, 0))
        value += weight * (dynamics.state_reward[state] + dynamics.reward[outcome])
        weight *= rules.discount
        tree.path.outcome[depth], state = outcome, dynamics.successor[outcome]
        depth += 1
    is_over = state == END or depth == rules.horizon
    if not is_over and dynamics.terminal[state]:
        value, is_over = value + weight * dynamics.state_reward[state], True
    return value, depth, not is_over


@helper
def back_up(rules: Rules, tree: Tree, depth: int, value: float) -> None:
    """Credit each node and branch above the leaf with R(s) + r + discount * (the return below)."""
    dynamics, nodes, branches, path = rules.dynamics, tree.nodes, tree.branches, tree.path
    nodes.visits[path.node[depth]] += 1
    nodes.total[path.node[depth]] += value
    for level in range(depth - 1, -1, -1):
        node, branch = path.node[level], path.branch[level]
        state = nodes.state[node]
        value = dynamics.state_reward[state] + dynamics.reward[path.outcome[level]] + rules.discount * value
        nodes.visits[node] += 1
        nodes.total[node] += value
        path.value[level] = value
        count, total = branches.visits[branch] + 1, branches.total[branch] + value
        branches.visits[branch], branches.total[branch] = count, total
        branches.mean[branch], branches.inverse_root[branch] = total / count, 1 / sqrt(count)
        # Selecting now, not on the way down, lets the processor work on several levels at once.
        if nodes.tried[node] == dynamics.row_start[state + 1] - dynamics.row_start[state]:
            nodes.chosen[node] = select(tree, node, rules.sign[state])


@helper
def select(tree: Tree, node: int, sign: int) -> int:
    """UCB1: the first branch with the highest `sign * mean + c * sqrt(log N / n)`."""
    branches, exploration, highest = tree.branches, tree.exploration_term[tree.nodes.visits[node]], -inf
    best: int = tree.nodes.first_branch[node]
    branch = best
    while branch != NONE:
        score = sign * branches.mean[branch] + exploration * branches.inverse_root[branch]
        best = branch if score > highest else best
        highest = score if score > highest else highest
        branch = branches.following[branch]
    return best


@helper
def _expand(tree: Tree, node: int, row: int) -> int:
    """A new branch, for the state's untried row that has the rank of `row` among all its rows."""
    nodes, branches = tree.nodes, tree.branches
    tree.newest[1] += 1
    branch: int = tree.newest[1]
    before, after = branch, nodes.first_branch[node]
    while after != NONE and branches.row[after] <= row:
        before, after, row = after, branches.following[after], row + 1
    if before == branch:
        nodes.first_branch[node] = branch
    branches.following[before] = branch
    branches.node[branch], branches.row[branch], branches.following[branch] = node, row, after
    nodes.tried[node] += 1
    return branch


@helper
def _reach(tree: Tree, branch: int, state: int) -> int:
    """The branch's child for this state, made if there is none."""
    nodes = tree.nodes
    node: int = tree.branches.child[branch]
    above = node
    while node != NONE and nodes.state[node] != state:
        above, node = node, nodes.lower[node] if state < nodes.state[node] else nodes.higher[node]
    if node == NONE:
        tree.newest[0] += 1
        node = tree.newest[0]
        nodes.state[node], nodes.parent[node] = state, branch
        if above == NONE:
            tree.branches.child[branch] = node
        elif state < nodes.state[above]:
            nodes.lower[above] = node
        else:
            nodes.higher[above] = node
    return node


@helper
def _can_act(rules: Rules, state: int, depth: int) -> bool:
    return state != END and not rules.dynamics.terminal[state] and depth < rules.depth


@helper
def _draw_row(dynamics: Dynamics, uniforms: Uniforms, state: int, fewer: int) -> int:
    """Uniformly, among the state's rows without the last `fewer`."""
    first: int = dynamics.row_start[state]
    return first + int(_next_uniform(uniforms) * (dynamics.row_start[state + 1] - first - fewer))


@helper
def _draw_outcome(dynamics: Dynamics, uniforms: Uniforms, row: int) -> int:
    first: int = dynamics.outcome_start[row]
    is_certain = dynamics.outcome_start[row + 1] == first + 1
    return first if is_certain else draw_outcome(dynamics, row, _next_uniform(uniforms))


@helper
def _next_uniform(uniforms: Uniforms) -> float:
    used = uniforms.used[0]
    uniforms.used[0] = used + 1
    return float(uniforms.chances[used])
