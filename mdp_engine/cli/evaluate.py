"""`mdp evaluate`."""

import mdp_engine
from mdp_engine.cli import distributed, options
from mdp_engine.cli.declaring import REQUIRED, command, option
from mdp_engine.cli.invocation import Invocation
from mdp_engine.solvers import EVALUATORS


@command(
    *options.WORLD,
    option("--policy POLICY", options.POLICY_HELP, default=REQUIRED),
    *options.COURSE_OUTPUT,
    options.PLOT,
    option("--method NAME", options.METHOD_HELP, EVALUATORS),
    *options.SWEEPING,
    options.COMPARE,
    *distributed.OPTIONS,
)
def evaluate(call: Invocation) -> None:
    """Find what a given policy earns, and where it loses against the best.

    Example: mdp evaluate blackjack --policy "draw if total < 17 else stop"
    """
    distributed.run_and_show(call, mdp_engine.evaluate, "Evaluating")
