"""What is to be optimised: the part of a model that a user may choose over the file's head."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, get_args

from mdp_engine.model.errors import Fault, Position, raise_faults, suggestion
from mdp_engine.model.model import Criterion, Objective

LONGEST_HORIZON = 2**31 - 1


@dataclass(frozen=True)
class Goal:
    discount: Fraction = Fraction(1)
    horizon: int | None = None
    criterion: Criterion = "total"
    objective: Objective = "maximize"

    def model_fields(self, exact: bool, places: dict[str, Position] | None = None) -> dict[str, Any]:
        """The checked goal, as keywords for `Model`. `places` says where the file sets each part."""
        raise_faults(Fault(cause, fix, (places or {}).get(key)) for key, cause, fix in self._flaws(exact))
        return {**vars(self), "discount": Fraction(self.discount) if exact else float(self.discount)}

    def _flaws(self, exact: bool) -> list[tuple[str, str, str]]:
        flaws = []
        if not 0 <= self.discount <= 1:
            flaws.append(("discount", "the discount must be between 0 and 1", "write 90% as 0.9"))
        elif not exact and self.discount < 1 == float(self.discount):
            flaws.append(("discount", "the discount is too close to 1 for double precision", "use --exact"))
        if self.horizon is not None and not 0 <= self.horizon <= LONGEST_HORIZON:
            cause = f"the horizon must be a number of steps from 0 to {LONGEST_HORIZON:,}"
            flaws.append(("horizon", cause, "leave it out for no limit"))
        for key, known in (("criterion", get_args(Criterion)), ("objective", get_args(Objective))):
            if (chosen := getattr(self, key)) not in known:
                flaws.append((key, f"the {key} cannot be '{chosen}'", suggestion(str(chosen), known)))
        if self.criterion == "average" and self.discount != 1:
            cause = "the criterion 'average' needs a discount of 1"
            flaws.append(("discount", cause, "remove the discount, or pass --discount 1"))
        if self.criterion == "average" and self.horizon is not None:
            cause = "the criterion 'average' is about the long run, so it cannot have a horizon"
            flaws.append(("horizon", cause, "remove the horizon, or use the criterion 'total'"))
        return flaws
