"""Steps a second of Q-learning on blackjack: the whole `mdp learn` process against pymdptoolbox's loop alone.

pip install pymdptoolbox
python benchmarks/learn_steps.py [STEPS]
"""

import resource
import subprocess
import sys
import time

import numpy as np
from mdptoolbox.mdp import QLearning

import mdp_engine

PEER_STEPS = 200_000


def peer_rate():
    """The peer has no ending, so an ended episode goes on from the start."""
    model = mdp_engine.load("blackjack").model
    outcomes, count = model.outcomes, model.state_count
    rows = np.repeat(np.arange(model.row_count), np.diff(outcomes.start))
    successors = np.where(outcomes.successor < 0, model.start.states[0], outcomes.successor)
    transitions = np.zeros((len(model.actions), count, count))
    np.add.at(
        transitions, (model.action_of_row[rows], model.state_of_row[rows], successors), outcomes.probability
    )
    learner = QLearning(transitions, model.reward.reshape(count, -1), 0.99, n_iter=PEER_STEPS)
    began = time.perf_counter()
    learner.run()
    return PEER_STEPS / (time.perf_counter() - began)


def own_run(steps):
    """The seconds taken, and the most memory that any run so far has used, in MB."""
    command = [sys.executable, "-m", "mdp_engine", "learn", "blackjack", "--steps", str(steps), "--seed", "1"]
    began = time.perf_counter()
    subprocess.run([*command, "--method", "q-learning"], check=True, capture_output=True)
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def main(steps=50_000_000):
    mdp_engine.learn("blackjack", seed=1)  # Fills the cache of compiled loops.
    peer = max(peer_rate() for _ in range(2))
    print(f"pymdptoolbox: {peer:,.0f} steps a second")
    for count in (steps // 50, steps):
        seconds, memory = min(own_run(count) for _ in range(2))
        rate = count / seconds
        print(
            f"mdp learn, {count:,} steps: {seconds:.2f} s, {memory:.0f} MB, "
            f"{rate:,.0f} a second, {rate / peer:.0f} times as many"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
