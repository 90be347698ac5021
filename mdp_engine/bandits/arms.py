"""A bandit's arms: coins, and normal distributions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from mdp_engine.support.arrays import Flags, Indices, Numbers


@dataclass(frozen=True, eq=False)
class Arms:
    means: Numbers
    """(arms,) as given, and (arms, runs) once dealt."""
    sd: Numbers
    """(arms,): of one play. For a coin, the most that it can be."""
    is_coin: Flags
    is_testbed: bool = False
    """Whether each run adds its own draw from N(0, 1) to each mean (Sutton and Barto, 2018, section 2.3)."""

    def dealt(self, runs: int, random: Generator) -> Self:
        shape = (len(self.means), runs)
        return replace(
            self,
            means=self.means[:, None] + (random.normal(size=shape) if self.is_testbed else np.zeros(shape)),
        )

    def pay(self, arms: Indices, means: Numbers, random: Generator) -> Numbers:
        """The reward of one play in each run, given the means of the arms played."""
        if self.is_coin.all():
            return random.random(len(arms)) < means
        normal = means + self.sd[arms] * random.normal(size=len(arms))
        return (
            np.where(self.is_coin[arms], random.random(len(arms)) < means, normal)
            if self.is_coin.any()
            else normal
        )

    def totals(self, plays: int, random: Generator) -> Numbers:
        """(arms, runs): what so many plays of each arm pay."""
        is_coin = self.is_coin[:, None]
        heads = random.binomial(plays, np.where(is_coin, self.means, 0))
        return (
            heads
            if is_coin.all()
            else np.where(is_coin, heads, random.normal(plays * self.means, plays**0.5 * self.sd[:, None]))
        )
