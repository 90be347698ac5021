"""The peers, each in the settings that win somewhere. A setting prepares, untimed, the call to time."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse
from workload import Workload

ERROR = 1e-6
Call = Callable[[], np.ndarray]


class NotApplicable(Exception):
    """The peer cannot state this problem."""


def _grouped(items: list, starts: np.ndarray) -> list[list]:
    return [items[first:stop] for first, stop in pairwise(starts.tolist())]


def _row_starts(workload: Workload) -> np.ndarray:
    return np.searchsorted(workload.state_of_row, np.arange(workload.moves.shape[1] + 1))


def _needs_a_discount(workload: Workload) -> None:
    if workload.discount == 1:
        raise NotApplicable


def with_quantecon(workload: Workload, **settings) -> Call:
    import quantecon

    _needs_a_discount(workload)
    state = workload.state_of_row
    action = np.arange(len(state)) - _row_starts(workload)[state]
    program = quantecon.markov.DiscreteDP(
        workload.rewards, sparse.csr_matrix(workload.moves), workload.discount, state, action
    )
    return lambda: program.solve(epsilon=ERROR, max_iter=1_000_000, **settings).v


def with_mdpsolver(workload: Workload, **settings) -> Call:
    import mdpsolver

    _needs_a_discount(workload)
    starts, moves, solver = _row_starts(workload), workload.moves, mdpsolver.model()
    chances, columns = (
        _grouped(_grouped(entries.tolist(), moves.indptr), starts) for entries in (moves.data, moves.indices)
    )
    solver.mdp(
        workload.discount,
        _grouped(workload.rewards.tolist(), starts),
        tranMatProbs=chances,
        tranMatColumns=columns,
    )

    def call() -> np.ndarray:
        solver.solve(tolerance=ERROR, makeFinalCheck=False, **settings)
        return np.asarray(solver.getValueVector())

    return call


def _of_one_sign(workload: Workload, over: np.ndarray) -> tuple[str, np.ndarray, Callable]:
    """Storm takes no negative reward: the query, the rewards for it, and the way back to the values."""
    rewards, discount = workload.rewards, workload.discount
    if discount < 1:
        return (
            f"Rmax=? [Cdiscount={discount}]",
            rewards - rewards.min(),
            lambda v: v + rewards.min() / (1 - discount),
        )
    if rewards.min() >= 0:
        return 'Rmax=? [F "over"]', rewards, lambda v: v
    # Every episode ends once, so a toll on ending moves all values alike.
    toll, playing = rewards.max(), ~over[workload.state_of_row]
    return 'Rmin=? [F "over"]', playing * toll * (workload.moves @ over) - rewards, lambda v: toll * ~over - v


def with_storm(workload: Workload, sound: bool, method: str | None = None) -> Call:
    import stormpy
    from stormpy.datastructures import BitVector, SparseMatrixBuilder
    from stormpy.environments import MinMaxMethod
    from stormpy.environments import sound as sound_environment
    from stormpy.models import SparseMdp, SparseModelComponents, SparseRewardModel, StateLabeling

    entries, (row_count, count) = workload.moves.tocoo(), workload.moves.shape
    source = workload.state_of_row[entries.row]
    over = ~np.isin(np.arange(count), source[source != entries.col])
    query, rewards, restore = _of_one_sign(workload, over)
    matrix = SparseMatrixBuilder[float](
        rows=row_count, columns=count, entries=entries.nnz, has_custom_row_grouping=True, row_groups=count
    )
    matrix.add_next_values(
        *(part.tolist() for part in (entries.row, entries.col, entries.data, _row_starts(workload)[:-1]))
    )
    labelling = StateLabeling(count)
    for label, states in (("init", [0]), ("over", np.nonzero(over)[0].tolist())):
        labelling.add_label(label)
        labelling.set_states(label, BitVector(count, states))
    paid = {"": SparseRewardModel[float](optional_state_action_reward_vector=rewards.tolist())}
    mdp = SparseMdp[float](SparseModelComponents[float](matrix.build(), labelling, paid))
    environment = sound_environment() if sound else stormpy.Environment()
    solver = environment.solver().min_max()
    solver.precision, solver.relative_termination_criterion = stormpy.Rational(ERROR), False
    if method:
        solver.method = MinMaxMethod[method]
    (formula,) = stormpy.parse_properties(query)
    check = partial(stormpy.model_checking, mdp, formula, extract_scheduler=True, environment=environment)
    return lambda: restore(np.asarray(check().get_finite_value_vector()))


def with_engine(workload: Workload) -> Call:
    import mdp_engine

    model = mdp_engine.from_arrays(
        workload.moves, workload.rewards, state_of_row=workload.state_of_row, discount=workload.discount
    )

    def call() -> np.ndarray:
        solution = mdp_engine.solve(model, tolerance=ERROR)
        assert solution.converged, solution.failure
        return solution.values

    return call


SETTINGS: dict[str, Callable[[Workload], Call]] = {
    "QuantEcon policy": partial(with_quantecon, method="pi"),
    "QuantEcon modified, 20": partial(with_quantecon, method="mpi", k=20),
    "QuantEcon modified, 100": partial(with_quantecon, method="mpi", k=100),
    "mdpsolver modified": partial(with_mdpsolver, algorithm="mpi", update="standard"),
    "mdpsolver modified, in place": partial(with_mdpsolver, algorithm="mpi", update="gs"),
    "Storm default": partial(with_storm, sound=False),
    "Storm sound": partial(with_storm, sound=True),
    "Storm policy": partial(with_storm, sound=True, method="POLICY_ITERATION"),
}
