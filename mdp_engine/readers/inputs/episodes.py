"""Recorded episodes as steps of a model: a world's, or one made of the states and actions that they show."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from math import isclose
from pathlib import PurePath

import numpy as np

from mdp_engine.learning.loop import Recorded
from mdp_engine.model.episode_log import DONE, state_name
from mdp_engine.model.goal import Goal
from mdp_engine.model.model import NO_ACTION, Model
from mdp_engine.model.names import ListedNames, actions_in_full
from mdp_engine.model.tensors import END
from mdp_engine.readers.inputs.by_state import find_state
from mdp_engine.readers.inputs.episode_lines import read_transcript
from mdp_engine.readers.inputs.transcript import RecordedStep, Transcript
from mdp_engine.readers.text import discounts
from mdp_engine.readers.text.columns import UNKNOWN, Column, together
from mdp_engine.readers.text.json_tables import logged_records
from mdp_engine.readers.text.sources import Source
from mdp_engine.readers.text.spelling import respelled, usual_decimal_mark
from mdp_engine.readers.world import Settings
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers, starts_from
from mdp_engine.support.errors import Fault, Position, raise_faults, refusal, suggestion
from mdp_engine.support.limits import USUAL_LIMITS
from mdp_engine.support.misspellings import misspellings
from mdp_engine.support.spreadsheets import plain_name, unguarded


@dataclass(frozen=True, eq=False)
class EpisodeFile:
    """Recorded steps. Each distinct one is checked once, and an `index` counts the distinct ones."""

    transcript: Transcript
    exact: bool
    is_alone: bool
    """Whether there is no world to check its names against."""

    @staticmethod
    def read(source: Source, settings: Settings, world: Model | None) -> "EpisodeFile":
        transcript = read_transcript(source := logged_records(source), settings.column, world)
        if settings.discount is None:
            first = transcript.lines[0]
            stated = discounts.in_remarks(
                source, lambda _, line: line < first, transcript.remarks, transcript.goal
            )
            transcript.goal |= {"discount": stated.discount} if stated else {}
        if world:
            raise_faults(_disagreements(transcript, world, settings))
        episodes = EpisodeFile(transcript, world.exact if world else settings.exact, world is None)
        together(lambda: raise_faults(episodes._gaps()), lambda: episodes._rewards)
        return episodes

    def outline(self, offered: Sequence[str] | None = None) -> Model:
        """A model with names but no transitions. A state offers the actions taken in it, and one that is
        never left is terminal. Given `offered`, any state offers those (if none, all that are taken)."""
        raise_faults(self._done_as_a_state())
        raise_faults(chain(self._lookalikes("state", "next_state"), self._lookalikes("action")))
        taken, worth = self._states_seen()
        raise_faults(self._misspelt(taken, worth))
        actions = list(offered or {action: None for own in taken.values() for action in own})
        if offered is not None:
            USUAL_LIMITS.check("transitions", len(taken) * len(actions), self.transcript.source.position())
            taken = {name: {} if name in worth else dict.fromkeys(actions) for name in taken}
        number, names = {action: index for index, action in enumerate(actions)}, sorted(taken, key=_natural)
        rows = [[number[action] for action in taken[name]] or [NO_ACTION] for name in names]
        row_start = starts_from(np.array(list(map(len, rows))))
        reward = np.zeros(row_start[-1], self._rewards.dtype)
        reward[row_start[:-1]] = [worth.get(name, 0) for name in names]
        return Model(
            name=PurePath(self.transcript.source.file).stem,
            states=ListedNames(names),
            actions=actions,
            action_of_row=np.concatenate(rows),
            row_start=row_start,
            transition_start=np.zeros(len(reward) + 1, np.int32),
            successor=np.zeros(0, np.int32),
            probability=reward[:0],
            reward=reward,
            may_end=np.ones(len(reward), bool),
            goal=Goal(**self.transcript.goal).checked(self.exact),
        )

    def steps_in(self, model: Model, must_follow_on: bool) -> Recorded:
        """The steps as the model's rows. Unless they `must_follow_on`, they may be separate samples."""
        rows, successors = np.zeros((2, len(self._steps)), np.int64)
        raise_faults(self._resolved(model, rows, successors))
        codes = np.array(self.transcript.codes)
        row, successor, state = rows[codes], successors[codes], model.state_of_row[rows[codes]]
        last: Flags = successor == END
        last[np.array([*self.transcript.begins, 0]) - 1] = True
        # Where the file marks its episodes, a state that is never left in the middle of one is a slip.
        is_marked = any(0 < step < len(codes) for step in self.transcript.begins)
        jumps = ~last[:-1] & (successor[:-1] != state[1:]) & (is_marked | ~model.terminal[successor[:-1]])
        steps = np.flatnonzero(jumps).tolist()
        faults = (self._jump(model, at + 1, state[at + 1], successor[at]) for at in steps)
        if must_follow_on:
            raise_faults(chain(self._interleaved(), faults))
        elif steps:
            slips = _slips(model, steps, state, successor, last) if self.is_alone else ()
            raise_faults(self._jump(model, at + 1, state[at + 1], successor[at]) for at in slips)
            fault = next(faults)
            logging.getLogger("mdp_engine").warning("note: %s: %s", fault.position, fault.cause)
        last |= model.terminal[successor]
        acting = ~model.terminal[state]
        if not acting.any():
            position = self.transcript.source.position()
            raise refusal("no action is taken in this file", "record some steps", position)
        return Recorded(row[acting], self._rewards[codes][acting], successor[acting], last[acting])

    def _states_seen(self) -> tuple[dict[str, dict[str, None]], dict[str, Number]]:
        """The actions taken in each state, and the worth of those that are recorded as terminal."""
        seen = (cell for step in self._steps for cell in (step.state, step.next_state) if not _is_done(cell))
        taken: dict[str, dict[str, None]] = {_tidy(state_name(cell)): {} for cell in seen}
        worth = {}
        for step, reward in zip(self._steps, self._rewards.tolist(), strict=True):
            if step.action:
                taken[_tidy(state_name(step.state))][_tidy(unguarded(step.action))] = None
            else:
                worth[_tidy(state_name(step.state))] = reward
        return taken, worth

    @cached_property
    def _steps(self) -> list[RecordedStep]:
        return list(map(RecordedStep._make, self.transcript.distinct))

    @cached_property
    def _first_seen(self) -> Indices:
        return np.unique(self.transcript.codes, return_index=True)[1]

    @cached_property
    def _rewards(self) -> Numbers:
        texts = [step.reward for step in self._steps]
        column = Column("reward", texts, lambda index: self._position(index, texts[index]))
        usual_mark = usual_decimal_mark(self.transcript.separator)
        return respelled([column], usual_mark, may_group=True)[0].numbers(self.exact)

    def _position(self, index: int, text: str = "") -> Position:
        return self.transcript.position(self.transcript.lines[self._first_seen[index]], text)

    def _gaps(self) -> Iterator[Fault]:
        for index, step in enumerate(self._steps):
            if not step.state or not step.next_state:
                fix = f"fill it in; a step that ends the episode leads to {DONE}"
                cause = f"this step has no {'next state' if step.state else 'state'}"
                yield Fault(cause, fix, self._position(index))
            elif not step.action and not _is_done(step.next_state):
                fix = f"fill it in; only a terminal state has none, and that leads to {DONE}"
                yield Fault("this step has no action", fix, self._position(index))

    def _done_as_a_state(self) -> Iterator[Fault]:
        for index, step in enumerate(self._steps):
            if _is_done(step.state):
                fix = f"if it is really a state, write it as '{step.state} everywhere"
                cause = f"'{step.state}' is the end of an episode, so no step can start there"
                yield Fault(cause, fix, self._position(index, step.state))

    def _lookalikes(self, *fields: str) -> Iterator[Fault]:
        """Faults for names that differ only as typing does. Short ones, such as `a` and `A`, may be meant."""
        spellings: dict[str, str] = {}
        for index, step in enumerate(self._steps):
            for cell in (getattr(step, field) for field in fields):
                name = _tidy(cell)
                key = plain_name(unicodedata.normalize("NFKC", name)).casefold().removesuffix(".")
                is_telling = (len(key) > 2 or key.isdecimal()) and key != DONE
                if is_telling and spellings.setdefault(key, name) != name:
                    fix = "spell them alike or, if they really differ, name the world before --replay"
                    cause = f"'{cell}' is nearly the same name as '{spellings[key]}'"
                    yield Fault(cause, fix, self._position(index, cell))

    def _misspelt(self, taken: Mapping[str, Collection[str]], worth: Collection[str]) -> Iterator[Fault]:
        """Faults for states that are never left, and so are worth 0, but nearly spell one that is left."""
        unleft = [name for name, actions in taken.items() if not actions and name not in worth]
        meant = misspellings(unleft, [name for name, actions in taken.items() if actions])
        for index, step in enumerate(self._steps if meant else ()):
            # Names as short as `a` and `A` may well be meant.
            if len(name := step.next_state) > 2 and name in meant:
                cause = f"'{name}' is never left, but it is nearly the name of '{meant.pop(name)}'"
                fix = f"correct it or, if it is terminal, add the step {name},,{DONE},0"
                yield Fault(cause, fix, self._position(index, name))

    def _resolved(self, model: Model, rows: Indices, successors: Indices) -> Iterator[Fault]:
        """Fills in each distinct step's row and successor."""
        finder = _Finder(model, [step.next_state for step in self._steps])
        for index, step in enumerate(self._steps):
            state = finder.state(step.state)
            row = UNKNOWN if state == UNKNOWN else finder.row(state, step.action)
            rows[index], successors[index] = row, END if row == UNKNOWN else finder.successor(row, step)
            if state == UNKNOWN or successors[index] == UNKNOWN:
                name = step.state if state == UNKNOWN else step.next_state
                cause = f"there is no state '{name}' in {model.name}"
                yield Fault(cause, model.states.advice(name), self._position(index, name))
            elif row == UNKNOWN:
                yield Fault(*_not_offered(model, state, step), self._position(index, step.action))
            elif model.terminal[state] and not isclose(model.reward[row], self._rewards[index], rel_tol=1e-5):
                cause = f"the terminal state '{step.state}' is worth {model.reward[row]}, not {step.reward}"
                yield Fault(cause, "give it one reward throughout", self._position(index, step.reward))

    def _interleaved(self) -> Iterator[Fault]:
        for line in self.transcript.resumed[:1]:
            cause = "this step goes on with an episode that others have interrupted"
            yield Fault(cause, "sort the rows by episode and then by step", self.transcript.position(line))

    def _jump(self, model: Model, at: int, state: int, expected: int) -> Fault:
        cause = f"this step starts in {model.states[state]!r}, but the last led to {model.states[expected]!r}"
        fix = "correct the name, or begin a new episode here"
        return Fault(cause, fix, self.transcript.position(self.transcript.lines[at]))


