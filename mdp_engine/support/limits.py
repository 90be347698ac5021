"""How large an input may be before it is refused rather than left to exhaust the machine."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

from mdp_engine.support.errors import Position, refusal

_SHARE_TO_JUDGE_BY = 0.01
_ROUNDED_UP = Context(3, ROUND_CEILING)


@dataclass(frozen=True)
class Limits:
    states: int = 50_000_000
    transitions: int = 500_000_000
    nesting: int = 100
    """Levels of lists and mappings in a YAML file."""
    aliases: int = 5_000_000
    """Nodes that a YAML file gains when its aliases are expanded."""
    bytes: int = 2_000_000_000
    """The size of a file, once unpacked."""
    actions: int = 1_000_000
    """Those of a rules world, counting each combination of arguments."""
    outcomes: int = 20_000_000
    """Those of one action in one state of a rules world, before they are merged."""
    cells: int = 10_000
    """Those of one array."""
    passes: int = 1_000
    """Those of a `while` loop."""
    trials: int = 1_000_000
    """Those of `binomial`, and the caps of `poisson`, `geometric` and `negative_binomial`."""
    variables: int = 50
    """Those of a file of constraints."""
    layers: int = 20_000
    """Those of a rules world's breadth-first search that hold few states and follow no pattern."""
    steps: int = 1_000_000_000
    """Those that a simulation, a learner or a tree search takes in all."""

    def check(self, name: str, count: int, position: Position | None = None) -> None:
        """Refuse a count above the limit of that name. Call it before spending the memory."""
        if count > (limit := getattr(self, name)):
            size = f"{count:,}" if count < 10**18 else "more than 10^18"
            cause = f"this is past the limit on {name}: {size}, where {limit:,} are allowed"
            raise refusal(cause, or_raise("make it smaller", name), position)

    def check_forecast(self, name: str, count: float, fix: str, position: Position | None = None) -> None:
        """Refuse now what a sample shows would pass the limit of that name."""
        if count > (limit := getattr(self, name)):
            size = (
                f"about {_ROUNDED_UP.create_decimal(round(count)):,f}"
                if count < 10**18
                else "more than 10^18"
            )
            cause = f"this would pass the limit on {name}: {size}, where {limit:,} are allowed"
            raise refusal(cause, or_raise(fix, name), position)

    def check_pace(self, steps: int, share_done: float, fix: str) -> None:
        """Refuse a run that will pass the limit on steps, once enough of it is done to tell."""
        if steps > _SHARE_TO_JUDGE_BY * self.steps:
            self.check_forecast("steps", round(steps / min(share_done, 1)), fix)


USUAL_LIMITS = Limits()


def or_raise(fix: str, limit: str) -> str:
    return f"{fix}, or raise the limit with --limit {limit}=N"
