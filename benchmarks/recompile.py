"""Time the compiling that a modeller repeats, each job beside what it would ideally cost.

    python benchmarks/recompile.py

Times are of the processor, and each is the least of several.
"""

import itertools
import time
from pathlib import Path

import numpy as np
import yaml
from scipy import sparse

import mdp_engine
from mdp_engine.readers.bundled import bundled_worlds

PAPERS = Path(__file__).parents[1] / "tests" / "rules" / "papers"
POINTS = 600
SAVINGS = f"""
kind: rules
discount: 0.96
params: {{grid: 'linspace(1e-10, 20, {POINTS})', pay: [0.1, 1], stays: 0.9}}
variables: {{z: 0..1, a: 0..{POINTS - 1}}}
let: {{cash: 'pay[z] + 1.03 * grid[a]'}}
actions:
  save:
    args: {{b: 0..{POINTS - 1}}}
    when: cash > grid[b]
    draw: {{same: bernoulli(stays)}}
    reward: log(cash - grid[b])
    next: {{a: b, z: z if same else 1 - z}}
"""


def least(call, repeats=5):
    def timed():
        began = time.process_time()
        call()
        return time.process_time() - began

    return min(timed() for _ in range(repeats))


def report(job, seconds, beside=None):
    print(f"{job:<64}{1000 * seconds:9.2f} ms" + (f"{seconds / beside:7.1f} times" if beside else ""))


def savings_by_hand():
    grid, moves = np.linspace(1e-10, 20, POINTS), np.array([[0.9, 0.1], [0.1, 0.9]])
    spent = (np.array([[0.1], [1]]) + 1.03 * grid)[..., None] - grid
    z, a, b = np.nonzero(spent > 0)
    successors = (b[:, None] + [0, POINTS]).ravel()
    return np.log(spent[z, a, b]), sparse.csr_array((moves[z].ravel(), successors, 2 * np.arange(len(z) + 1)))


def real_grid():
    ours = least(lambda: mdp_engine.load(SAVINGS).model)
    report("savings on a real grid, beside NumPy", ours, least(savings_by_hand))


def new_parameter(name, parameter):
    world, draws = mdp_engine.load(name), (0.1 + k / 10_000 for k in itertools.count())
    fresh = least(lambda: mdp_engine.load(name).model)
    again = least(lambda: mdp_engine.load(world, params={parameter: next(draws)}).model, 30)
    report(f"{Path(name).stem} with a new {parameter}, beside loading it afresh", again, fresh)


def with_start(name, params, start):
    world = yaml.load(bundled_worlds()[name].read_text(encoding="utf-8"), yaml.BaseLoader) | {"start": start}
    searched, whole = (
        least(lambda states=states: mdp_engine.load(world | {"states": states}, params=params).model, 3)
        for states in ("reachable", "all")
    )
    report(f"{name} from a start, beside all its states", searched, whole)


def main():
    real_grid()
    new_parameter("blackjack", "living_reward")
    new_parameter("hiv-therapy", "relative_risk")
    new_parameter(PAPERS / "cohort.yaml", "drug")
    new_parameter(PAPERS / "cohort.yaml", "falls_sick")
    with_start("tandem-queue", {"room": 500}, {"first": 0, "second": 0})
    with_start("blackjack", {"limit": 300_000}, {"total": 0})
    with_start("car-rental", {}, {"first": 0, "second": 0})
    for path in sorted(PAPERS.glob("*.yaml")):
        report(f"{path.stem} from file to model", least(lambda path=path: mdp_engine.load(path).model, 3))
        report(f"{path.stem} from file to answer", least(lambda path=path: mdp_engine.solve(path), 3))


if __name__ == "__main__":
    main()
