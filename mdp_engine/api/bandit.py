"""`bandit`: the regret of strategies that must find the best of several coins."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from mdp_engine.api.amounts import MOST_DRAWS, MOST_RUNS, AnyCounts, counts_of, items_of, limited
from mdp_engine.api.load import AnyNumber, exact_number
from mdp_engine.api.results.bandits import Bandit
from mdp_engine.api.results.result import Progress
from mdp_engine.bandits.strategies import RUNS, BanditRule, regrets
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.strategies import Strategy, read_strategy
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.errors import refusal

MOST_ARMS = 10_000
MOST_PLAYS = 10_000_000
_USUAL_STRATEGIES = ("greedy:0.1", "greedy-other:0.1", "ucb", "thompson")
_POINTS_OF_A_CURVE = 50


def bandit(
    arms: str | Iterable[AnyNumber],
    plays: AnyCounts,
    strategy: str | Iterable[str] = (),
    *,
    runs: int = RUNS,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Bandit:
    """Play each strategy on coins that come up heads with the chances `arms`, as `mdp bandit` does.

    One number of `plays` stands for a curve up to it. With no `strategy`, one of each kind is played.
    """
    means, runs, (seed, _) = _means(arms), limited(runs, "runs", MOST_RUNS), seeded(seed)
    asked = counts_of(plays, "plays", MOST_PLAYS)
    limited(runs * asked[-1], "runs times plays", MOST_DRAWS)
    points = asked
    if len(asked) == 1:
        points = sorted({-(-asked[0] * at // _POINTS_OF_A_CURVE) for at in range(1, _POINTS_OF_A_CURVE + 1)})
    typed = [strategy] if isinstance(strategy, str) else list(map(str, strategy))
    texts = dict.fromkeys(typed or [f"etc:ceil(T/{10 * len(means)})", *_USUAL_STRATEGIES])
    jobs = [job for text in texts for job in _jobs(read_strategy(text), points, set(asked))]
    curves = {text: np.full((len(points), 2), np.nan) for text in texts}
    for done, (text, rule, stops) in enumerate(jobs):

        def report(share: float, done: int = done) -> None:
            if progress:
                progress((done + share) / len(jobs))

        curves[text][np.searchsorted(points, stops)] = regrets(rule, means, runs, stops, seed, report)
    mean, sd = ({text: curve[:, column] for text, curve in curves.items()} for column in (0, 1))
    return Bandit(means, np.array(points), runs, seed, mean, sd, shows_curves=len(asked) > 1)


def _means(arms: str | Iterable[AnyNumber]) -> Numbers:
    items = list(islice(items_of(arms), MOST_ARMS + 1))
    if not 1 <= len(items) <= MOST_ARMS:
        raise refusal(f"there must be from 1 to {MOST_ARMS:,} arms", "list their chances, as in 0.8,0.4")
    means = [exact_number(item, "chance of an arm") for item in items]
    for item, mean in zip(items, means, strict=True):
        if not 0 <= mean <= 1:
            fix = "list chances between 0 and 1, with decimal points, as in 0.8,0.4"
            raise refusal(f"the chance of an arm is {item}", fix)
    return np.array(means, float)


def _jobs(
    strategy: Strategy, points: list[int], asked: set[int]
) -> Iterator[tuple[str, BanditRule, list[int]]]:
    """One set of runs passes through every point, unless the strategy plans for its number of plays."""
    for stops in [[point] for point in points] if strategy.depends_on_plays else [points]:
        if rule := strategy.rule(stops[-1], stops[-1] in asked):
            yield strategy.text, rule, stops
