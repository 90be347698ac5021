"""Many runs of a strategy, on all cores, and their means."""

from collections.abc import Callable, Sequence

import numpy as np

from mdp_engine.bandits.arms import Arms
from mdp_engine.bandits.strategies import BanditRule
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.statistics import Moments
from mdp_engine.support.threads import core_count, in_parallel

RUNS = 1_000
MEASURES = ("regret", "reward", "optimal_share")
_CELLS = 24_000
"""Arms times runs in a block: few enough to stay in the cache, and enough to be worth a thread."""


def measured(
    rule: BanditRule,
    arms: Arms,
    runs: int,
    stops: Sequence[int],
    seed: int,
    progress: Callable[[float], None],
) -> Numbers:
    """(stops, 2, 3): at each of the ascending stops, the mean and the standard deviation of the `MEASURES`.

    The reward and the share are those of that one play, and the reward is the mean of the arm played. Each
    block of runs has a stream of its own, so the result does not depend on the number of cores.
    """
    blocks = min(1 << ((runs * len(arms.means) - 1) // _CELLS).bit_length(), runs)
    moments = {stop: Moments() for stop in stops}
    for first in range(0, blocks, core_count()):
        group = range(first, min(first + core_count(), blocks))
        streams = [np.random.default_rng([seed, block]) for block in group]
        dealt = [
            arms.dealt((runs + block) // blocks, random) for block, random in zip(group, streams, strict=True)
        ]
        batches = [rule(own, stops, random) for own, random in zip(dealt, streams, strict=True)]
        bests, played = [own.means.max(axis=0) for own in dealt], 0
        while played < stops[-1]:
            for best, (played, regret, reward) in zip(bests, in_parallel(next, batches), strict=True):
                if played in moments:
                    moments[played].add(np.array([regret, reward, reward == best]).T)
            progress((first + len(group) * played / stops[-1]) / blocks)
    return np.array([(at.mean, at.sd) for at in moments.values()])
