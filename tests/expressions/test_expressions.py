import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from mdp_engine.expressions.arrays import Vectorized
from mdp_engine.expressions.columns import integers, values_at
from mdp_engine.expressions.deferral import ball_of, rounded
from mdp_engine.expressions.parser import parse, parse_range
from mdp_engine.expressions.scalars import evaluate
from mdp_engine.expressions.walker import walk
from mdp_engine.support.errors import Position, WorldError

NAMES = {"n": 0, "lambda": 3, "größe": 2, "items": [5, 6, 7], "fare": {"town": 4}, "town": "town"}


def value(text):
    return evaluate(parse(text, Position("w.yaml", 1, 4, f"x: {text}")), NAMES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1", Fraction(1, 10)),
        ("-.04", Fraction(-1, 25)),
        ("1e-3", Fraction(1, 1000)),
        ("1/13", Fraction(1, 13)),
        ("010 + 1_000", 1010),
        ("0.1 + 0.2 == 0.3", True),
        ("floor(0.29 * 100)", 29),
        ("2 ** -2", Fraction(1, 4)),
        ("-7 // 2 + -7 % 2", -3),
        ("round(2.5) + round(3.5)", 6),
        ("true + true", 2),
        ("1 / n if n > 0 else 0", 0),
        ("n > 0 and 1 / n > 1", False),
        ("1 < n < 1 / n", False),
        ("any(1 / k > 0 for k in [1, 0])", True),
        ("lambda * größe", 6),
        ("items[1:] + [1] * 2", [6, 7, 1, 1]),
        ("[a * b for a, b in [(1, 2), (3, 4)] if a > 1]", [12]),
        ("len([k for k in items if k > 5])", 2),
        ("fare[town] + (town in fare)", 5),
        ("floor(log(1000) / log(10)) + floor(log(8, 2))", 6),
        ("sqrt(2) ** 2 == 2 and sqrt(0.01) == 0.1", True),
        ("1 - exp(-1e-12)", -math.expm1(-1e-12)),
    ],
)
def test_values_are_those_of_exact_arithmetic(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("1 + 2 / n", 8, "division by zero"),
        ("größe + itemz", 12, "did you mean 'items'"),
        ("items[-1]", 4, "index -1 is out of range"),
        ("1 + fare[n]", 8, "no key 0"),
        ("town + 1", 4, "symbol"),
        ("2 ^ 3", 6, r"write a power with \*\*"),
        ("n = 1", 6, "compare with =="),
        ("(1).real", 4, "not allowed"),
        ("open(n)", 4, "no function 'open'"),
        ("0x10", 4, "not a number"),
        ("9 ** 9 ** 9", 4, "too large"),
        ("1e999999999", 4, "too large"),
        ("exp(10 ** 9)", 4, "too large"),
        ("sum(range(10 ** 12))", 8, "too large"),
        ("[0] * 10 ** 12", 4, "too large"),
        ("log(n)", 4, "no logarithm"),
        ("(-8) ** 0.5", 4, "no fractional power"),
        ("(" * 500 + "1" + ")" * 500, 4, "nested"),
        ("1" + "+1" * 5000, 4, "nested"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_fault_is_named_at_its_column(text, column, words):
    with pytest.raises(WorldError, match=words) as caught:
        value(text)
    assert caught.value.faults[0].position.column == column


def test_a_list_cannot_be_blown_up_by_sharing_its_parts():
    with pytest.raises(WorldError, match="too large"):
        value("[[[[0] * 999] * 999] * 999] * 999")


def test_both_ends_of_a_range_are_expressions():
    assert [evaluate(end, NAMES) for end in parse_range("-lambda..lambda // 2")] == [-3, 1]
    assert parse_range("1.5") is None


def test_integers_on_arrays_never_wrap_around():
    rows = [3, 2**31, 2**61, -(2**61)]
    column = walk(parse("x * x * x + x + x + x + x"), {"x": integers(np.array(rows))}, Vectorized(4))
    assert values_at(column, np.arange(4)) == [x**3 + 4 * x for x in rows]


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("log(x / 1000)", lambda x: mpmath.log(x / 1000)),
        ("sqrt(x) - 30", lambda x: mpmath.sqrt(x) - 30),
        ("1 - exp(-x / 900)", lambda x: 1 - mpmath.exp(-x / 900)),
        ("(x - 7) / x ** 0.3 if x % 2 else 0", lambda x: (x - 7) / x ** mpmath.mpf("0.3") if x % 2 else 0),
    ],
)
def test_an_estimate_is_within_its_own_error_bound(text, truth):
    column = walk(parse(text), {"x": integers(np.arange(1, 3001))}, Vectorized(3000))
    found, (doubles, roundings) = ball_of(column), rounded(column, 3000, 24)
    assert (found.error <= 24 * 2.0**-53 * abs(doubles)).mean() > 0.5
    with mpmath.workdps(40):
        for row in range(0, 3000, 3):
            true, (top, bottom) = truth(mpmath.mpf(row + 1)), found.value[row].as_integer_ratio()
            assert abs(mpmath.mpf(top) / bottom - true) <= found.error[row]
            assert abs(doubles[row] - true) <= roundings * 2.0**-53 * abs(true)


@pytest.mark.parametrize("term", ["exp(-k)", "sqrt(k)", "2 ** (1 / (k + 1))"])
def test_roots_logarithms_and_powers_have_a_limit(term, monkeypatch):
    monkeypatch.setattr("mdp_engine.expressions.walker.MOST_IRRATIONALS", 100)
    assert value(f"sum({term} for k in range(1, 101))") > 0
    assert value("sum(k ** 2 for k in range(1, 201))") == 200 * 201 * 401 // 6
    with pytest.raises(WorldError, match="over 100 roots"):
        value(f"sum({term} for k in range(1, 102))")
