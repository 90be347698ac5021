"""A share's link to the others: PETSc fetches the values of its ghosts, and MPI pools what is found."""

from typing import Any

import numpy as np

from mdp_engine.model.peers import Peers
from mdp_engine.model.shares import Share
from mdp_engine.support.arrays import Number, Numbers
from mdp_engine.support.ranks import Ranks, check_indices, libraries


class Halo(Peers):
    is_shared = True

    def __init__(self, ranks: Ranks, share: Share) -> None:
        petsc = libraries()[1]
        self.ranks, self.span, self.whole_count = ranks, share.span, share.whole_count
        with ranks.agreeing():
            check_indices(share.whole_count + ranks.count, "states")
            check_indices(share.model.transition_count + share.span.size, "transitions in one share")
        petsc.garbage_cleanup(ranks.communicator)  # The vectors of earlier solves can only be freed together.
        self.ghosts = share.ghosts.astype(petsc.IntType)
        self._own, self._fetched = (
            self.vector(),
            petsc.Vec().createSeq(len(self.ghosts), comm=petsc.COMM_SELF),
        )
        wanted = petsc.IS().createGeneral(self.ghosts, comm=petsc.COMM_SELF)
        self._scatter = petsc.Scatter().create(self._own, wanted, self._fetched, None)

    def vector(self) -> Any:
        """One of PETSc's, with an entry for each state."""
        return libraries()[1].Vec().createMPI((self.span.size, None), comm=self.ranks.communicator)

    def with_ghosts(self, by_state: Numbers) -> Numbers:
        self._own.array_w[:] = by_state
        self._scatter.scatter(self._own, self._fetched)
        return np.concatenate([by_state, self._fetched.array_r.astype(by_state.dtype, copy=False)])

    def largest(self, numbers: Number | Numbers) -> float:
        return self.ranks.largest(numbers)

    def count(self, own: int) -> int:
        return self.whole_count

    def any(self, holds: object) -> bool:
        return bool(self.ranks.largest(bool(holds)))