class _Finder:
    """From names as they were typed to a model's states and rows."""

    def __init__(self, model: Model, next_states: list[str]) -> None:
        self._model = model
        self.state = cache(partial(_state_in, model))

        self._rows: dict[int, dict[str, int]] = {}
        lacking = [name for name in set(next_states) if not _is_done(name) and self.state(name) == UNKNOWN]
        self._misspelt = misspellings(lacking, list(model.states)) if lacking else {}

    def row(self, state: int, cell: str) -> int:
        if state not in self._rows:
            own = {self._model.action_name(row): row for row in self._model.rows_of(state)}
            self._rows[state] = {_tidy(name).lower(): row for name, row in own.items()} | own
        rows, name = self._rows[state], unguarded(cell)
        if (action := actions_in_full(self._model.actions).get(name)) is not None:
            name = self._model.actions[action]
        return rows.get(name, rows.get(_tidy(name), rows.get(_tidy(name).lower(), UNKNOWN)))

    def successor(self, row: int, step: RecordedStep) -> int:
        """The step's next state. Where the row can end, an unknown name such as `bust` is `END`."""
        state, may_end = self.state(step.next_state), self._model.may_end[row]
        if _is_done(step.next_state) and (may_end or state == UNKNOWN):
            return END
        return END if state == UNKNOWN and may_end and step.next_state not in self._misspelt else state


