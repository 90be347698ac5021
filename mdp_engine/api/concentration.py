"""`concentration`: how fast a coin's sample mean closes in on its true one."""

import numpy as np

from mdp_engine.api.amounts import MOST_DRAWS, MOST_RUNS, AnyCounts, counts_of, limited
from mdp_engine.api.load import AnyNumber, exact_number
from mdp_engine.api.results.bandits import Concentration
from mdp_engine.api.results.result import Progress
from mdp_engine.bandits.concentration import RUNS, SAMPLES, Coin
from mdp_engine.model.sampling import seeded
from mdp_engine.support.errors import refusal

MOST_FLIPS = 1_000_000_000
MOST_HISTOGRAMS = 12


def concentration(
    mean: AnyNumber,
    epsilon: AnyNumber,
    samples: AnyCounts = SAMPLES,
    *,
    histogram: AnyCounts | None = None,
    runs: int = RUNS,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Concentration:
    """For each sample size, the chance that the sample mean misses `mean` by `epsilon` or more.

    `histogram` gives the sizes at which to keep the sample mean's histogram: by default, three of them.
    """
    coin, runs, (seed, _) = _coin(mean, epsilon), limited(runs, "runs", MOST_RUNS), seeded(seed)
    sizes = counts_of(samples, "samples", MOST_FLIPS)
    limited(runs * len(sizes), "runs times sample sizes", MOST_DRAWS)
    if histogram is None:
        chosen = sorted({sizes[(len(sizes) - 1) // part] for part in (10, 2, 1)})
    elif len(chosen := counts_of(histogram, "histogram", MOST_FLIPS)) > MOST_HISTOGRAMS:
        raise refusal(f"that is {len(chosen):,} histograms", f"choose at most {MOST_HISTOGRAMS} sample sizes")
    sampled = np.empty(len(sizes))
    for place, flips in enumerate(sizes):
        sampled[place] = coin.sampled(flips, coin.heads(flips, runs, seed))
        if progress:
            progress((place + 1) / len(sizes))
    exact, hoeffding = (np.array(list(map(chance, sizes))) for chance in (coin.exact, coin.hoeffding))
    histograms = {flips: coin.histogram(flips, coin.heads(flips, runs, seed)) for flips in chosen}
    return Concentration(
        coin, runs, seed, np.array(sizes), sampled, exact, hoeffding, histograms, histogram is not None
    )


def _coin(mean: AnyNumber, epsilon: AnyNumber) -> Coin:
    coin = Coin(exact_number(mean, "mean"), exact_number(epsilon, "epsilon"))
    if not 0 <= coin.mean <= 1:
        raise refusal(f"the mean is {mean}", "give the chance of heads, between 0 and 1")
    if not 0 < coin.epsilon <= 1:
        raise refusal(f"epsilon is {epsilon}", "give a distance above 0 and at most 1, such as 0.1")
    return coin
