"""`occupancy`: where a policy or a plan leads, step by step and in the long run."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from mdp_engine.api.amounts import MOST_SWEEPS, limited
from mdp_engine.api.compare import comparable
from mdp_engine.api.following import policy_to_follow
from mdp_engine.api.load import AnyWorld, WorldOptions, load
from mdp_engine.api.results.occupancy import Occupancy
from mdp_engine.model.model import Model
from mdp_engine.readers.inputs.by_state import split_at_commas
from mdp_engine.readers.inputs.policies import AnyPolicy
from mdp_engine.simulation.occupancy import cohort, for_ever, planned
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.errors import refusal


@comparable
def occupancy(
    world: AnyWorld,
    *,
    policy: AnyPolicy | None = None,
    plan: str | Iterable[str] | None = None,
    start: str | int | None = None,
    steps: int | None = None,
    subject_to: str | Iterable[str] = (),
    temperature: float | None = None,
    **options: Unpack[WorldOptions],
) -> Occupancy:
    """Where the optimal policy, another or a fixed plan leads. The keywords are the command's options.

    A plan or a horizon has no long run, and its visits are those of its own steps.
    """
    world = load(world, **options)
    model, limits, horizon = world.model, world.settings.limits, world.model.goal.horizon
    begin = model.initial_distribution(None if start is None else model.states.index(start))
    actions = (
        None if plan is None else list(map(str, split_at_commas(plan) if isinstance(plan, str) else plan))
    )
    length = horizon if actions is None else len(actions)
    steps = None if steps is None else limited(steps, "steps", MOST_SWEEPS, 0)
    if length is not None and (steps or 0) > length:
        raise refusal(f"there are only {length:,} steps, and not {steps:,}", "leave out --steps")
    limits.check("states", model.state_count * ((steps or 0 if length is None else length) + 1))
    if actions is not None:
        if policy is not None or subject_to or temperature is not None:
            raise refusal(
                "a plan already fixes every action", "leave out --plan, or the option that chooses a policy"
            )
        world.check_tables(needs_rewards=False)
        return _of_steps(model, "the plan", planned(model, actions, begin), steps)
    followed, failure = policy_to_follow(world, policy, subject_to, temperature, needs_rewards=False)
    called = "the optimal policy" if policy is None else "the policy"
    if horizon is not None:
        by_step = list(cohort(model, map(followed.at, range(horizon, 0, -1)), begin))
        return _of_steps(model, called, by_step, steps, failure)
    visits, long_run, imbalance = for_ever(model, followed, begin)
    shown = None if steps is None else np.array(list(cohort(model, [followed] * steps, begin)))
    return Occupancy(model, called, visits, long_run, shown, failure or imbalance)


def _of_steps(
    model: Model, called: str, by_step: list[Numbers], steps: int | None, failure: str = ""
) -> Occupancy:
    visits = sum((model.discount**step * mass for step, mass in enumerate(by_step[:-1])), 0 * by_step[0])
    return Occupancy(
        model, called, visits, None, np.array(by_step[: None if steps is None else steps + 1]), failure
    )
