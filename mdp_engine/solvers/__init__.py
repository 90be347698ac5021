"""Solve a model, or evaluate a policy on it, with a proven bound.

This is the package's one door: other packages import what is listed here, and no module inside.
"""

from mdp_engine.solvers.answer import Answer, rounded_up
from mdp_engine.solvers.backup import action_values, first_rows, near_best
from mdp_engine.solvers.budgets.search import CostLimit
from mdp_engine.solvers.budgets.verdict import Constrained, solve_within
from mdp_engine.solvers.criteria.arrival import may_never_arrive
from mdp_engine.solvers.criteria.restatements import suits_fractions
from mdp_engine.solvers.dispatch import check, evaluate, numbered_stages, solve, stages
from mdp_engine.solvers.distributed.checkpoints import Checkpoint
from mdp_engine.solvers.distributed.driver import check_goal, check_share
from mdp_engine.solvers.distributed.halo import Halo
from mdp_engine.solvers.distributed.request import IN_ONE_PROCESS, SharedRequest
from mdp_engine.solvers.evaluation.decimals import Budget, DecimalRows, OutOfWork, as_decimals, precision
from mdp_engine.solvers.evaluation.gain import ChainSolver, LongRun, chain_solver
from mdp_engine.solvers.evaluation.linear_systems import envelope, sparse_lu
from mdp_engine.solvers.events import ActionValue, Event, Round, Sweep, Term, Update
from mdp_engine.solvers.methods.extended import precisions
from mdp_engine.solvers.occupancy import Flow
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.qualitative.end_components import end_components
from mdp_engine.solvers.qualitative.reachability import surely_ends
from mdp_engine.solvers.registry import EVALUATORS, METHODS, STEPPERS, method_named
from mdp_engine.solvers.request import RELATIVE_TOLERANCE, TOLERANCE, Request
from mdp_engine.solvers.strategy import Step
from mdp_engine.solvers.tracer import Tracer
from mdp_engine.solvers.traps import futile_rows, recurrent_states

__all__ = ["TOLERANCE", "Answer", "Request", "check", "evaluate", "rounded_up", "solve", "stages"]
__all__ += ["EVALUATORS", "METHODS", "RELATIVE_TOLERANCE", "STEPPERS", "method_named", "suits_fractions"]
__all__ += ["Constrained", "CostLimit", "Flow", "solve_within"]
__all__ += ["ActionValue", "Event", "Round", "Step", "Sweep", "Term", "Tracer", "Update"]
__all__ += ["IN_ONE_PROCESS", "Checkpoint", "Halo", "SharedRequest", "check_goal", "check_share"]
# Parts for algorithms that build on the solvers, as parametric policy iteration does.
__all__ += ["Problem", "action_values", "end_components", "first_rows", "near_best", "surely_ends"]
__all__ += ["ChainSolver", "LongRun", "chain_solver", "envelope", "sparse_lu"]
__all__ += ["Budget", "DecimalRows", "OutOfWork", "as_decimals", "precision", "precisions"]
__all__ += ["futile_rows", "may_never_arrive", "numbered_stages", "recurrent_states"]
