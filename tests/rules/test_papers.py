"""Models from the literature, in `papers/`, against closed forms and plain recursions."""

import csv
from functools import cache
from itertools import product
from math import exp, log
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mdp_engine

PAPERS = Path(__file__).parent / "papers"


def solved(name, **params):
    return mdp_engine.solve(PAPERS / f"{name}.yaml", params=params)


def rounded_gamma(shape, scale, points):
    edges = [-np.inf, *(points[1:] + points[:-1]) / 2, np.inf]
    return np.diff(stats.gamma(shape, scale=scale).cdf(edges))


def test_growth_saves_the_share_of_output_that_brock_and_mirman_derive():
    solution, capital = solved("growth", n=60, m=3), np.linspace(0.1, 0.32, 60)
    output = np.exp(np.linspace(-0.1, 0.1, 3))[:, None] * capital**0.36
    assert capital[solution.policy] == pytest.approx(
        0.36 * 0.95 * output.ravel(), abs=capital[1] - capital[0]
    )
    slope = (solution.values[59] - solution.values[0]) / log(0.32 / 0.1)
    assert slope == pytest.approx(0.36 / (1 - 0.36 * 0.95), rel=1e-3)


def test_job_search_has_mccalls_reservation_wage():
    wages, chances = np.linspace(10, 60, 51), stats.betabinom(50, 200, 100).pmf(range(51))
    waiting = 0
    for _ in range(5000):
        waiting = 25 + 0.99 * chances @ np.maximum(wages / 0.01, waiting)
    assert solved("job-search").values == pytest.approx(np.maximum(wages / 0.01, waiting), abs=1e-5)


def test_perishable_stock_meets_its_bellman_equation():
    solution, chances = solved("perishable", life=2, most=5), rounded_gamma(4, 1, np.arange(31))
    values = solution.values.reshape(6, 6)

    def cost(old, new, units, demand):
        left = max(new - max(demand - old, 0), 0)
        paid = 3 * units + 5 * max(demand - old - new, 0) + 7 * max(old - demand, 0) + left
        return paid + 0.99 * values[left, units]

    for old, new in product(range(6), repeat=2):
        best = min(chances @ [cost(old, new, units, demand) for demand in range(31)] for units in range(6))
        assert values[old, new] == pytest.approx(best, abs=1e-5)


def test_maintenance_meets_its_bellman_equation():
    values, levels = solved("maintenance", n=6).values.reshape(7, 7), np.linspace(0, 10, 7)
    moves = np.zeros((2, 7, 7))
    for part, level in product(range(2), range(7)):
        chances = rounded_gamma(*[(1.5, 0.6), (0.8, 1.5)][part], levels)
        np.add.at(moves[part, level], np.minimum(level + np.arange(7), 6), chances)
    ahead = 150 * (moves[0, :, 6, None] + moves[1, :, 6]) + 0.97 * moves[0] @ values @ moves[1].T
    for first, second in product(range(7), repeat=2):
        choices = product([True, False][: 1 + (first < 6)], [True, False][: 1 + (second < 6)])
        best = min(
            20 * (a or b) + 10 * (a + b) + ahead[first * (not a), second * (not b)] for a, b in choices
        )
        assert values[first, second] == pytest.approx(best, abs=1e-5)


def test_the_cohort_follows_its_life_table():
    with (PAPERS / "life.csv").open() as file:
        rates = {int(row["age"]): float(row["rate"]) for row in csv.DictReader(file)}

    @cache
    def worth(age, health):
        def given(treated):
            lives = exp(-rates[age] * [1, 3, 10][health]) * (age < 99)
            up, down = (1 - exp(-0.5)) * (health == 1), 1 - exp(-0.105 * 0.6**treated if health else -0.15)
            moves = [(up, max(health - 1, 0)), (down, min(health + 1, 2)), (1 - up - down, health)]
            later = lives and lives * sum(chance * worth(age + 1, to) for chance, to in moves)
            return [98_000, 71_000, 35_000][health] - 13_000 * treated + later / 1.03

        return max(map(given, range(1 + (health == 1))))

    assert solved("cohort")["age=25,health=healthy"].value == pytest.approx(worth(25, 0), rel=1e-9)
