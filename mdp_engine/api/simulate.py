"""`simulate`: sampled returns, beside their exact mean and standard deviation."""

import os
from contextlib import nullcontext
from typing import Unpack

import numpy as np

from mdp_engine.api.amounts import limited
from mdp_engine.api.compare import comparable
from mdp_engine.api.evaluate import evaluate
from mdp_engine.api.load import AnyWorld, WorldOptions, load
from mdp_engine.api.results.result import Progress
from mdp_engine.api.results.simulation import Simulation
from mdp_engine.api.solve import solve
from mdp_engine.model.sampling import dynamics_of, seeded
from mdp_engine.readers.inputs.policies import AnyPolicy, read_policy
from mdp_engine.render.episodes import recording
from mdp_engine.simulation.moments import moments
from mdp_engine.simulation.playing import Episodes, Player, play, usual_length

RUNS = 1000
_MOST_RUNS = 100_000_000
_MOST_STEPS = 10**12


@comparable
def simulate(
    world: AnyWorld,
    *,
    runs: int = RUNS,
    start: str | int | None = None,
    policy: AnyPolicy | None = None,
    episode_length: int | None = None,
    episode: int | None = None,
    record: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Simulation:
    """Play episodes under the optimal policy or another. The keywords are the options of `mdp simulate`."""
    runs = limited(runs, "runs", _MOST_RUNS)
    episode = None if episode is None else limited(episode, "episode", runs)
    limit = None if episode_length is None else limited(episode_length, "the episode length", _MOST_STEPS)
    (seed, random), world = seeded(seed), load(world, **options)
    model = world.model
    first = None if start is None else model.states.index(str(start))
    dynamics, failure = dynamics_of(model, first), ""
    if policy is None or model.opponent is not None:
        world.settings.limits.check("states", (model.goal.horizon or 0) * model.state_count)
        best = solve(world) if policy is None else evaluate(world, policy)
        played, failure = best.as_policy(world.settings.limits), best.failure
    else:
        played = read_policy(policy, world)
        world.check_tables()
    limit = limit or usual_length(model, played, dynamics.start_state)
    episodes, shown = Episodes.unplayed(runs), [np.zeros(0, int)]
    inputs = world.path, policy if isinstance(policy, str | os.PathLike) else None
    with nullcontext() if record is None else recording(record, model, *inputs) as writer:
        for batch, done in play(
            dynamics, Player.of(model, played, limit), episodes, random, bool(writer or episode)
        ):
            if writer:
                writer.write(batch.episodes + 1, batch.outcomes)
            if episode:
                shown.append(batch.outcomes[batch.episodes == episode - 1])
            if progress:
                progress(done / runs)
    exact, steps = moments(model, played, model.initial_distribution(first)), np.concatenate(shown)
    return Simulation(model, episodes, exact, limit, seed, policy is None, episode, steps, failure)
