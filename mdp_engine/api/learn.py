"""`learn`: values from experience, played or recorded."""

import logging
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias, Unpack, cast, get_args

import numpy as np

from mdp_engine.api.amounts import limited
from mdp_engine.api.compare import comparable
from mdp_engine.api.learning_options import check_options
from mdp_engine.api.load import (
    AnyNumber,
    AnyWorld,
    WorldOptions,
    checked_settings,
    exact_number,
    load,
    whole_number,
)
from mdp_engine.api.requests import states_named
from mdp_engine.api.results.learned import Learned, Panel, target_of, values_of
from mdp_engine.api.results.result import Progress, Trace, listener_for
from mdp_engine.learning import defaults
from mdp_engine.learning.events import LearningUpdate, UpdateTracer
from mdp_engine.learning.learner import learner_named
from mdp_engine.learning.learners import LearnerName
from mdp_engine.learning.loop import UNLIMITED, Environment, Recorded, RunLength
from mdp_engine.learning.runs import mean_of_runs
from mdp_engine.learning.setup import Features, Importance, Setup, environment_of
from mdp_engine.learning.training import Training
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
from mdp_engine.support.arrays import Indices, Numbers
from mdp_engine.support.errors import refusal, suggestion

File: TypeAlias = str | os.PathLike[str]

_LONGEST_LOOKAHEAD = _MOST_PLANNING = 10_000
_MOST_RUNS = 1_000_000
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
    runs: int = 1,
    alpha: AnyNumber | None = None,
    epsilon: AnyNumber | None = None,
    ties: str | None = None,
    lookahead: int = 1,
    lambda_: AnyNumber | None = None,
    planning: int | None = None,
    every_visit: bool = False,
    features: AnySource | None = None,
    initial_values: AnyValues | None = None,
    policy: AnyPolicy | None = None,
    target_policy: AnyPolicy | None = None,
    importance: Importance | None = None,
    start: str | None = None,
    exploring_starts: bool = False,
    episode_length: int | None = None,
    record: File | None = None,
    error_state: str | Iterable[str] = (),
    panel: Panel | Iterable[Panel] = (),
    trace: Trace[LearningUpdate] = False,
    trace_changes: bool = False,
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Learned:
    """Learn by playing a world, or from the episodes in `replay`. The keywords are those of `mdp learn`.

    `--lambda` is `lambda_`. A run that diverges logs that, and returns with a `failure`.
    """
    lambda_ = cast(dict[str, Any], options).pop("lambda", lambda_)
    learner, decay, runs = learner_named(method), _trace_decay(lambda_), limited(runs, "runs", _MOST_RUNS)
    if (lookahead := whole_number(lookahead, "the lookahead", 1)) > _LONGEST_LOOKAHEAD:
        raise refusal(f"the lookahead is above {_LONGEST_LOOKAHEAD:,}", "use --method monte-carlo")
    given: dict[str, Any] = {"replay": replay}
    given |= {"alpha": alpha, "epsilon": epsilon, "ties": ties, "lookahead": lookahead > 1}
    given |= {"lambda": decay, "planning": planning, "every-visit": every_visit, "features": features}
    given |= {"initial-values": initial_values, "policy": policy, "target-policy": target_policy}
    given |= {
        "importance": importance,
        "start": start,
        "exploring-starts": exploring_starts,
        "runs": runs > 1,
    }
    given |= {"episode-length": episode_length, "record": record, "trace": bool(trace or trace_changes)}
    check_options(method, given)
    is_one_step = lookahead == 1 and not decay
    follows_on = learner.takes_whole_episodes or learner.reads_next_action or not is_one_step
    loaded, recorded, basis = _read(world, replay, features, follows_on, options)
    model, target = loaded.model, _followed(target_policy, loaded)
    followed = _followed("uniform" if target and policy is None else policy, loaded)
    chooses = not recorded and followed is None and defaults.has_choices(model)
    if target:
        importance = _one_of(importance or "weighted", get_args(Importance), "importance sampling")
    # A run that is set up in any way may be an exercise, whose episodes begin where its world says.
    is_plain = (
        steps is None and episodes is None and all(own is None or own is False for own in given.values())
    )
    exploring_starts = exploring_starts or (chooses and is_plain and defaults.needs_exploring_starts(model))
    rates = {}
    if "alpha" in learner.options and importance != "weighted":
        rates["alpha"] = str(
            defaults.alpha(model, learner, chooses, basis, decay) if alpha is None else alpha
        )
    if epsilon is not None or not recorded:
        from_zeros = not basis and initial_values is None
        usual = defaults.epsilon(model, learner, is_one_step, from_zeros, exploring_starts) if chooses else 0
        rates["epsilon"] = str(usual if epsilon is None else epsilon)
    elif "epsilon" in learner.options and not followed:
        rates["epsilon"] = defaults.EPSILON_OF_A_REPLAY
    first = None if start is None else model.states.index(str(start))
    planning = defaults.PLANNING if planning is None and "planning" in learner.options else planning
    setup = Setup(
        model=model,
        method=method,
        experience=recorded or _environment(model, first, episode_length, exploring_starts),
        start=first,
        exploring_starts=bool(exploring_starts),
        length=_length(model, recorded, steps, episodes, defaults.steps(model, learner, runs)),
        alpha=read_schedule(rates.get("alpha", 1), "alpha", model.exact),
        epsilon=read_schedule(rates.get("epsilon", 0), "epsilon", model.exact),
        lookahead=lookahead,
        trace_decay=decay,
        planning=limited(planning or 0, "planning", _MOST_PLANNING, 0),
        every_visit=bool(every_visit),
        policy=followed,
        target_policy=target,
        importance=importance,
        tie_row=_tie_rows(model, ties),
        features=basis,
        initial_values=None
        if initial_values is None
        else read_values(initial_values, model, loaded.settings.column),
        seed=seeded(seed if learner.is_random or not recorded else 0)[0],
    )
    loaded.check_tables(needs_rewards=not recorded)
    panels = [
        _one_of(own, get_args(Panel), "panel") for own in ([panel] if isinstance(panel, str) else panel)
    ]
    truth = None if world is None else values_of(model, target_of(setup))
    training = Training(setup, *_measured(model, truth, error_state))
    progress = _paced(training, runs, loaded.settings, progress)
    if runs > 1:
        training = mean_of_runs(training, runs, progress)
    else:
        listener = listener_for(trace or trace_changes, LearnNarrator(model, basis))
        tracer = (
            UpdateTracer(training.agent, learner, followed, listener, trace_changes) if listener else None
        )
        inputs = [
            own
            for own in (features, policy, target_policy, initial_values)
            if isinstance(own, str | os.PathLike)
        ]
        with nullcontext() if record is None else recording(record, model, loaded.path, *inputs) as writer:
            training.run(tracer, progress, writer.write if writer else None)
    learned = Learned(training, truth, rates, ties, panels)
    if learned.failure:
        logging.getLogger("mdp_engine").warning("Diverged: %s.", learned.failure)
    return learned


