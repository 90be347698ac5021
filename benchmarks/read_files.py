"""Time loading and compiling large files against merely splitting them, side by side, in CPU seconds.

python benchmarks/read_files.py [csv lab cs747 yaml grid]
"""

import csv
import gc
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from scipy import sparse

from mdp_engine.api.convert import convert
from mdp_engine.api.interchange import from_arrays
from mdp_engine.readers.load import read_world
from mdp_engine.readers.world import Settings

ACTIONS, BRANCHES = 4, 5
SEPARATORS = {"csv": ",", "lab": ";", "cs747": " "}


def random_model(outcomes, rewards_by_state):
    """Random successors, and probabilities of full precision: the slowest kind to read."""
    random = np.random.default_rng(0)
    rows = outcomes // BRANCHES
    states = rows // ACTIONS
    successor = random.integers(states, size=outcomes)
    probability = random.dirichlet(np.ones(BRANCHES), rows).ravel()
    matrix = sparse.csr_array((probability, successor, np.arange(0, outcomes + 1, BRANCHES)), (rows, states))
    reward = np.repeat(random.normal(size=states), ACTIONS) if rewards_by_state else random.normal(size=rows)
    return from_arrays(matrix, reward, discount=0.9, state_of_row=np.arange(rows) // ACTIONS)


def write_grid(path, side):
    cells = np.random.default_rng(0).choice(np.array([".", "#", "-1"]), (side, side), p=[0.8, 0.19, 0.01])
    rows = "".join(f"  {' '.join(row)}\n" for row in cells.tolist())
    path.write_text(f"kind: grid\nstep_reward: -0.04\nslip: 0.2\nmap: |\n{rows}")


def split(path, form):
    if form in SEPARATORS:
        with path.open(newline="") as file:
            return list(csv.reader(file, delimiter=SEPARATORS[form]))
    gc.disable()
    try:
        return yaml.compose(path.read_text(), yaml.CBaseLoader)
    finally:
        gc.enable()


def best_time(work):
    times = []
    for _ in range(3):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
        del result
    return min(times)


def race(form, folder):
    path = Path(folder, f"world.{form}")
    if form == "grid":
        write_grid(path, 1000)
    else:
        convert(random_model(100_000 if form == "yaml" else 1_000_000, form == "lab"), path)
    ours = best_time(lambda: read_world(path, Settings()).model)
    if form == "grid":
        return f"grid   1000 x 1000: {ours:.2f} s"
    bare = best_time(lambda: split(path, form))
    megabytes = path.stat().st_size / 1e6
    return f"{form:6} {megabytes:.0f} MB: {ours:.2f} s against {bare:.2f} s, {ours / bare:.1f} times"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or [*SEPARATORS, "yaml", "grid"]:
            print(race(chosen, scratch), flush=True)
