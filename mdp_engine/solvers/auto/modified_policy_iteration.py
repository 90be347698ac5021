"""Modified policy iteration with span bounds, on all cores: the quickest way where chains mix fast."""

from collections.abc import Iterator

import numpy as np

from mdp_engine.solvers.auto.action_elimination import after_elimination
from mdp_engine.solvers.auto.greedy import Greedy
from mdp_engine.solvers.auto.span_iteration import span_iteration
from mdp_engine.solvers.backup import LONG_ROW, Sweeper, first_rows, sweeper
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, RoughSolver, Run
from mdp_engine.support.arrays import Indices, Numbers

ACTIONS_WORTH_ELIMINATING = 6
"""Up to two rows a state survive, so with fewer than this the copy saves too little."""
_LEFT_OF_A_CHAIN, _LEFT_AFTER_ELIMINATION = 0.1, 0.01
"""The share of the residual to aim at, or less as fewer states switch. A rival row saves a round."""
_MOST_SLOW_ROUNDS = 5
"""The first few policies may wander for long even where the best one does not."""
_A_HANDFUL = 12
"""Each round switches about a twentieth as many states as the last, so after so few comes the last."""
_DEEP_CUT = 10
"""With this many times fewer rows, a whole solve takes about as long as another sweep of them all."""
_ROUNDING_ALONE = 1e4
"""A residual within so many times a backup's rounding error, which no longer halves, will fall no further."""
_MOST_ROUNDS = 30
"""At a digit a round, doubles have run out long before."""


def modified_policy_iteration(greedy: Greedy, aim: Run, solve: RoughSolver) -> Iterator[Iterate]:
    """Rounds of value iteration on the greedy policy's rows, for as long as that converges quickly.

    Where `greedy` keeps the action values, the rows that are nearly as good take part too.
    """
    slow_rounds = 0
    for _ in range(_MOST_ROUNDS):
        rounding, before = float(greedy.problem.rounding_error(greedy.values)), greedy.residual
        final = max(aim.residual, rounding) / 2
        values, reached, is_final = _on_fewer_rows(greedy, final, solve)
        if reached and is_final:
            yield Iterate(values, final, is_checked=False)
        yield greedy.improve(values)
        slow_rounds += not reached
        has_stalled = before / 2 < greedy.residual < _ROUNDING_ALONE * rounding
        if has_stalled or slow_rounds == (_MOST_SLOW_ROUNDS if greedy.q is None else 1):
            return


def _on_fewer_rows(greedy: Greedy, final: float, solve: RoughSolver) -> tuple[Numbers, bool, bool]:
    """One round's values, whether they reached its aim, and whether that was the `final` residual."""
    problem = greedy.problem
    never_ends = problem.discount < 1 and not np.count_nonzero(problem.may_end)
    horizon = float(problem.discount / (1 - problem.discount)) if never_ends else 0.0
    if greedy.q is None:
        is_settled = greedy.switched * problem.state_count <= _A_HANDFUL
        sweep = _chain_sweeper(problem, greedy.policy)
        left = 0 if is_settled else min(greedy.switched, _LEFT_OF_A_CHAIN)
    else:
        easier, is_safe = after_elimination(greedy)
        sweep, left = sweeper(easier, first_rows(easier)), 0 if is_safe else _LEFT_AFTER_ELIMINATION
    values, reached = span_iteration(sweep, greedy.best, max(left * greedy.residual, final), horizon)
    if not reached and greedy.q is not None and _is_cheap_to_solve(easier, problem):
        values, reached = solve(easier, final, values), True
    return values, reached, not left


def _is_cheap_to_solve(easier: Problem, problem: Problem) -> bool:
    """It needs a discount, or the rows that are left might hold no proper policy."""
    return problem.discount < 1 and _DEEP_CUT * easier.row_count < problem.row_count


def _chain_sweeper(problem: Problem, policy: Indices) -> Sweeper:
    """Short rows are copied side by side, as most of each cache line would be other actions'."""
    if problem.transition_count >= LONG_ROW * problem.row_count:
        return sweeper(problem, policy, keeps_policy=True)
    chain = problem.following(policy)
    return sweeper(chain, first_rows(chain))
