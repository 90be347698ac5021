"""Expressions of single values, in exact arithmetic."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from mdp_engine.expressions.tree import Expression
from mdp_engine.expressions.walker import Later, Operations, Undefined, walk
from mdp_engine.model.errors import listing

Symbol: TypeAlias = str
Scalar: TypeAlias = int | Fraction | float | Symbol
"""A truth value is an `int`. A `float` comes only from sqrt, exp, log or a fractional power."""
Value: TypeAlias = Scalar | list["Value"] | dict[Scalar, "Value"]

MOST_BITS = 100_000


def evaluate(expression: Expression, names: Mapping[str, Value]) -> Value:
    """The expression's value, or a `WorldError` that points at the part that has none."""
    value: Value = walk(expression, names, SCALARS)
    return value


def show(value: Value) -> str:
    """A value as it would be typed."""
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{show(key)}: {show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def _too_large() -> Undefined:
    return Undefined("this number is too large to work out", "use a smaller power or fewer digits")


def _bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: Any, exponent: Any) -> Any:
    if exponent % 1:
        if base < 0:
            raise Undefined(f"the negative number {show(base)} has no fractional power")
        return float(base) ** float(exponent)
    if isinstance(base, float):
        return base ** int(exponent)
    if (_bits(base) - 1) * abs(exponent) > MOST_BITS:
        raise _too_large()
    return Fraction(base) ** int(exponent)


def _sqrt(number: Any) -> float:
    if number < 0:
        raise Undefined(f"the negative number {show(number)} has no square root")
    return math.sqrt(number)


def _log(number: Any) -> float:
    if number <= 0:
        raise Undefined(f"{show(number)} has no logarithm", "guard it, as in 'log(x) if x > 0 else 0'")
    return math.log(number)


_TABLE: Mapping[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "/": lambda left, right: left / (Fraction(right) if isinstance(right, int) else right), "**": _power,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "min": min, "max": max, "negative": operator.neg, "not": operator.not_, "abs": abs,
    "floor": math.floor, "ceil": math.ceil, "round": round, "sign": lambda number: (number > 0) - (number < 0),
    "sqrt": _sqrt, "exp": math.exp, "log": _log,
}  # fmt: skip


class Scalars(Operations):
    def apply(self, name: str, *operands: Any) -> Any:
        if name not in ("==", "!="):
            for operand in operands:
                _number(operand)
        try:
            result = _TABLE[name](*operands)
        except ZeroDivisionError:
            raise Undefined("division by zero", "guard it, as in '1 / n if n > 0 else 0'") from None
        except OverflowError:
            raise _too_large() from None
        if not math.isfinite(result) if isinstance(result, float) else _bits(result) > MOST_BITS:
            raise _too_large()
        return result.numerator if isinstance(result, Fraction) and result.denominator == 1 else result

    def choose(self, condition: Any, then: Later, otherwise: Later) -> Any:
        return then() if _number(condition) else otherwise()

    def first(self, truth: bool, candidates: Iterable[Later]) -> Any:
        for candidate in candidates:
            if bool(value := _number(candidate())) == truth:
                break
        return value

    def look_up(self, whole: list[Any] | dict[Any, Any], key: Any) -> Any:
        if isinstance(whole, dict):
            if key not in whole:
                raise Undefined(f"the mapping has no key {show(key)}", f"it has {listing(map(show, whole))}")
            return whole[key]
        if isinstance(key, str) or key % 1 or not 0 <= key < len(whole):
            cause = f"the index {show(key)} is out of range for a list of {len(whole)}"
            raise Undefined(cause, "an index is a whole number, from 0 to one less than the length")
        return whole[int(key)]

    def constant(self, value: Any) -> Any:
        return value


def _number(value: Any) -> Any:
    if isinstance(value, str):
        raise Undefined(
            f"'{value}' is a symbol, not a number", "compare it with ==, or look it up in a mapping"
        )
    return value


SCALARS = Scalars()