def _paced(training: Training, runs: int, settings: Settings, progress: Progress | None) -> Progress:
    """Progress that also refuses a run which would pass the limit on steps."""
    fix = "lower --steps, --episodes or --runs" if runs > 1 else "lower --steps or --episodes"
    settings.limits.check_forecast("steps", runs * min(training.setup.length), fix)

    def report(share: float) -> None:
        if share:
            settings.limits.check_pace(training.clock.steps, share, fix)
        if progress:
            progress(share)

    return report


def _one_of(name: Any, known: tuple[str, ...], what: str) -> Any:
    if name not in known:
        raise refusal(f"there is no {what} '{name}'", suggestion(str(name), known))
    return name


def _trace_decay(given: AnyNumber | None) -> Fraction | None:
    if given is not None and not 0 <= exact_number(given, "lambda") <= 1:
        raise refusal(f"lambda is {given}", "give a number from 0 to 1")
    return None if given is None else exact_number(given, "lambda")


def _tie_rows(model: Model, ties: str | None) -> Indices | None:
    """Where a state lacks the action that is named, its first stands in."""
    if ties is None or (ties := str(ties)) == "random":
        return None
    rows = model.row_start[:-1].astype(np.int64)
    if ties != "first":
        action = model.actions.index(_one_of(ties, ("random", "first", *model.actions), "action"))
        named = np.flatnonzero(model.action_of_row == action)
        rows[model.state_of_row[named]] = named
    return rows


def _measured(model: Model, truth: Numbers | None, names: str | Iterable[str]) -> tuple[Indices, Numbers]:
    """The states over which a curve's error is taken, and their true values."""
    named = states_named(model, names)
    if truth is None and named is not None:
        raise refusal(
            "without a world there are no true values to err from", "name the world before --replay"
        )
    values = np.full(model.state_count, np.nan) if truth is None else truth.astype(float)
    states = np.flatnonzero((~model.terminal if named is None else named) & np.isfinite(values))
    return states, values[states]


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


def _environment(model: Model, start: int | None, length: int | None, exploring_starts: bool) -> Environment:
    if model.exact:
        raise refusal("fractions grow too long for playing", "leave out --exact, or use it on a --replay")
    length = defaults.episode_length(model) if length is None else length
    if whole_number(length, "the episode length", 1) > defaults.LONGEST_EPISODE:
        raise refusal(f"the episode length is {length:,}", f"give at most {defaults.LONGEST_EPISODE:,}")
    return environment_of(model, start, int(length), bool(exploring_starts))


def _length(
    model: Model, recorded: Recorded | None, steps: int | None, episodes: int | None, usual: int
) -> RunLength:
    """Of a replay, the first so many steps or episodes, counted in steps."""
    if not recorded and steps is None and episodes is None:
        steps = usual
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
