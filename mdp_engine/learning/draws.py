"""A learner's own chance, as in a coin's toss or a step to rehearse.

It has a stream apart from the world's, so a replay with the same seed makes the same draws. A kernel takes no
generator, so this is L'Ecuyer's combined linear congruential one (1988), with a period of about 2e18.
"""

import numpy as np

from mdp_engine.support.arrays import Indices
from mdp_engine.support.kernels import helper

_FIRST, _SECOND = 2147483563, 2147483399


def new_stream(seed: int, run: int) -> Indices:
    return np.random.default_rng([seed, run, 1]).integers(1, _SECOND, 2)


@helper
def draw_below(stream: Indices, count: int) -> int:
    stream[0], stream[1] = stream[0] * 40014 % _FIRST, stream[1] * 40692 % _SECOND
    return int((stream[0] - stream[1]) % (_FIRST - 1) * count // (_FIRST - 1))