def _state_in(model: Model, cell: str) -> int:
    return UNKNOWN if (state := find_state(model, state_name(cell))) is None else state


def _slips(model: Model, jumps: list[int], state: Indices, successor: Indices, last: Flags) -> Iterator[int]:
    """The jumps that a wrong name explains: one that is never left and ends no episode, or a near miss."""
    is_dead_end = model.terminal & ~np.isin(np.arange(model.state_count), successor[last])
    is_reached = np.isin(np.arange(model.state_count), successor)
    meant = misspellings(*(list(model.states.take(np.flatnonzero(own))) for own in (~is_reached, is_reached)))
    for at in jumps:
        is_near_miss = meant and meant.get(model.states[state[at + 1]]) == model.states[successor[at]]
        if is_dead_end[successor[at]] or is_near_miss:
            yield at


def _disagreements(transcript: Transcript, world: Model, settings: Settings) -> Iterator[Fault]:
    stated = Goal(**transcript.goal).checked(world.exact)
    for key in transcript.goal.keys() - settings.chosen_goal():
        if (own := getattr(stated, key)) != (worlds := getattr(world.goal, key)):
            cause = f"this file's {key} is {own}, but the world's is {worlds}"
            yield Fault(cause, f"choose with --{key}", transcript.source.position())


def _not_offered(model: Model, state: int, step: RecordedStep) -> tuple[str, str]:
    if model.terminal[state]:
        return f"'{step.state}' is terminal, so it has no action '{step.action}'", "end the episode there"
    offered = map(model.action_name, model.rows_of(state))
    problem = f"does not offer the action '{step.action}'" if step.action else "is given no action"
    return f"state '{step.state}' {problem}", suggestion(step.action, offered)


def _is_done(cell: str) -> bool:
    return cell.lower() == DONE


def _tidy(name: str) -> str:
    """`(1, 2)` and `(1,2)` are one name."""
    return plain_name(name) if name.startswith(("(", "[")) else name


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts 9 before 10."""
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)]
