"""`set_threads`: how much of the machine the engine may take."""

from mdp_engine.api.load import whole_number
from mdp_engine.support.threads import limit_threads


def set_threads(count: int | None) -> None:
    """Work on at most `count` threads from now on, in the whole process. No result depends on it.

    None goes back to the default: `OMP_NUM_THREADS` if it is set, and else every core that may be used.
    """
    limit_threads(None if count is None else whole_number(count, "the number of threads", 1))
