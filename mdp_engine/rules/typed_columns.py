"""A rules world's variables and its actions' arguments as plain arrays, for a result's table."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from mdp_engine.expressions.columns import Coded, Ratios, Vector
from mdp_engine.expressions.scalars import show
from mdp_engine.rules.space import ActionFamily, Codes, Space
from mdp_engine.support.arrays import Numbers


def typed_columns(space: Space, codes: Codes) -> dict[str, Numbers]:
    """Truth values, integers, doubles or text. An array has a column for each cell, such as `coming[0]`."""
    headings = (
        variable.name + "".join(f"[{index}]" for index in cell)
        for variable in space.variables.values()
        for cell in product(*map(range, variable.shape))
    )
    cells = zip(headings, space.domains, space.places(codes), strict=True)
    return {heading: _array(domain.values(places)) for heading, domain, places in cells}


def argument_columns(families: Sequence[ActionFamily]) -> dict[str, Numbers]:
    """Each argument's value in every action, masked in those that have none of that name."""
    count, columns = sum(family.arguments.size for family in families), dict[str, Numbers]()
    for family in (family for family in families if family.arguments.variables):
        for name, values in typed_columns(family.arguments, np.arange(family.arguments.size)).items():
            known = (
                columns[name] if name in columns else np.ma.array(np.zeros(count, values.dtype), mask=True)
            )
            columns[name] = known.astype(np.result_type(known, values))
            columns[name][family.first : family.first + len(values)] = values
    return columns


def _array(column: Vector) -> Numbers:
    if isinstance(column, Ratios):
        numbers: Numbers = column.numerator if column.bottom == 1 else column.numerator / column.denominator
        return numbers
    assert isinstance(column, Coded)
    if any(isinstance(value, str) for value in column.table):
        return np.array(list(map(show, column.table)), object)[column.codes]
    return np.array(list(map(float, column.table)))[column.codes]
