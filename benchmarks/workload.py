"""A model as plain arrays, which every entrant of the race can take.

Rewards are maximised, and an episode that is over rests in a state that loops for nothing, because the peers
know no other way.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

Random = np.random.Generator


class Workload(NamedTuple):
    moves: sparse.csr_array
    """One row for each state and action, in order of state."""
    rewards: np.ndarray
    state_of_row: np.ndarray
    discount: float


def from_outcomes(state, targets, chances, rewards, discount: float, resting: bool = False) -> Workload:
    """`targets` and `chances` list one array for each outcome. With `resting`, the last state is the end."""
    count, rows = int(state.max()) + 1 + resting, np.arange(len(state))
    entries = [
        np.broadcast_arrays(chance, rows, target) for chance, target in zip(chances, targets, strict=True)
    ]
    if resting:
        entries.append(([1.0], [len(state)], [count - 1]))
        state, rewards = np.append(state, count - 1), np.append(rewards, 0)
    chance, row, column = (np.concatenate(parts) for parts in zip(*entries, strict=True))
    moves = sparse.coo_array((chance.astype(float), (row, column)), shape=(len(state), count)).tocsr()
    moves.eliminate_zeros()
    return Workload(moves, np.asarray(rewards, float), state, discount)


def shuffled(workload: Workload, random: Random) -> Workload:
    """The same model with its states numbered at random."""
    number = random.permutation(workload.moves.shape[1])
    rows = np.argsort(number[workload.state_of_row], kind="stable")
    moves = workload.moves[rows][:, np.argsort(number)].sorted_indices()
    return Workload(moves, workload.rewards[rows], number[workload.state_of_row][rows], workload.discount)


def product(*sizes: int) -> np.ndarray:
    return np.indices(sizes).reshape(len(sizes), -1)
