"""From an `Instance` to a `Model`: finds the states, and joins the blocks of their rows into arrays."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mdp_engine.expressions.arrays import RowError
from mdp_engine.model.goal import Goal
from mdp_engine.model.model import PLAIN, Model, Reward, Rewards, Start, Weights
from mdp_engine.model.rewards import with_rewards
from mdp_engine.model.tensors import END, Outcomes, flushed_to_zero
from mdp_engine.rules.expansion import Expander
from mdp_engine.rules.interpreter import Instance
from mdp_engine.rules.names import VariableNames
from mdp_engine.rules.reachability import Reachability
from mdp_engine.rules.rewards import gains_and_losses
from mdp_engine.rules.typed_columns import argument_columns
from mdp_engine.support.arrays import ROUNDOFF, Indices, Numbers, index_type, starts_from
from mdp_engine.support.errors import WorldError, refusal

_TRIES_A_TRANSITION = 10
"""Asking whether an action is offered takes time but no memory, so it may be done this much more often."""
_LAST_ROUNDINGS = 4
"""Adding R(s), taking losses from gains, and room for the errors' products with each other."""


def compile_model(instance: Instance, name: str, goal: Goal) -> Model:
    try:
        return compile_states(instance, *_states(instance), name, goal)
    except RowError as error:
        raise WorldError(*error.faults) from None


class _Growing:
    """An array that grows in place. Joining pieces at the end would need the memory twice over."""

    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._objects: list[object] = []
        self._bytes = bytearray()

    def add(self, piece: Numbers) -> None:
        if self._kind is object:
            self._objects += piece.tolist()
        else:
            self._bytes += np.ascontiguousarray(piece, self._kind).data

    def array(self) -> Numbers:
        if self._kind is object:
            return np.array(self._objects, object)
        return np.frombuffer(self._bytes, self._kind)


def check_combinations(instance: Instance, count: int) -> None:
    """Refuse to expand so many combinations of the variables, if that is sure to pass a limit."""
    program, limits = instance.program, instance.options.limits
    limits.check("states", count, program.variables_position)
    tries = count * sum(family.arguments.size for family in instance.families)
    if tries > _TRIES_A_TRANSITION * limits.transitions:
        limits.check("transitions", tries, program.actions[0].position)


def _states(instance: Instance) -> tuple[VariableNames, Start | None]:
    program, space = instance.program, instance.space
    if not program.only_reachable:
        check_combinations(instance, space.size)
    if program.start is None:
        return VariableNames(space), None
    codes, probability = Expander(instance).start(program.start)
    # The search has distributions of its own: notes about states that it only guessed must not be told.
    search = Reachability(replace(instance, distributions={}))
    states = VariableNames(space, search.states_from(codes) if program.only_reachable else None)
    return states, Start(states.states(codes), probability)


def compile_states(
    instance: Instance, states: VariableNames, start: Start | None, name: str, goal: Goal
) -> Model:
    expander, program = Expander(instance, "expected"), instance.program
    number = object if instance.options.exact else float
    kinds: Sequence[type] = number, bool, bool, index_type(len(states)), np.int32, np.int32, np.int32
    probability, may_end, opponent, successor, row_count, length, action = map(_Growing, kinds)
    paid = {reward: _Growing(number) for reward in program.reward_names}
    errors = dict.fromkeys(paid, 0.0)
    for codes, rows in expander.blocks(len(states), states.codes):
        for reward, gains, losses in zip(paid, rows.gains.T, rows.losses.T, strict=True):
            if reward in program.reward:
                own = gains_and_losses(expander.state_rewards(codes, reward)).take(rows.state, axis=1)
                gains, losses = gains + own[0], losses + own[1]
            roundings = expander.roundings + _LAST_ROUNDINGS
            expected, error = flushed_to_zero(gains - losses, gains + losses, roundings)
            errors[reward] = max(errors[reward], error)
            paid[reward].add(expected)
        row_count.add(np.bincount(rows.state))
        length.add(rows.length)
        successor.add(states.states(rows.successor))
        probability.add(rows.probability)
        may_end.add(rows.may_end)
        action.add(rows.action)
        if program.opponent:
            opponent.add(expander.holds(program.opponent, codes, instance.space.decode(codes)))
    by_name = {reward: Reward(own.array(), errors[reward]) for reward, own in paid.items()}
    first = by_name[program.reward_names[0]]
    model = Model(
        name=name,
        goal=goal,
        states=states,
        actions=_action_names(instance),
        start=start,
        row_start=starts_from(row_count.array()),
        transition_start=starts_from(length.array()),
        action_of_row=action.array(),
        successor=successor.array(),
        probability=probability.array(),
        reward=first.by_row,
        may_end=may_end.array(),
        opponent=opponent.array() if opponent.array().any() else None,
        probability_error=(expander.roundings + _LAST_ROUNDINGS) * ROUNDOFF,
        reward_error=first.error,
        notes=next((drawn.notes for drawn in instance.distributions.values() if drawn.notes), ()),
        make_outcomes=partial(_outcomes, instance, states),
        make_outcomes_of=partial(_outcomes, instance, states),
        make_layout=states.layout,
        make_arguments=partial(argument_columns, instance.families),
    )
    if list(by_name) == [PLAIN]:
        return model
    return with_rewards(model, Rewards(by_name, partial(_weighted_outcomes, instance, states)))


def _action_names(instance: Instance) -> list[str]:
    names: dict[str, None] = {}
    for family in instance.families:
        own = dict.fromkeys(family.names(np.arange(family.arguments.size)))
        if repeated := names.keys() & own:
            raise refusal(f"two actions are called '{min(repeated)}'", "rename one", family.action.position)
        names |= own
    return list(names)


def _weighted_outcomes(instance: Instance, states: VariableNames, weights: Weights) -> Outcomes:
    return _outcomes(replace(instance, weights=weights), states)


def _outcomes(instance: Instance, states: VariableNames, chosen: Indices | None = None) -> Outcomes:
    """The outcomes of the chosen states, or of all, each with its own reward."""
    expander, count = Expander(instance, "each"), len(states if chosen is None else chosen)
    codes_of = states.codes if chosen is None else states.codes(chosen).take
    number = object if instance.options.exact else float
    kinds: Sequence[type] = np.int32, index_type(len(states)), number, number, number
    length, successor, probability, reward, state_reward = map(_Growing, kinds)
    for codes, rows in expander.blocks(count, codes_of):
        ends = rows.successor == END
        length.add(rows.length)
        successor.add(np.where(ends, END, states.states(np.where(ends, codes[0], rows.successor))))
        probability.add(rows.probability)
        reward.add(rows.reward)
        names = instance.program.reward_names
        weights = np.array(list(map(instance.weight, names)), number)
        state_reward.add(weights @ np.array([expander.state_rewards(codes, name) for name in names]))
    start = starts_from(length.array())
    return Outcomes(start, successor.array(), probability.array(), reward.array(), state_reward.array())
