"""What a distributed solve is asked."""

from dataclasses import dataclass, replace

from mdp_engine.model.peers import ALONE, Peers
from mdp_engine.solvers.distributed.checkpoints import Checkpoint
from mdp_engine.solvers.request import Request
from mdp_engine.support.arrays import Numbers

IN_ONE_PROCESS = "leave out --distributed"


@dataclass(eq=False)
class SharedRequest(Request):
    """One on which every rank comes to the same verdict."""

    peers: Peers = ALONE
    checkpoint: Checkpoint | None = None

    def accepts(self, values: Numbers, errors: float | Numbers) -> bool:
        return not self.peers.any(not super().accepts(values, errors))

    def accuracy(self) -> "SharedRequest":
        return replace(self, progress=None, checkpoint=None)
