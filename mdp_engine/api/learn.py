"""`learn`: values from experience, played or recorded."""

import logging
import os
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeAlias, Unpack

import numpy as np

from mdp_engine.api.compare import comparable
from mdp_engine.api.load import AnyNumber, AnyWorld, WorldOptions, checked_settings, load, whole_number
from mdp_engine.api.results.learned import Learned
from mdp_engine.api.results.result import Progress, Trace, listener_for
from mdp_engine.learning.events import LearningUpdate, UpdateTracer
from mdp_engine.learning.learner import FALLING_EPSILON, alpha_for_weights, learner_named
from mdp_engine.learning.learners import LearnerName
from mdp_engine.learning.loop import UNLIMITED, Environment, Recorded, RunLength
from mdp_engine.learning.training import Features, Training, environment_of
from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.episodes import EpisodeFile
from mdp_engine.readers.inputs.features import FeatureFile
from mdp_engine.readers.inputs.initial_values import AnyValues, read_values
from mdp_engine.readers.inputs.policies import AnyPolicy, read_policy
from mdp_engine.readers.inputs.schedules import read_schedule
from mdp_engine.readers.text.sources import AnySource, read_source
from mdp_engine.readers.world import Settings, World
from mdp_engine.render.episodes import recording
from mdp_engine.render.learning import LearnNarrator
from mdp_engine.support.errors import refusal

File: TypeAlias = str | os.PathLike[str]

_LONGEST_LOOKAHEAD = 10_000
_LONGEST_EPISODE = 10_000_000
_STEPS_A_ROW = 5000
_FEWEST_STEPS, _MOST_STEPS = 1_000_000, 20_000_000
_MOST_EXACT_STEPS = 2000
"""Fractions gain digits with every update."""


