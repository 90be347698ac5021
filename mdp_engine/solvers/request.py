"""What a solve is asked, and how it reports back while it runs."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.solvers.registry import AUTO, Method
from mdp_engine.solvers.strategy import Strategy
from mdp_engine.solvers.tracer import Tracer
from mdp_engine.support.arrays import Number, Numbers, largest

TOLERANCE = 1e-6
"""Finer than the digits that are shown, and within reach of doubles for values up to about a million."""
RELATIVE_TOLERANCE = 1e-9
"""Doubles hold 16 digits, and ten million steps of rounding leave about 9 of them."""


@dataclass(eq=False)
class Request:
    method: Method = AUTO
    tolerance: float = TOLERANCE
    relative_tolerance: float = 0.0
    """Where `tolerance` cannot be proved, a value may be off by this share of its own size instead."""
    sweeps: int | None = None
    stop_change: Number | None = None
    initial_values: Numbers | None = None
    """To be maximised, like every number inside the solvers."""
    initial_policy: Policy | None = None
    seed: int | None = None
    temperature: float | None = None
    """Above 0, for soft choices."""
    tracer: Tracer | None = None
    progress: Callable[[int, float], None] | None = None
    """Called with the number of sweeps so far and the last one's largest change."""
    make_exact: Callable[[], Model] | None = None
    """Compiles the same world in fractions, which `auto` may turn to if doubles prove too little."""

    @property
    def stops_early(self) -> bool:
        """Whether it says when to stop, whatever has been proved by then."""
        return self.sweeps is not None or self.stop_change is not None

    def allowance(self, values: Numbers) -> Numbers:
        """The error that each of these values may have."""
        size = np.nan_to_num(np.abs(values.astype(float)), posinf=0)
        allowed: Numbers = np.maximum(self.tolerance, self.relative_tolerance * size)
        return allowed

    def accepts(self, values: Numbers, errors: float | Numbers) -> bool:
        """Whether values with these error bounds, one for all or one for each, have converged."""
        return bool(largest(errors) <= self.tolerance or (errors <= self.allowance(values)).all())

    def accuracy(self) -> "Request":
        """A request for the same accuracy, and nothing else."""
        return Request(
            tolerance=self.tolerance, relative_tolerance=self.relative_tolerance, make_exact=self.make_exact
        )

    def stricter(self, factor: float) -> "Request":
        """A request for so many times the accuracy, and nothing else."""
        return Request(tolerance=self.tolerance / factor, relative_tolerance=self.relative_tolerance / factor)


class Monitor:
    """Counts a run's sweeps, and reports each as progress and to the trace, under every criterion."""

    def __init__(self, request: Request) -> None:
        self.tracer, self._progress = request.tracer, request.progress
        self.changes, self.strategy = array("d"), Strategy()

    @property
    def sweeps(self) -> int:
        return len(self.changes)

    def sweep(self, change: Number, values: Numbers) -> None:
        self._count(change)
        if self.tracer:
            self.tracer.sweep(self.sweeps, change, values)

    def round(
        self, change: Number, values: Numbers, policy: Policy, improved: Policy, steered: tuple[int, ...] = ()
    ) -> None:
        self._count(change)
        if self.tracer:
            self.tracer.round(self.sweeps, change, values, policy, improved, steered)

    def _count(self, change: Number) -> None:
        self.changes.append(float(change))
        if self._progress:
            self._progress(self.sweeps, self.changes[-1])
