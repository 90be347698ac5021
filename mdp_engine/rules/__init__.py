"""The compiler of worlds given as state variables, and actions that are small probabilistic programs.

A `Program` of parsed expressions, with its parameters bound, is an `Instance`. The `interpreter` runs its
actions on arrays of states, `expansion` makes rows of the results, and `compiler` joins those into a `Model`.
The states come from `reachability` or `guessing`, and the `ledger` serves a change of the rewards alone.
"""
