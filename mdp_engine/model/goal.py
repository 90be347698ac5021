"""What is to be optimised: the part of a model that a user may choose over the file's head."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias, get_args

from mdp_engine.support.arrays import Number, Numbers
from mdp_engine.support.errors import Fault, Position, raise_faults, suggestion

Criterion: TypeAlias = Literal["total", "average"]
Objective: TypeAlias = Literal["maximize", "minimize"]

LONGEST_HORIZON = 2**31 - 1
_CHOICES = {"criterion": get_args(Criterion), "objective": get_args(Objective)}


@dataclass(frozen=True)
class Goal:
    discount: Number = Fraction(1)
    """In a model, of the same type as its other numbers."""
    horizon: int | None = None
    criterion: Criterion = "total"
    objective: Objective = "maximize"

    def __str__(self) -> str:
        return f"{self.objective} the {self.criterion} {self.payment}"

    @property
    def is_average(self) -> bool:
        return self.criterion == "average"

    @property
    def sense(self) -> int:
        """The factor that turns a reward into something to maximise, and back."""
        return 1 if self.objective == "maximize" else -1

    @property
    def payment(self) -> str:
        """What the model's rewards are called."""
        return "reward" if self.sense > 0 else "cost"

    def signed(self, numbers: Numbers) -> Numbers:
        """From numbers as written to numbers to maximise, or back, in a new array with no negative zeros."""
        return numbers + 0 if self.sense > 0 else 0 - numbers

    def checked(self, exact: bool, places: Mapping[str, Position] | None = None) -> "Goal":
        """The goal as a model holds it, unless it is refused. `places` says where a file sets each field."""
        raise_faults(Fault(cause, fix, (places or {}).get(key)) for key, cause, fix in self._flaws(exact))
        discount: dict[str, Any] = {"discount": Fraction(self.discount) if exact else float(self.discount)}
        return Goal(**vars(self) | discount)

    def _flaws(self, exact: bool) -> Iterator[tuple[str, str, str]]:
        given = self.discount
        top, bottom = given.as_integer_ratio() if type(given) is Fraction else (given, 1)
        if not 0 <= top <= bottom:
            yield "discount", "the discount must be between 0 and 1", "write 90% as 0.9"
        elif not exact and top < bottom and top / bottom == 1:
            yield "discount", "the discount is too close to 1 for double precision", "use --exact"
        if self.horizon is not None and not 0 <= self.horizon <= LONGEST_HORIZON:
            cause = f"the horizon must be a number of steps from 0 to {LONGEST_HORIZON:,}"
            yield "horizon", cause, "leave it out for no limit"
        for key, known in _CHOICES.items():
            if (chosen := getattr(self, key)) not in known:
                yield key, f"the {key} cannot be '{chosen}'", suggestion(str(chosen), known)
        if self.is_average and self.discount != 1:
            cause = "the criterion 'average' needs a discount of 1"
            yield "discount", cause, "remove the discount, or pass --discount 1"
        if self.is_average and self.horizon is not None:
            cause = "the criterion 'average' is about the long run, so it cannot have a horizon"
            yield "horizon", cause, "remove the horizon, or use the criterion 'total'"


UNSTATED = Goal(1.0)
"""The goal of input that states none."""
