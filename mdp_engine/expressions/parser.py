"""Text to an `Expression`, by Python's own parser and a closed list of its nodes. Nothing is ever run."""

import ast
import keyword
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial

from mdp_engine.expressions import tree
from mdp_engine.expressions.tree import Expression, Syntax, TextSpan, locate
from mdp_engine.support.errors import Position, WorldError, refusal

MOST_CHARACTERS = 20_000
MOST_DEPTH = 100
MOST_DIGITS = 1_000

TRUTH_VALUES = {"true": True, "false": False, "True": True, "False": False}
RESERVED = frozenset({"and", "or", "not", "if", "else", "in", "for", *TRUTH_VALUES})

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.USub: "negative", ast.UAdd: "positive", ast.Not: "not", ast.In: "in", ast.NotIn: "not in",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_NUMBER = re.compile(r"(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE]([-+]?\d+))?", re.ASCII)
_WORD = re.compile(r"[^\W\d]\w*")
_LEADING_ZEROS = re.compile(r"(?<![\w.])0+(?=\d)")
_STRAY = re.compile(r"[^\w +\-*/%<>=!()\[\],.:]", re.ASCII)
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d", "-"))
_HINTS = {
    r"\^": "write a power with **",
    r"&": "write 'and'",
    r"\|": "write 'or'",
    r"!(?!=)|~": "write 'not'",
    r"\?": "write 'a if condition else b'",
    r"['\"]": "write a symbol bare, without quotes",
    r"[{}]": "put the mapping in params, and look it up by name",
    r"=[<>]|[\u2264\u2265]": "write <= or >=",
    r"[\u00d7\u00b7]": "write a product with *",
    r"(?<![=<>!])=(?!=)|\bis\b": "compare with ==",
    r"\.\.": "a range cannot stand here: write low <= x <= high, or range(low, high + 1)",
    r"\d\s*%\s*$": "write a share as a fraction or a decimal, such as 0.05",
    r"^\s*-?\d+,\d+\s*$": "write a decimal with a point, such as 0.5",
    r"\bif\b(?!.*\belse\b)": "write 'a if condition else b'",
    r"(?<![\w.])[\d.]+(?![eE][-+]?\d)[A-Za-z(]": "write a product with *",
}
_GENERAL_HINT = "use numbers, names, arithmetic, comparisons, 'a if condition else b', lists and functions"


def plain_minus(text: str) -> str:
    """With a hyphen for the minus signs and dashes that a PDF or a word processor puts in its place."""
    return text if text.isascii() else text.translate(_DASHES)


def is_name(text: str) -> bool:
    """Whether an expression can refer to something called this."""
    return bool(_WORD.fullmatch(text)) and text not in RESERVED


def parse(text: str, position: Position | None = None) -> Expression:
    """`position` is where the text begins in its file, or where its opening quote stands."""
    return Expression(text, _Parser(text, position).parse((0, len(text))), position)


def parse_range(text: str, position: Position | None = None) -> tuple[Expression, Expression] | None:
    """The two ends of `low..high`; None where the text is no range."""
    if (dots := text.find("..")) < 0:
        return None
    if "..." in text:
        raise refusal(f"'{text}' has too many dots", "write a range as low..high", position)
    low, high = (_Parser(text, position).parse(span) for span in ((0, dots), (dots + 2, len(text))))
    return Expression(text, low, position), Expression(text, high, position)


def _disguised(text: str) -> str:
    """Text of the same length and shape that Python accepts; names and numbers are read from the original.

    So `lambda` and `pass` are ordinary names, `007` is seven, and offsets count characters, not bytes.
    """

    def plain(word: re.Match[str]) -> str:
        foreign = not word[0].isascii() or (keyword.iskeyword(word[0]) and word[0] not in RESERVED)
        return "q" * len(word[0]) if foreign else word[0]

    spaced = re.sub(r"\s", " ", text)
    return _LEADING_ZEROS.sub(lambda zeros: "1" * len(zeros[0]), _WORD.sub(plain, spaced))


