"""What a fixed policy earns: the solution of V = r + discount * P V, one row a state.

States that are on no cycle take one backup each. Only the stretch between the first cycle and the last
is a linear system.
"""

from typing import Any

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers, unsigned
from mdp_engine.model.kernels import Kernel
from mdp_engine.solvers.backup import back_up, new_policy
from mdp_engine.solvers.linear_systems import solve_system
from mdp_engine.solvers.problem import Problem, Rows
from mdp_engine.solvers.system import System, blank_system, filled

_LARGE_CORE = 2_000
_NEGLIGIBLE = 20
"""A core this many times smaller than its chain is solved closely, for next to nothing."""


def chain_values(chain: Problem, guess: Numbers | None = None, residual: float = 0) -> Numbers:
    """The values of a chain that is discounted or sure to end, to that residual or as far as doubles go."""
    values = chain.zeros() if guess is None else guess.copy()
    components, policy = chain.graph.components, new_policy(chain)
    order, cyclic = components.order, components.cyclic
    back_up(chain, order[: cyclic.start], values, values, policy, settle=True)
    if len(core := order[cyclic]):
        if len(core) >= _LARGE_CORE and chain.graph.is_deep:
            core = _farthest_first(chain, core, components.label, values)
        if len(core) * _NEGLIGIBLE < chain.state_count:
            residual /= 1e6
        values[core] = solve_system(*_system(chain, core, values), values[core], residual)
    back_up(chain, order[cyclic.stop :], values, values, policy, settle=True)
    return values


def _farthest_first(chain: Problem, core: Indices, label: Indices, values: Numbers) -> Indices:
    """Within each component, towards the best state, which keeps an incomplete factorisation close."""
    flood = chain.predecessors.flood(core[[values[core].argmax()]])
    ranked = np.concatenate([np.flatnonzero(~flood.reached).astype(np.int32), flood.order[::-1]])
    if len(core) < len(ranked):
        ranked = ranked[(label[ranked] >= label[core[0]]) & (label[ranked] <= label[core[-1]])]
    return ranked if label[core[0]] == label[core[-1]] else ranked[np.argsort(label[ranked], kind="stable")]


def _system(chain: Problem, core: Indices, values: Numbers) -> tuple[System, Numbers]:
    position = np.full(chain.state_count, -1, np.int32)
    position[core] = np.arange(len(core))
    room = int((chain.transition_start[core + 1] - chain.transition_start[core]).sum())
    system, constant = blank_system(len(core), room, values.dtype), chain.zeros(len(core))
    _assemble.sized(3 * room, chain.exact)(chain.rows, unsigned(core), position, values, system, constant)
    return filled(system), constant


@Kernel
def _assemble(rows: Rows, core: Any, position: Any, values: Any, system: System, constant: Any) -> None:
    size = 0
    for index in range(len(core)):
        state = core[index]
        staying = outside = 0
        for transition in range(rows.transition_start[state], rows.transition_start[state + 1]):
            column, probability = position[rows.successor[transition]], rows.probability[transition]
            if column < 0:
                outside += probability * values[rows.successor[transition]]
            elif column == index:
                staying += probability
            elif column < index:
                system.column[size], system.weight[size] = column, rows.discount * probability
                size += 1
        system.upper_start[index] = size
        for transition in range(rows.transition_start[state], rows.transition_start[state + 1]):
            column = position[rows.successor[transition]]
            if column > index:
                system.column[size], system.weight[size] = (
                    column,
                    rows.discount * rows.probability[transition],
                )
                size += 1
        system.start[index + 1] = size
        system.diagonal[index] = 1 - rows.discount * staying
        constant[index] = rows.reward[state] + rows.discount * outside
