"""The loop of UCT (Kocsis and Szepesvari, 2006): select, expand, play out, back up."""

from math import inf, sqrt

from mdp_engine.mcts.tree import NONE, ROOT, Rules, Tree, Uniforms
from mdp_engine.model.sampling import Dynamics, draw_step
from mdp_engine.model.tensors import END
from mdp_engine.support.kernels import SamplingKernel, helper

DRAWS_A_STEP = 2


@SamplingKernel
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
        value, last_depth, was_cut = play_out(rules, tree, uniforms, leaf_depth, False)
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
        path.row[depth] = tree.branches.row[branch]
        path.reward[depth], state = _step(dynamics, uniforms, state, path.row[depth])
        node = _reach(tree, branch, state)
        path.branch[depth], path.state[depth], path.node[depth + 1] = branch, state, node
        depth += 1
    return depth


@helper
def play_out(
    rules: Rules, tree: Tree, uniforms: Uniforms, depth: int, is_traced: bool
) -> tuple[float, int, bool]:
    """Act at random from the leaf. Returns the return, the depth reached, and whether it was cut."""
    dynamics, state = rules.dynamics, tree.nodes.state[tree.path.node[depth]]
    value, weight = 0.0, 1.0
    while _can_act(rules, state, depth):
        row = _draw_row(dynamics, uniforms, state, 0)
        reward, state = _step(dynamics, uniforms, state, row)
        value, weight = value + weight * reward, weight * rules.discount
        if is_traced:
            tree.path.row[depth], tree.path.reward[depth], tree.path.state[depth] = row, reward, state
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
        value = path.reward[level] + rules.discount * value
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
def _step(dynamics: Dynamics, uniforms: Uniforms, state: int, row: int) -> tuple[float, int]:
    """The reward with R(s), and the next state. A sure one uses up no draw."""
    first = dynamics.outcome_start[row]
    successor, reward = int(dynamics.successor[first]), dynamics.reward[first]
    if dynamics.outcome_start[row + 1] > first + 1 or successor >= len(dynamics.terminal):
        reward, successor = draw_step(dynamics, row, _next_uniform(uniforms), uniforms.no_log, 0)
    return dynamics.state_reward[state] + reward, successor


@helper
def _next_uniform(uniforms: Uniforms) -> float:
    used = uniforms.used[0]
    uniforms.used[0] = used + 1
    return float(uniforms.chances[used])
