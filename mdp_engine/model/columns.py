"""The columns that a table by state has after its own: each variable, and each argument of an action."""

from collections.abc import Collection, Mapping

import numpy as np

from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.support.arrays import Indices, Numbers

_RESULTS_OWN = frozenset(("state", "value", "action", "gain", "bias", "steps_left"))
"""These headings keep their meaning even in a table that lacks them, since it may be read back."""


def variable_columns(
    model: Model, states: Indices, actions: Indices | None = None, taken: Collection[str] = ()
) -> dict[str, Numbers]:
    """`actions` index the model's. An argument is masked where the action has none of that name.

    A heading that is `taken` already gives way to one such as `state.value`.
    """
    columns = _headed(model.states.parts(states), "state", taken)
    if actions is None or not model.make_arguments:
        return columns
    arguments = {
        name: np.ma.masked_where(actions == NO_ACTION, by_action[actions])
        for name, by_action in model.make_arguments().items()
    }
    return columns | _headed(arguments, "action", [*taken, *columns])


def _headed(columns: Mapping[str, Numbers], owner: str, taken: Collection[str]) -> dict[str, Numbers]:
    used = _RESULTS_OWN.union(map(str.lower, taken))
    return {f"{owner}.{name}" if name.lower() in used else name: own for name, own in columns.items()}
