"""A way of choosing actions: what every command evaluates, plays, learns from or starts with."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from mdp_engine.model.peers import ALONE, Peers
from mdp_engine.model.tensors import Tensors
from mdp_engine.support.arrays import Flags, Indices, Numbers, flagged, owners, reduce_runs
from mdp_engine.support.limits import Limits


@dataclass(frozen=True, eq=False)
class Policy:
    """A Markov policy (Puterman, 1994, section 2.1): the probability of each row of a model, in CSR form.

    One that changes with the steps left is its first step's decision rule, with the others in `later`.
    """

    row_start: Indices = field(repr=False)
    """The model's."""
    rows: Indices
    """Those that it may take, ascending. Every state has at least one."""
    probability: Numbers | None = None
    """Of each of `rows`: above 0, and summing to 1 in each state. None where each state has one row."""
    later: tuple["Policy", ...] = ()
    """The decision rules for 1, 2, ... steps left, before this one. Empty for a stationary policy."""
    is_settled: bool = False
    """Whether this rule is meant for every number of steps left beyond `later`, and not only the next."""

    @staticmethod
    def randomized(tensors: Tensors, by_row: Numbers) -> "Policy":
        """From the probability of every row. One that leaves nothing to chance comes out deterministic."""
        rows = np.flatnonzero(by_row).astype(tensors.row_start.dtype)
        return Policy(tensors.row_start, rows, by_row[rows] if len(rows) > tensors.state_count else None)

    @staticmethod
    def uniform(tensors: Tensors) -> "Policy":
        counts = np.diff(tensors.row_start)
        shares = (Fraction(1) if tensors.exact else 1) / counts.astype(tensors.reward.dtype)
        return Policy.randomized(tensors, np.repeat(shares, counts))

    @staticmethod
    def by_steps_left(
        rules: Iterable["Policy"], limits: Limits, is_settled: bool = False, peers: Peers = ALONE
    ) -> "Policy":
        """From the decision rules for 1, 2, ... steps left. A rule that repeats the last takes no memory."""
        kept: list[Policy] = []
        distinct = 0
        for rule in rules:
            is_repeat = bool(kept) and np.array_equal(rule.rows, kept[-1].rows)
            is_repeat = not peers.any(not (is_repeat and np.array_equal(rule.chances, kept[-1].chances)))
            distinct += not is_repeat
            limits.check("states", distinct * peers.count(len(rule.row_start) - 1))
            kept.append(kept[-1] if is_repeat else rule)
        return replace(kept[-1], later=tuple(kept[:-1]), is_settled=is_settled) if distinct > 1 else kept[-1]

    def at(self, steps_left: int) -> "Policy":
        """The decision rule for that step."""
        return self.later[steps_left - 1] if 0 < steps_left <= len(self.later) else self

    @cached_property
    def start(self) -> Indices:
        """(states + 1,): where each state's entries begin in `rows`."""
        return np.searchsorted(self.rows, self.row_start)

    @cached_property
    def chances(self) -> Numbers:
        """`probability`, spelt out for a deterministic policy too."""
        return np.ones(len(self.rows), np.int8) if self.probability is None else self.probability

    @property
    def support(self) -> Flags:
        """For each row of the model, whether it may be taken."""
        return flagged(self.rows, self.row_start[-1])

    @property
    def modes(self) -> Flags:
        """For each row of the model, whether no other row of its state is likelier."""
        highest = reduce_runs(np.maximum, self.chances, self.start)[owners(self.start)]
        return flagged(self.rows[self.chances == highest], self.row_start[-1])

    @property
    def likeliest(self) -> Indices:
        """Each state's first mode."""
        if self.probability is None:
            return self.rows
        rows = np.flatnonzero(self.modes)
        return np.take(rows, np.searchsorted(rows, self.row_start[:-1]))

    def expected(self, by_row: Numbers) -> Numbers:
        """Each state's mean of a number that is given for every row of the model."""
        if self.probability is None:
            return by_row[self.rows]
        return reduce_runs(np.add, self.probability * by_row[self.rows], self.start)

    def overridden(self, states: Flags, rows: Indices) -> "Policy":
        """This decision rule, except that each flagged state surely takes its entry of `rows`."""
        kept = ~states[owners(self.start)]
        joined = np.concatenate([self.rows[kept], rows[states]])
        chances = np.concatenate([self.chances[kept], np.ones(states.sum(), self.chances.dtype)])
        order = np.argsort(joined, kind="stable")
        return Policy(self.row_start, joined[order], chances[order] if len(joined) > len(states) else None)
