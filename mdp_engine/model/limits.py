"""How large an input may be before it is refused rather than left to exhaust the machine."""

from dataclasses import dataclass

from mdp_engine.model.errors import Position, refusal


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

    def check(self, name: str, count: int, position: Position | None = None) -> None:
        """Refuse a count above the limit of that name. Call it before spending the memory."""
        if count > (limit := getattr(self, name)):
            size = f"{count:,}" if count < 10**18 else "more than 10^18"
            raise refusal(
                f"this is past the limit on {name}: {size}, where {limit:,} are allowed",
                f"make it smaller or, if the machine has the memory, raise the limit with --limit {name}=N",
                position,
            )
