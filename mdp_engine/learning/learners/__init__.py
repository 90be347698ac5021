"""The learners. Each is the `LEARNER` of the module here that has its name, with `_` for `-`."""

from typing import Literal, TypeAlias

LearnerName: TypeAlias = Literal[
    "q-learning", "sarsa", "td", "monte-carlo", "expected-sarsa", "double-q", "dyna-q", "model-based"
]
