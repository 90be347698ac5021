"""No count, however large, sets a command running without end."""

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "solve racing --sweeps 1e30",
        "solve racing --exact --sweeps 1e6",
        "evaluate racing --policy slow --sweeps 1e30",
        "report racing --to page.html --sweeps 1e30",
        "learn racing --steps 1e30",
        "learn racing --episodes 1e30",
        "learn racing --policy slow --episodes 1e4 --limit steps=1e5",
        "simulate racing --runs 1e30",
        "simulate racing --discount 0.999999 --limit steps=1e6",
        "simulate racing --discount 1 --horizon 1e5 --runs 1 --limit steps=1e6",
        "simulate racing --discount 1 --horizon 1e5 --runs 1 --policy slow --limit steps=1e6",
        "search racing --iterations 1e30",
        "search racing --iterations 1e6 --limit steps=1e5",
        "bandit --arms 0.8,0.4 --plays 1e7 --runs 1e7",
        "concentration --mean 0.5 --epsilon 0.1 --samples 1..10000 --runs 1e7",
        "constraints curves --max-boxes 1e30",
    ],
)
def test_too_much_work_is_refused_by_a_limit(mdp, line):
    ran = mdp(line)
    assert ran.status == 2
    assert "the limit" in ran.stderr


def test_a_run_within_the_limit_on_steps_is_taken(mdp):
    assert "5,000 steps" in mdp("learn racing --steps 5000 --episodes 1e30 --limit steps=5000").stdout
    assert (
        "5,000 steps"
        in mdp("simulate racing --horizon 50 --policy slow --runs 100 --limit steps=5000").stdout
    )
