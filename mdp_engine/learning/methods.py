"""The learner's methods, by name: all that the command line needs before it runs one."""

from typing import Literal, TypeAlias

Method: TypeAlias = Literal["q-learning", "sarsa", "td", "monte-carlo"]
