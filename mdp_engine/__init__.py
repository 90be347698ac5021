"""Markov decision processes: load a world, solve it with a proven bound, and see every update."""

__version__ = "0.1.0"
