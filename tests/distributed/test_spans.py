"""A share's numbering, which needs no MPI."""

import numpy as np

from mdp_engine.model.shares import Span


def test_a_share_far_into_a_huge_model_keeps_small_indices_and_exact_ghosts():
    first = 2**33
    successor = np.array([first + 2, first - 2**32, -1, first + 2**32 + 1, first, first - 2**32, first + 3])
    own, ghosts = Span(first, first + 3).localised(successor)
    assert ghosts.tolist() == [2**32, first + 3, first + 2**32 + 1]
    assert (own.tolist(), own.dtype) == ([2, 3, -1, 5, 0, 3, 4], np.int32)
