"""Models to and from SciPy arrays and Gymnasium environments."""

from typing import TYPE_CHECKING, Literal, Unpack

from mdp_engine.api.loading import AnyWorld, WorldOptions, load
from mdp_engine.model.errors import refusal
from mdp_engine.readers.arrays import from_arrays
from mdp_engine.readers.environments import from_gymnasium
from mdp_engine.writers.arrays import Arrays, arrays_of

if TYPE_CHECKING:
    from mdp_engine.writers.environment import ModelEnv

__all__ = ["from_arrays", "from_gymnasium", "to_arrays", "to_gymnasium"]


def to_arrays(
    world: AnyWorld, *, layout: Literal["rows", "ass"] = "rows", **options: Unpack[WorldOptions]
) -> Arrays:
    """Sparse arrays with the same values: a row for each (state, action) pair, or pymdptoolbox's `ass`.

    `from_arrays(**to_arrays(world)._asdict())` is the way back.
    """
    return arrays_of(load(world, **options).model, layout)


def to_gymnasium(world: AnyWorld, **options: Unpack[WorldOptions]) -> "ModelEnv":
    """An environment that samples the model. It needs the extra `gymnasium`."""
    try:
        from mdp_engine.writers.environment import ModelEnv
    except ModuleNotFoundError:
        raise refusal("Gymnasium is not installed", "pip install 'mdp-engine[gymnasium]'") from None
    return ModelEnv(load(world, **options).model)
