"""`mdp solve`."""

import mdp_engine
from mdp_engine.cli import distributed, options
from mdp_engine.cli.declaring import command, option
from mdp_engine.cli.invocation import Invocation
from mdp_engine.solvers import METHODS


@command(
    *options.WORLD,
    *options.COURSE_OUTPUT,
    options.PLOT,
    option("--method NAME", options.METHOD_HELP, list(METHODS)),
    *options.SWEEPING,
    options.INITIAL_POLICY,
    *options.MIXING,
    options.SEED,
    options.COMPARE,
    *distributed.OPTIONS,
)
def solve(call: Invocation) -> None:
    """Find the optimal values and policy, with a proven error bound.

    Example: mdp solve aima-4x3 --discount 0.9 --set living_reward=-0.1
    """
    distributed.run_and_show(call, mdp_engine.solve, "Solving", answers_labs=True)
