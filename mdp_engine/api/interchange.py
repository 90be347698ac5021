"""Models to and from SciPy arrays and Gymnasium environments."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from mdp_engine.api.load import AnyWorld, WorldOptions, checked_settings, load
from mdp_engine.api.results.result import Progress
from mdp_engine.model.model import PLAIN, Model
from mdp_engine.readers.annotations import annotated
from mdp_engine.readers.arrays import built, read_arrays
from mdp_engine.readers.environments import read_environment
from mdp_engine.readers.functions import Actions, Step, explore, start_chances
from mdp_engine.readers.world import Compiled, Settings, World
from mdp_engine.support.errors import refusal
from mdp_engine.writers.arrays import Arrays, arrays_of

if TYPE_CHECKING:
    from mdp_engine.writers.environment import ModelEnv


def from_arrays(
    P: Any,
    R: Any,
    *,
    state_of_row: ArrayLike | None = None,
    action_of_row: ArrayLike | None = None,
    layout: Literal["ass", "sas"] = "ass",
    states: Iterable[object] | None = None,
    actions: Iterable[object] | None = None,
    start: object = None,
    labels: Mapping[str, ArrayLike] | None = None,
    name: str = "model",
    **options: Unpack[WorldOptions],
) -> Model:
    """A model from transition probabilities `P` and rewards `R`. The arrays are copied, and stay sparse.

    - `P[action][state, next]`, dense or a list of sparse matrices; `R` is (S,), (S, A) or (A, S, S).
    - `layout="sas"`: `P[state, action, next]`; `R` is (S,), (S, A) or (S, A, S).
    - With `state_of_row`: `P[row, next]`, a row for each (state, action) pair; `R` is (rows,) or like `P`.
      `action_of_row` numbers the actions; without it they count from 0 in each state.

    A row of zeros, a mask or a reward of -inf (+inf under `minimize`) marks an action that a state does not
    offer. pandas tables are matched by their labels, which become the names.
    `R` may be a mapping from names to such rewards. `start` is a state, or a probability for each.
    `labels` maps names to lists of states, or to a truth value for each state.
    `states` and `actions` are names, where numbers will not do. `discount` and the rest are as for `load`.
    """
    settings = Settings(**checked_settings(options))
    own = replace(settings, params={}) if settings.params else settings
    by_name = R if isinstance(R, Mapping) else {PLAIN: R}
    names = (None if states is None else list(states), None if actions is None else list(actions))
    models = {
        reward: built(read_arrays(P, paid, state_of_row, action_of_row, layout, names, own), own, name=name)
        for reward, paid in by_name.items()
    }
    return _as_asked(annotated(models, start, labels), settings)


def from_function(
    step: Step,
    start: Hashable | list[Any] | Mapping[Any, float],
    actions: Actions,
    *,
    name: str = "model",
    progress: Progress | None = None,
    **options: Unpack[WorldOptions],
) -> Model:
    """The model of all that can be reached from `start`: a state, a list of states, or their chances.

    `step(state, action)` gives outcomes `(probability, next_state, reward)` or, as in Gymnasium, with a
    fourth item that ends the episode. With no outcomes, the state does not offer that action.
    States are any hashable values, and look results up. `actions` is a list or a function of the state; a
    state with none is terminal. `discount` and the rest are as for `load`.
    """
    settings = Settings(**checked_settings(options))
    own = replace(settings, params={})
    chances = start_chances(start)
    drafts = explore(step, chances, actions, settings.limits, progress)
    models = {reward: built(draft, own, name=name) for reward, draft in drafts.items()}
    weights = np.zeros(len(next(iter(drafts.values())).states))
    weights[: len(chances)] = list(chances.values())
    return _as_asked(annotated(models, weights, None), settings)


def _as_asked(model: Model, settings: Settings) -> Model:
    if settings.optimize is None and not settings.conditions and not settings.params:
        return model
    return World(model.name, "", "arrays", Compiled(model), settings).model


def from_gymnasium(env: object, **options: Unpack[WorldOptions]) -> Model:
    """The model in `env.unwrapped.P`. An outcome marked `terminated` pays its reward and ends the episode.

    One that does more than that table says is refused; the table itself may be given in its place. A time
    limit is no part of the model: pass `horizon` for one.
    """
    settings = Settings(**checked_settings(options))
    return _as_asked(read_environment(env, replace(settings, params={})), settings)


def to_arrays(
    world: AnyWorld, *, layout: Literal["rows", "ass"] = "rows", **options: Unpack[WorldOptions]
) -> Arrays:
    """Sparse arrays with the same values: a row for each (state, action) pair, or pymdptoolbox's `ass`.

    They come with the goal, so `from_arrays(**to_arrays(world)._asdict())` is the way back.
    """
    return arrays_of(_paying(load(world, **options)), layout)


def to_gymnasium(world: AnyWorld, **options: Unpack[WorldOptions]) -> "ModelEnv":
    """An environment that samples the model. It needs the extra `gymnasium`."""
    try:
        from mdp_engine.writers.environment import ModelEnv
    except ModuleNotFoundError:
        raise refusal("Gymnasium is not installed", "pip install gymnasium") from None
    return ModelEnv(_paying(load(world, **options)))


def _paying(world: World) -> Model:
    world.model.check_weighted()
    return world.model
