"""Time each bandit strategy, with its whole regret curve, on runs of several shapes.

python benchmarks/bandit_runs.py
"""

import time

import numpy as np

import mdp_engine

STRATEGIES = ["etc:ceil(T/20)", "greedy:0.3", "greedy-other:0.3", "ucb", "thompson"]
SHAPES = [(2, 20_000, 500), (2, 1_000, 500), (10, 2_000, 1_000), (25, 50, 20_000)]


def seconds(arms, runs, plays, strategy):
    began = time.perf_counter()
    mdp_engine.bandit(np.linspace(0.8, 0.4, arms), plays, strategy, runs=runs, seed=1)
    return time.perf_counter() - began


def main():
    seconds(2, 1, 1, "ucb")
    print(f"{'arms':>5}{'runs':>8}{'plays':>8}", *(f"{strategy:>17}" for strategy in STRATEGIES))
    for arms, runs, plays in SHAPES:
        times = (seconds(arms, runs, plays, strategy) for strategy in STRATEGIES)
        print(f"{arms:5}{runs:8,}{plays:8,}", *(f"{taken:15.2f} s" for taken in times))


if __name__ == "__main__":
    main()
