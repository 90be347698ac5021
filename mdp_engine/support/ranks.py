"""The processes of an MPI job, and what they do together. All make the same calls in the same order."""

import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from math import inf
from typing import Any, TypeVar

import numpy as np

from mdp_engine.support.arrays import Indices, Number, Numbers, largest
from mdp_engine.support.errors import WorldError, refusal

Item = TypeVar("Item")

_INSTALL = (
    "make an environment with `micromamba create -p DIR -c conda-forge python=3.12 petsc4py mpi4py mpich` "
    "and install mdp-engine there or, where PETSc and MPI are already built, add the extra 'distributed'"
)
_TEXT = 28_013
"""The tag of our messages: any that is unlikely to be one of the caller's own."""
_TO_BE_HEARD = 1.0
"""In seconds. Once a job is aborted, mpiexec drops the output that it has not yet passed on."""
_CRASHED, _INTERRUPTED = 70, 130
"""The exit status of an internal error, as in BSD's sysexits, and a shell's after Ctrl-C."""


@cache
def libraries() -> tuple[Any, Any]:
    """mpi4py's `MPI` and petsc4py's `PETSc`, which start up when they are first imported."""
    try:
        from mpi4py import MPI
        from petsc4py import PETSc
    except (ImportError, RuntimeError) as error:  # mpi4py raises the second if it finds no MPI library.
        cause = f"a distributed solve needs PETSc and MPI: {str(error).splitlines()[0]}"
        raise refusal(cause, _INSTALL) from None
    return MPI, PETSc


def check_indices(count: int, what: str) -> None:
    """Refuse a count that this build of PETSc cannot index."""
    if count > (most := np.iinfo(libraries()[1].IntType).max):
        cause = f"there are {count:,} {what}, and this build of PETSc counts only to {most:,}"
        raise refusal(cause, "use one that was configured --with-64-bit-indices")


class Ranks:
    def __init__(self, communicator: Any = True) -> None:
        """True stands for every process of the job."""
        self._mpi = libraries()[0]
        if communicator is not True and not isinstance(communicator, self._mpi.Intracomm):
            if not hasattr(communicator, "tompi4py"):
                raise refusal(f"distributed is {communicator!r}", "give True, or a communicator of mpi4py's")
            communicator = communicator.tompi4py()
        self.communicator = self._mpi.COMM_WORLD if communicator is True else communicator
        self.rank: int = self.communicator.rank
        self.count: int = self.communicator.size

    def largest(self, numbers: Number | Numbers) -> float:
        """Of every rank's number or array. NaN, which MPI does not order, counts as infinite."""
        own = largest(numbers)
        pooled = np.array([own if own == own else inf])
        self.communicator.Allreduce(self._mpi.IN_PLACE, pooled, self._mpi.MAX)
        return float(pooled[0])

    def total(self, own: Item) -> Item:
        pooled: Item = self.communicator.allreduce(own)
        return pooled

    def total_before(self, own: Any) -> Any:
        """That of the lower ranks."""
        return self.communicator.exscan(own) or 0

    def gathered(self, own: Item) -> list[Item]:
        """Something small from each rank, on every rank."""
        everyone: list[Item] = self.communicator.allgather(own)
        return everyone

    def from_first(self, own: Item) -> Item:
        first: Item = self.communicator.bcast(own)
        return first

    def exchanged(self, parts: Sequence[Item]) -> list[Item]:
        """Give each rank its part, and get one from each."""
        received: list[Item] = self.communicator.alltoall(parts)
        return received

    def dealt(self, items: Numbers, owners: Indices) -> Numbers:
        """Give each item to the rank that owns it, and get one's own."""
        order = np.argsort(owners, kind="stable")
        cuts = np.searchsorted(owners[order], np.arange(1, self.count))
        return np.concatenate(self.exchanged(np.split(items[order], cuts)))

    def in_order(self, texts: Iterable[str]) -> Iterator[str]:
        """On the first rank, every rank's texts in turn, one in memory at a time. On the others, nothing."""
        if self.rank:
            for text in chain(texts, [None]):
                self.communicator.ssend(text, 0, _TEXT)
            return
        yield from texts
        for sender in range(1, self.count):
            yield from iter(partial(self.communicator.recv, source=sender, tag=_TEXT), None)

    @contextmanager
    def agreeing(self) -> Iterator[None]:
        """Around work that each rank does alone: if any finds bad input, all raise the first one's error."""
        found: WorldError | None = None
        try:
            yield
        except WorldError as error:
            found = WorldError(*error.faults)
        except MemoryError:
            found = refusal(f"rank {self.rank} has too little memory for its share", "use more machines")
        if (
            first := self.communicator.allreduce(self.rank if found else self.count, self._mpi.MIN)
        ) < self.count:
            raise self.communicator.bcast(found, first)

    @contextmanager
    def ending_together(self) -> Iterator[None]:
        """Any error but bad input, which all ranks agree on, ends the job: the others would wait for ever."""
        try:
            yield
        except WorldError:
            raise
        except KeyboardInterrupt:
            if self.count > 1:
                self.communicator.Abort(_INTERRUPTED)
            raise
        except Exception:
            if self.count > 1:
                print(traceback.format_exc(), file=sys.__stderr__, flush=True)
                time.sleep(_TO_BE_HEARD)
                self.communicator.Abort(_CRASHED)
            raise
