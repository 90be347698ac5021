"""The values that a rules file declares for its variables and its actions' arguments."""

import re
from collections.abc import Mapping
from math import prod

from mdp_engine.expressions.parser import RESERVED, TRUTH_VALUES, is_name, parse_range
from mdp_engine.expressions.scalars import Scalar, Value, evaluate, show
from mdp_engine.readers.text.numerals import numeral
from mdp_engine.readers.yaml.nodes import Node
from mdp_engine.readers.yaml.params import Constants, value_of, whole_number_of
from mdp_engine.rules.domains import Domain, Enumeration, FiniteVariable, Range, TruthValues, readable
from mdp_engine.support.errors import Position
from mdp_engine.support.limits import Limits

_LARGEST_END = 10**18
_WORDS = re.compile(r"(?!not )\w+ \w+")
_FORMS = "write low..high, bool, a list such as [sun, rain], or {size: n, of: ...}"


def read_variable(name: str, node: Node, names: Constants, limits: Limits) -> FiniteVariable:
    shape: list[int] = []
    while node.is_mapping:
        shape.append(whole_number_of(node["size"], names))
        if shape[-1] < 0:
            raise node["size"].error("an array's size cannot be negative", "make it 0 or more")
        limits.check("cells", prod(size or 1 for size in shape), node["size"].position)
        node = node["of"]
    return FiniteVariable(name, _domain(node, names), tuple(shape))


def symbols_in(node: Node, params: Mapping[str, Node]) -> list[tuple[str, Position]]:
    """The words that a list of values brings into the world, in place or through a parameter."""
    while "of" in node:
        node = node["of"]
    if node.is_text:
        node = params.get(node.text, node)
    if node.is_mapping:
        return [
            (key, entry.key_position) for key, entry in node.items() if is_name(key) and key not in params
        ]
    items = [item for item in node if item.is_text] if node.is_list else []
    return [(item.text, item.position) for item in items if is_name(item.text) and item.text not in params]


def _domain(node: Node, names: Constants) -> Domain:
    if node.is_text and node.text.lower() in ("bool", "boolean"):
        return TruthValues(0, 1)
    if node.is_text and (ends := parse_range(node.text, node.position)):
        return _range(node, *(evaluate(end, names) for end in ends))
    if node.is_text and is_name(node.text) and node.text not in names:
        raise node.error(f"'{node.text}' does not say which values are possible", _FORMS)
    for item in node if node.is_list else ():
        if item.is_text and ".." in item.text:
            raise item.error("a range cannot stand inside a list", "write it without the brackets")
        if item.is_text and (item.text in RESERVED.difference(TRUTH_VALUES) or _WORDS.fullmatch(item.text)):
            fix = "use one word of letters, digits and underscores, and not a word such as 'in' or 'if'"
            raise item.error(f"'{item.text}' cannot be a symbol", fix)
    values = value_of(node, names)
    if not isinstance(values, list | dict) or not values:
        raise node.error("this does not say which values are possible", _FORMS)
    return _listed(node, list(values))


def _range(node: Node, low: Value, high: Value) -> Range:
    if not (isinstance(low, int) and isinstance(high, int)):
        fix = "use // or floor, or list the values"
        raise node.error(f"a range needs whole numbers, not {show(low)}..{show(high)}", fix)
    if low > high:
        raise node.error(f"the range {show(low)}..{show(high)} is empty", "put the lower end first")
    if max(-low, high) > _LARGEST_END:
        raise node.error("this range is too large", "keep its ends between -10^18 and 10^18")
    return Range(int(low), int(high))


def _listed(node: Node, values: list[Value]) -> Enumeration:
    items = list(node) if node.is_list else [node] * len(values)
    has_symbols = node.is_list and any(isinstance(value, str) for value in values)
    labels: dict[Scalar, str] = {}
    computed = []
    for item, value in zip(items, values, strict=True):
        if isinstance(value, list | dict):
            raise item.error("a value must be a number or a symbol", "for an array write {size: n, of: ...}")
        if value in labels:
            raise item.error(f"the value {show(value)} is listed twice", "remove one")
        if has_symbols and is_name(item.text) and not isinstance(value, str):
            raise item.error(f"'{item.text}' is a parameter, but is listed among symbols", "rename one")
        as_typed = node.is_list and numeral(item.text) is not None
        labels[value] = item.text.replace(" ", "") if as_typed else show(value)
        computed += [value] * (not as_typed)
    return readable(labels, computed)
