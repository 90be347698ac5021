"""What to tell someone who has called a function that there is not."""

import builtins
import math
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np

from mdp_engine.support.errors import listing

_OTHER_WAYS = {
    "ln": "log(x)",
    "log2": "log(x, 2)",
    "log10": "log(x, 10)",
    "pow power": "x ** y",
    "mod": "x % y",
    "int trunc": "floor(x) or ceil(x)",
    "mean avg average": "sum(items) / len(items)",
    "factorial": "prod(range(1, n + 1))",
    "product": "prod(items)",
    "choose binom": "comb(n, k)",
    "erfc": "1 - erf(x)",
    "maximum": "max(a, b)",
    "minimum": "min(a, b)",
    "clamp": "clip(x, low, high)",
    "arange": "range(start, stop), or linspace(first, last, count)",
}
"""What other languages call some things, and how they are written here."""
_A_SLIP = 0.66
"""How alike a misspelling is to the name: two letters swapped out of three."""


def instead_of(name: str, functions: Collection[str]) -> str:
    """A function that Python or NumPy has, such as `sin`, is no misspelling of another, such as `sign`."""
    if way := next((way for words, way in _OTHER_WAYS.items() if name.lower() in words.split()), None):
        return f"write {way}"
    is_another = any(hasattr(module, name) for module in (builtins, math, np, np.random))
    alike = [own for own in functions if own[0] == name[0].lower() and abs(len(own) - len(name)) < 3]
    if not is_another and (close := get_close_matches(name.lower(), alike, 1, _A_SLIP)):
        return f"did you mean '{close[0]}'?"
    return f"choose from {listing(sorted(functions), len(functions))}"