@comparable
def learn(
    world: AnyWorld | None = None,
    *,
    method: LearnerName = "q-learning",
    replay: File | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    alpha: AnyNumber | None = None,
    epsilon: AnyNumber | None = None,
    lookahead: int = 1,
    features: AnySource | None = None,
    initial_values: AnyValues | None = None,
    policy: AnyPolicy | None = None,
    start: str | None = None,
    episode_length: int | None = None,
    record: File | None = None,
    trace: Trace[LearningUpdate] = False,
    trace_changes: bool = False,
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Learned:
    """Learn by playing a world, or from the episodes in `replay`. The keywords are those of `mdp learn`.

    A run whose weights diverge logs that, and returns with a `failure`.
    """
    learner = learner_named(method)
    _check_options(method, lookahead, features is not None, initial_values is not None)
    playing = {"epsilon": epsilon, "policy": policy, "start": start, "episode-length": episode_length}
    for name, given in (playing | {"record": record}).items():
        if replay is not None and given is not None:
            raise refusal(f"--{name} is for playing, not for a replay", "leave it out")
    follows_on = learner.takes_whole_episodes or learner.reads_next_action or lookahead > 1
    loaded, recorded, basis = _read(world, replay, features, follows_on, options)
    model, followed, columns = loaded.model, _followed(policy, loaded), loaded.settings.column
    seed, random = seeded(None if recorded else seed)
    chooses, from_zeros = not recorded and followed is None, not basis and initial_values is None
    if alpha is None:
        alpha = alpha_for_weights(basis.values) if basis else learner.alpha(model, chooses)
    if epsilon is None and chooses:
        epsilon = learner.one_step_epsilon(model, from_zeros) if lookahead == 1 else FALLING_EPSILON
    rates = {"alpha": str(alpha), "epsilon": str(0 if epsilon is None else epsilon)}
    training = Training(
        model=model,
        method=method,
        experience=recorded or _environment(model, start, episode_length),
        length=_length(model, recorded, steps, episodes),
        epsilon=read_schedule(rates.pop("epsilon") if recorded else rates["epsilon"], "epsilon"),
        alpha=read_schedule(alpha, "alpha", model.exact),
        lookahead=int(lookahead),
        policy=followed,
        features=basis,
        initial_values=None if initial_values is None else read_values(initial_values, model, columns),
    )
    loaded.check_tables(needs_rewards=not recorded)
    listener = listener_for(trace or trace_changes, LearnNarrator(model, basis))
    tracer = UpdateTracer(training.agent, followed, listener, trace_changes) if listener else None
    inputs = [file for file in (features, policy, initial_values) if isinstance(file, str | os.PathLike)]
    with nullcontext() if record is None else recording(record, model, loaded.path, *inputs) as writer:
        training.run(
            random, tracer, _paced(training, loaded.settings, progress), writer.write if writer else None
        )
    learned = Learned(training, world is not None, rates, None if recorded else seed)
    if learned.failure:
        logging.getLogger("mdp_engine").warning("Diverged: %s.", learned.failure)
    return learned


def _paced(training: Training, settings: Settings, progress: Progress | None) -> Progress:
    """Progress that also refuses a run which would pass the limit on steps."""
    fix = "lower --steps or --episodes"
    settings.limits.check_forecast("steps", min(training.length), fix)

    def report(share: float) -> None:
        if share:
            settings.limits.check_pace(training.clock.steps, share, fix)
        if progress:
            progress(share)

    return report


def _check_options(method: str, lookahead: int, has_features: bool, has_initial_values: bool) -> None:
    if whole_number(lookahead, "the lookahead", 1) > _LONGEST_LOOKAHEAD:
        raise refusal(f"the lookahead is above {_LONGEST_LOOKAHEAD:,}", "use --method monte-carlo")
    if lookahead > 1 and learner_named(method).takes_whole_episodes:
        raise refusal(f"{method} always looks to the end of the episode", "use --method td with --lookahead")
    if has_features and not learner_named(method).learns_q:
        fix = "use --method q-learning or sarsa"
        raise refusal(f"features give action values, which {method} does not learn", fix)
    if has_features and has_initial_values:
        fix = "give each feature a 'weight' in its file"
        raise refusal("with features, values come from the weights", fix)


def _read(
    world: AnyWorld | None,
    replay: File | None,
    features: AnySource | None,
    follows_on: bool,
    options: WorldOptions,
) -> tuple[World, Recorded | None, Features | None]:
    """Without a world, the episodes stand in for one. `follows_on` is whether updates span several steps."""
    loaded = None if world is None else load(world, **options)
    settings = loaded.settings if loaded else Settings(**checked_settings(options))
    limits, known = settings.limits, loaded.model if loaded else None
    described = None if features is None else FeatureFile.read(read_source(features, limits), limits)
    episodes = None if replay is None else EpisodeFile.read(read_source(replay, limits), settings, known)
    if loaded is None:
        if episodes is None:
            raise refusal("there is nothing to learn from", "name a world to play, or give --replay FILE")
        outline = episodes.outline(list(described.actions) if described else None)
        loaded = replace(load(outline), settings=settings)
    _check_goal(model := loaded.model)
    recorded = episodes.steps_in(model, follows_on) if episodes else None
    return loaded, recorded, described.features_of(model, loaded) if described else None


def _check_goal(model: Model) -> None:
    if model.goal.horizon is not None:
        fix = "count the steps in a variable of the world or, just to restart episodes, use --episode-length"
        raise refusal("with a horizon values depend on the steps left, which a learner does not see", fix)
    if model.goal.is_average:
        fix = "use --criterion total with a discount near 1"
        raise refusal("these methods learn the total reward, not the average", fix)


def _followed(policy: AnyPolicy | None, world: World) -> Policy | None:
    if policy is None:
        return None
    if world.model.opponent is not None and world.model.opponent.any():
        raise refusal("in a game the learner plays both sides", "leave out --policy, or use mdp evaluate")
    return read_policy(policy, world)


def _environment(model: Model, start: str | None, length: int | None) -> Environment:
    if model.exact:
        raise refusal("fractions grow too long for playing", "leave out --exact, or use it on a --replay")
    if length is None:
        # Long enough to cross the world. Where episodes never end, restarts are what spreads the visits.
        crossing = max(1000, 10 * model.state_count) if model.may_end.any() else max(100, model.state_count)
        length = min(crossing, _LONGEST_EPISODE)
    if whole_number(length, "the episode length", 1) > _LONGEST_EPISODE:
        raise refusal(f"the episode length is {length:,}", f"give at most {_LONGEST_EPISODE:,}")
    return environment_of(model, None if start is None else model.states.index(str(start)), int(length))


def _length(model: Model, recorded: Recorded | None, steps: int | None, episodes: int | None) -> RunLength:
    """Of a replay, the first so many steps or episodes, counted in steps."""
    if not recorded and steps is None and episodes is None:
        steps = min(max(_STEPS_A_ROW * model.row_count, _FEWEST_STEPS), _MOST_STEPS)
    wanted = RunLength._make(
        UNLIMITED if count is None else min(whole_number(count, name, 1), UNLIMITED)
        for name, count in (("steps", steps), ("episodes", episodes))
    )
    if not recorded:
        return wanted
    count = min(wanted.steps, int(np.flatnonzero(recorded.last)[: wanted.episodes][-1]) + 1)
    if model.exact and count > _MOST_EXACT_STEPS:
        cause = f"fractions grow too long over more than {_MOST_EXACT_STEPS:,} steps, and there are {count:,}"
        raise refusal(cause, "leave out --exact, or stop sooner with --steps")
    return RunLength(count, UNLIMITED)