class _Parser:
    def __init__(self, text: str, position: Position | None) -> None:
        self._text = plain_minus(text)
        self._locate = partial(locate, text, position=position)
        self._offset = 0

    def parse(self, span: TextSpan) -> Syntax:
        if len(self._text) > MOST_CHARACTERS:
            raise self._error(f"this expression has over {MOST_CHARACTERS:,} characters", "split it", span)
        source = _disguised(self._text[slice(*span)])
        self._offset = span[1] - len(source.lstrip())
        if not (source := source.strip()):
            raise self._error("an expression is missing here", "write a number or a formula", span)
        if stray := _STRAY.search(source):
            raise self._unreadable(source, stray.start())
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            if "too many nested" in error.msg:
                raise self._too_deep(span) from None
            raise self._unreadable(source, min((error.offset or len(source)), len(source)) - 1) from None
        except (RecursionError, MemoryError):
            raise self._too_deep(span) from None
        return self._node(body, 0)

    def _node(self, node: ast.expr, depth: int) -> Syntax:
        span = self._span(node)
        if depth > MOST_DEPTH:
            raise self._too_deep(span)

        def parts(*children: ast.expr | None) -> tuple[Syntax, ...]:
            return tuple(self._node(child, depth + 1) if child else Syntax(span, ()) for child in children)

        match node:
            case ast.Constant() | ast.Name():
                return self._leaf(span)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return tree.Call(span, parts(left, right), _OPERATORS[type(operator)])
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return tree.Call(span, parts(operand), _OPERATORS[type(sign)])
            case ast.Compare(left, signs, others):
                return tree.Relation(span, parts(left, *others), tuple(_OPERATORS[type(s)] for s in signs))
            case ast.BoolOp(connective, values):
                return tree.Logic(span, parts(*values), isinstance(connective, ast.Or))
            case ast.IfExp(test, body, otherwise):
                return tree.Conditional(span, parts(test, body, otherwise))
            case ast.List(items):
                return tree.ListDisplay(span, parts(*items))
            case ast.Tuple(items) if depth:
                return tree.ListDisplay(span, parts(*items))
            case ast.Subscript(whole, ast.Slice(start, stop, stride)):
                return tree.Slice(span, parts(whole, start, stop, stride))
            case ast.Subscript(whole, index) if not isinstance(index, ast.Tuple):
                return tree.Lookup(span, parts(whole, index))
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                return self._loops(span, element, loops, depth + 1)
            case ast.Call(ast.Name() as function, arguments, []):
                return _unfiltered(tree.Call(span, parts(*arguments), self._source(self._span(function))))
        source = self._source(span)
        raise self._error(f"'{source}' is not allowed in an expression", _hint(source), span)

    def _leaf(self, span: TextSpan) -> Syntax:
        source = self._source(span)
        if source in TRUTH_VALUES:
            return tree.Literal(span, (), TRUTH_VALUES[source])
        if is_name(source):
            return tree.Name(span, (), source)
        if not (number := _NUMBER.fullmatch(source)):
            raise self._error(f"'{source}' is not a number", "write one as 12, 0.5, 1e-3 or 1/13", span)
        if len(source) > MOST_DIGITS or abs(int(number[1] or 0)) > MOST_DIGITS:
            raise self._error("this number is too large to work out", "use fewer digits", span)
        value = Fraction(source.replace("_", ""))
        return tree.Literal(span, (), value.numerator if value.denominator == 1 else value)

    def _loops(self, span: TextSpan, element: ast.expr, loops: list[ast.comprehension], depth: int) -> Syntax:
        loop, inner = loops[0], loops[1:]
        items = self._node(loop.iter, depth)
        tests = tuple(self._node(test, depth + 1) for test in loop.ifs) or (tree.Literal(span, (), True),)
        wanted = tests[0] if len(tests) == 1 else tree.Logic(span, tests, False)
        yielded = self._loops(span, element, inner, depth + 1) if inner else self._node(element, depth + 1)
        names = self._targets(loop.target.elts) if isinstance(loop.target, ast.Tuple | ast.List) else None
        targets = self._targets([loop.target])[0] if names is None else names
        return tree.Comprehension(span, (items, wanted, yielded), targets, bool(inner))

    def _targets(self, targets: Iterable[ast.expr]) -> tuple[str, ...]:
        spans = [self._span(target) for target in targets]
        for span in spans:
            if not is_name(self._source(span)):
                raise self._error("a name must follow 'for'", "write it as 'for item in list'", span)
        return tuple(map(self._source, spans))

    def _span(self, node: ast.expr) -> TextSpan:
        return self._offset + node.col_offset, self._offset + (node.end_col_offset or 0)

    def _source(self, span: TextSpan) -> str:
        return self._text[slice(*span)]

    def _unreadable(self, source: str, at: int) -> WorldError:
        typed = self._source((self._offset, self._offset + len(source)))
        shown = typed if len(typed) <= 60 else typed[:57] + "..."
        span = (self._offset + at, self._offset + at + 1)
        return self._error(f"cannot read '{shown}' as an expression", _hint(typed), span)

    def _too_deep(self, span: TextSpan) -> WorldError:
        cause = f"this expression is nested more than {MOST_DEPTH} deep"
        return self._error(cause, "name some of its parts, or use sum([...]) or a list to look up", span)

    def _error(self, cause: str, fix: str, span: TextSpan) -> WorldError:
        return refusal(cause, fix, self._locate(span))


def _hint(source: str) -> str:
    if source.count("(") != source.count(")") or source.count("[") != source.count("]"):
        return "close every bracket; inside { } or [ ], put an expression that has a comma in quotes"
    return next((hint for sign, hint in _HINTS.items() if re.search(sign, source[:500])), _GENERAL_HINT)


def _unfiltered(call: tree.Call) -> Syntax:
    """Turn `sum(x for ... if c)` into `sum(x if c else 0 for ...)`, a list of fixed length."""
    neutral = {"sum": 0, "prod": 1, "len": 0, "any": False, "all": True}.get(call.name)
    if neutral is None or len(call.parts) != 1 or not isinstance(call.parts[0], tree.Comprehension):
        return call

    def rewritten(loop: tree.Comprehension) -> tree.Comprehension:
        items, wanted, yielded = loop.parts
        if loop.nested and isinstance(yielded, tree.Comprehension):
            return replace(loop, parts=(items, wanted, rewritten(yielded)))
        if call.name == "len":
            yielded = tree.Call(loop.span, (tree.ListDisplay(loop.span, (yielded,)),), "len")
        choice = tree.Conditional(yielded.span, (wanted, yielded, tree.Literal(loop.span, (), neutral)))
        return replace(loop, parts=(items, tree.Literal(loop.span, (), True), choice))

    return tree.Call(call.span, (rewritten(call.parts[0]),), "sum" if call.name == "len" else call.name)
