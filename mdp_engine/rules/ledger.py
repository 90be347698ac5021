"""Where a compilation paid its rewards, so that they can be paid again when only their parameters change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mdp_engine.rules import program as ir
from mdp_engine.rules.instance import Instance
from mdp_engine.rules.interpreter import Interpreter, Payment
from mdp_engine.rules.program import NameSet, Program
from mdp_engine.rules.space import Codes
from mdp_engine.support.arrays import Indices, Numbers


class Account(NamedTuple):
    """What one run of an action paid, to each of some pairs of a state and an action."""

    codes: Codes
    action: Indices
    payments: Sequence[Payment]
    reads: NameSet
    """The names that its rewards read."""
    paid: Numbers
    """As `Interpreter.paid`."""
    roundings: int

    def paid_again(self, instance: Instance) -> tuple[Numbers, int]:
        run = Interpreter(instance, len(self.action), "expected", 0)
        run.pay_again(self.payments)
        return run.paid, run.roundings


class Ledger:
    """The accounts of every block so far, unless they have outgrown their `room`, in paths."""

    def __init__(self, room: int) -> None:
        self.accounts: list[Account] = []
        self.pending: list[Account] = []
        """Those of the latest block, which may yet turn out to have a fault."""
        self.path_roundings = 0
        """How many roundings any probability may be off by."""
        self._room = room

    @property
    def is_kept(self) -> bool:
        return self._room >= 0

    def commit(self) -> None:
        self._room -= sum(len(account.action) + _size(account.payments) for account in self.pending)
        self.accounts += self.pending
        if not self.is_kept:
            self.accounts = []


def _size(payments: Sequence[Payment]) -> int:
    return sum(len(payment.paths) + _size(payment.shared) for payment in payments)


def names_beyond_rewards(program: Program) -> NameSet:
    """Those on which something other than a reward depends, such as a probability or a next state."""
    actions = [*program.actions, *([program.start] if program.start else [])]
    conditions = [program.terminal, program.opponent, *(action.when for action in actions)]
    names = {name for condition in filter(None, conditions) for name in condition.names}
    for action in actions:
        # Until an action binds a parameter's name anew, its paths carry the parameter's value.
        names.update(_beyond_rewards(action.body, program.variables), action.body.writes)
    waiting = list(names)
    while waiting:
        behind = program.lets[name].names.keys() - names if (name := waiting.pop()) in program.lets else ()
        names.update(behind)
        waiting += behind
    return frozenset(names)


def _beyond_rewards(block: ir.Compound, after: NameSet) -> Iterator[str]:
    """A `let` counts if anything reads it but the rewards and the lets that directly follow."""
    after = block.needs(after) if isinstance(block, ir.While) else after
    wanted, needed = after, block.needed_along(after)
    for part, before, later in reversed(list(zip(block.body, needed, needed[1:], strict=False))):
        if isinstance(part, ir.Let | ir.Reward):
            if part.writes & wanted:
                wanted = part.needs(wanted)
                yield from part.reads
            continue
        wanted = before
        yield from part.reads
        yield from _beyond_rewards(part, later) if isinstance(part, ir.Compound) else ()
