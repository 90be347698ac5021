"""The named distributions against SciPy's and mpmath's, and the functions that go with them."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from oracles.rules_samples import world_of
from scipy import stats

import mdp_engine
from mdp_engine.expressions.balls import Ball
from mdp_engine.expressions.gaussian import erfc_of_size
from mdp_engine.expressions.parser import parse
from mdp_engine.expressions.reals import digits_of
from mdp_engine.expressions.scalars import evaluate
from mdp_engine.support.errors import WorldError


def drawing(distribution, size=20, params="{}", **settings):
    text = f"""
        kind: rules
        params: {params}
        variables: {{x: 0..{size - 1}}}
        actions:
          go:
            draw: {{y: '{distribution}'}}
            next: {{x: y}}
        """
    return world_of(text, **settings).model


def row_of(model, row=0):
    chances, own = (
        np.zeros(model.state_count, model.probability.dtype),
        slice(*model.transition_start[row : row + 2]),
    )
    chances[model.successor[own]] = model.probability[own]
    return chances


def assert_within_bound(model, row, truths):
    for chance, true in zip(row_of(model, row), truths, strict=True):
        assert abs(chance - true) <= model.probability_error * true + 1e-300


@pytest.mark.parametrize(
    ("written", "law"),
    [
        ("geometric(0.25, 19)", stats.nbinom(1, 0.25)),
        ("negative_binomial(2.5, 0.4, 19)", stats.nbinom(2.5, 0.4)),
        ("negative_binomial(3, 0.999, 19)", stats.nbinom(3, 0.999)),
        ("negative_binomial(1e-15, 1e-9, 19)", stats.nbinom(1e-15, 1e-9)),
    ],
)
def test_failures_are_counted_with_the_whole_tail_at_the_cap(written, law):
    assert row_of(drawing(written)) == pytest.approx([*law.pmf(range(19)), law.sf(18)], rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("written", "certain"),
    [
        ("geometric(1, 5)", 0),
        ("geometric(0, 5)", 5),
        ("geometric(0.3, 0)", 0),
        ("negative_binomial(0, 0.5, 5)", 0),
        ("normal(2.2, 0, range(20))", 2),
        ("normal(2, 1, [7])", 0),
        ("between(3, range(20))", 3),
        ("between(19, range(20))", 19),
        ("between(0.3, [0.3])", 0),
        ("between(sqrt(2) ** 2, range(20))", 2),
    ],
)
def test_a_draw_with_one_outcome_has_no_other(written, certain):
    model = drawing(written)
    assert set(model.successor) == {certain}
    assert set(model.probability) == {1}


def test_exact_arithmetic_takes_the_distributions_that_are_rational():
    half = Fraction(1, 2)
    assert row_of(drawing("geometric(1/2, 2)", 3, exact=True)).tolist() == [half, half / 2, half / 2]
    assert row_of(drawing("between(1/3, [0, 1])", 2, exact=True)).tolist() == [Fraction(2, 3), Fraction(1, 3)]
    for written in ("normal(0, 1, [0, 1])", "gamma(1, 1, [0, 1])", "negative_binomial(1.5, 1/2, 1)"):
        with pytest.raises(WorldError, match="leave out --exact"):
            drawing(written, 2, exact=True)


@pytest.mark.parametrize(("size", "sd"), [(9, "0.1"), (81, "0.05"), (81, "0.7"), (81, "3000")])
@mpmath.workdps(330)
def test_tauchens_chances_are_within_the_bound_even_in_the_far_tails(size, sd):
    model = drawing(f"normal(0.9 * points[x], {sd}, points)", size, f"{{points: 'linspace(-2, 2, {size})'}}")
    points = mpmath.linspace(-2, 2, size)
    edges = [-mpmath.inf, *((a + b) / 2 for a, b in pairwise(points)), mpmath.inf]
    for row in {0, 3, size // 2, size - 2}:
        below = [mpmath.ncdf(edge, points[row] * 9 / 10, mpmath.mpf(sd)) for edge in edges]
        assert_within_bound(model, row, [b - a for a, b in pairwise(below)])


@mpmath.workdps(40)
def test_erfc_on_arrays_is_within_its_own_bound():
    sizes = np.random.default_rng(0).uniform(-26, 26, 500)
    found = erfc_of_size(Ball(sizes.astype(np.longdouble), np.zeros(500)))
    for z, value, error in zip(sizes.tolist(), *found, strict=True):
        top, bottom = value.as_integer_ratio()
        assert abs(mpmath.mpf(top) / bottom - mpmath.erfc(abs(z))) <= error


def test_among_many_normals_one_may_be_certain_or_wrong():
    assert row_of(drawing("normal(x, x, range(60))", 60)).tolist() == [1] + [0] * 59
    with pytest.raises(WorldError, match=r"negative: -1 \(in state '41'"):
        drawing("normal(x, 40 - x, range(60))", 60)


@mpmath.workdps(60)
def test_a_gamma_never_falls_below_zero():
    model = drawing("gamma(2.5, 2, [-3, -1, 0, 4, 90, 100])", 6)
    edges = [0, 0, 0, 2, 47, 95, mpmath.inf]
    assert_within_bound(
        model, 0, [mpmath.gammainc(2.5, a / 2, b / 2, regularized=True) for a, b in pairwise(edges)]
    )
    assert row_of(model)[:2].tolist() == [0, 0]


@mpmath.workdps(60)
def test_between_keeps_the_mean_of_an_irrational_on_an_irrational_grid():
    model = drawing(
        "between(sqrt(1 + points[x] ** 1.5) / 1.3, points)",
        300,
        "{points: '[exp(i / 100 - 1) for i in range(300)]'}",
    )
    points = [mpmath.exp(mpmath.mpf(i) / 100 - 1) for i in range(300)]
    for row in range(0, 300, 7):
        x = mpmath.sqrt(1 + points[row] ** 1.5) * 10 / 13
        low = max(at for at, point in enumerate(points) if point <= x)
        up = (x - points[low]) / (points[low + 1] - points[low])
        assert_within_bound(model, row, [{low: 1 - up, low + 1: up}.get(at, 0) for at in range(300)])


@mpmath.workdps(60)
def test_small_chances_from_rates_are_within_the_bound():
    model = drawing("bernoulli(1 - exp(-(x + 1) / 1e5))", 200)
    for row in range(200):
        stays = mpmath.exp(-mpmath.mpf(row + 1) / 10**5)
        assert_within_bound(model, row, [stays, 1 - stays, *[0] * 198])


def test_the_points_may_depend_on_the_state():
    assert row_of(drawing("between(1, [0, x + 2])", 3), 2).tolist() == [0.75, 0.25, 0]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("between(x, [0, 1, 3])", r"4 is not between 0 and 3 \(in state '4'"),
        ("between([0, 1], 1)", "needs a list of points"),
        ("between([0, 1], [0, 1])", "a number first"),
        ("normal(0, 1, [0, 2, 1])", "must ascend, but 1 follows 2"),
        ("normal(0, -1, [0, 1])", "negative"),
        ("normal(0, 1)", "takes 3 arguments"),
        ("gamma(0, 1, [0, 1])", "shape is 0"),
        ("geometric(1.5, 3)", "not between 0 and 1"),
        ("geometric(0.5, 1e9)", "--limit trials"),
        ("negative_binomial(-1, 0.5, 3)", "successes is -1"),
    ],
)
def test_bad_arguments_are_named(written, message):
    with pytest.raises(WorldError, match=message):
        drawing(written)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("comb(52, 5)", 2_598_960),
        ("comb(3, 5)", 0),
        ("prod([])", 1),
        ("prod(k for k in range(1, 9) if k % 2)", 105),
        ("linspace(0, 1, 4)", [0, Fraction(1, 3), Fraction(2, 3), 1]),
        ("linspace(2, 5, 1) + linspace(2, 5, 0)", [2]),
        ("erf(-1/2) + erf(1/2)", 0),
        ("[pi for pi in [3]]", [3]),
    ],
)
def test_functions_give_what_pythons_do(text, expected):
    assert evaluate(parse(text), {}) == expected


@mpmath.workdps(70)
def test_pi_and_erf_have_all_their_digits():
    for text, true in (("pi", mpmath.pi), ("erf(1/3)", mpmath.erf(mpmath.mpf(1) / 3))):
        assert abs(mpmath.mpf(str(digits_of(evaluate(parse(text), {})))) - true) < 1e-58
    assert evaluate(parse("erf(1)"), {}) == math.erf(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("comb(2.5, 1)", "whole numbers"),
        ("comb(10 ** 9, 10 ** 8)", "too large"),
        ("linspace(0, 1, 10 ** 9)", "too large"),
        ("sin(1)", "choose from abs"),
        ("ln(2)", r"write log\(x\)"),
        ("mean([1])", r"sum\(items\) / len"),
        ("sqr(2)", "did you mean 'sqrt'"),
        ("prd([2])", "did you mean 'prod'"),
    ],
)
def test_a_bad_call_gets_advice_that_fits(text, message):
    with pytest.raises(WorldError, match=message):
        evaluate(parse(text), {})


def test_a_worlds_own_names_come_before_the_built_in_ones():
    head = "kind: rules\nvariables: {mood: [normal, gamma]}\n"
    head += "actions: {go: {reward: pi * (mood == normal), end: true}}\n"
    assert mdp_engine.solve(head + "params: {pi: 3}").values.tolist() == [3, 0]
    assert mdp_engine.solve(head).values.tolist() == [math.pi, 0]
    with pytest.raises(WorldError, match="comes only later"):
        mdp_engine.solve(head + "params: {early: 2 * pi, pi: 3}")
