"""YAML to plain data whose scalars are all text, with plain words where YAML gets in the way."""

import re
from typing import Any

import yaml
from yaml.events import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from mdp_engine.readers.text.sources import Source, collector_paused
from mdp_engine.support.errors import MOST_FAULTS, Fault, Position, WorldError, raise_faults, refusal
from mdp_engine.support.limits import Limits

Loader: Any = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader

# Control characters, which YAML refuses, and those that it alone takes for line ends.
_FORBIDDEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_COMPREHENSION = re.compile(r"\sfor\s+\w+\s+in\s")
_HASH_AS_KEY = re.compile(
    r"^(?: +|[^#\n]*[{,] *)(#): *(?:\{|\n +(?:wall|reward|terminal|start|teleport):)", re.MULTILINE
)
_SYNTAX_HINTS = (
    (r"^ *\t", "indent with spaces: YAML does not allow tabs"),
    (r"[\w)\]]\[", "inside { } or [ ] an index needs quotes around its expression: {x: 'wind[y]'}"),
    (r"\]\s*[^\s,\]}#]", "an expression that starts with [ needs quotes: x: '[q] + pipe'"),
    (r"[:-]\s+[*&!%@`|>]\S", "put a value that starts with a sign such as * & ! % or @ in quotes"),
    (r"^[^{]*:\s[^{]*:(\s|$)", "put each key on a line of its own, and text with a colon in quotes"),
    (r"^ +[-+\w.#]{1,6}( +[-+\w.#]{1,6})+ *$", "write 'map: |', with all the rows indented below it"),
    (r"^\s*\w+:\S", "put a space after the colon"),
)
_NEVER_NAMES = frozenset(
    {"discount", "horizon", "criterion", "objective", "description", "params", "legend", "slip", "moves"}
    | {"step_reward", "reward", "terminal", "actions", "name", "end"}
)
"""Keys whose value `null` leaves them out. Elsewhere it may be a name, like any other word."""
_SURROGATES = re.compile(r"(?i)\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})")
_MAP_BLOCK = re.compile(r"(?m)^map: *\|(?=[-+]?(?: .*)?\n((?: .*(?:\n|$)|\n)+))")
_USUAL_HINT = "check the indentation, and that every bracket and quote up to here is closed"


def as_yaml(source: Source) -> Source:
    """Respelled, line for line, where YAML would refuse valid JSON or a map that is aligned on the right."""
    text = source.text
    if opening := re.match(r'(?:\s*//.*\n)*+\s*(?=\{\s*")', text):
        text = "\n" * opening[0].count("\n") + text[opening[0].rfind("\n") + 1 :]
        text = _SURROGATES.sub(_as_one_character, text).replace("\t", " ")
    elif "map:" in text and (block := _MAP_BLOCK.search(text)):
        # A line further left that begins with # and holds a word is a comment.
        rows = [row for row in block[1].split("\n") if row.strip() and not re.match(r" *#.*[a-z]{2}", row)]
        indents = [len(row) - len(row.lstrip(" ")) for row in rows]
        if indents and min(indents) < min(indents[0], 10):
            text = f"{text[: block.end()]}{min(indents)}{text[block.end() :]}"
    return source if text == source.text else Source(source.file, text)


def _as_one_character(pair: re.Match[str]) -> str:
    return f"\\U{ord(bytes.fromhex(pair[1] + pair[2]).decode('utf-16-be')):08X}" if pair[1] else pair[0]


def parse_yaml(source: Source, limits: Limits) -> object:
    if forbidden := _FORBIDDEN.search(source.text):
        cause = f"YAML does not allow the invisible character U+{ord(forbidden[0]):04X}"
        raise refusal(cause, "delete it", source.position_at(forbidden.start()))
    if "#:" in source.text and (key := _HASH_AS_KEY.search(source.text)):
        fix = "write the symbol in quotes: '#': ..."
        raise refusal("YAML reads this as a comment", fix, source.position_at(key.start(1)))
    try:
        with collector_paused():
            return _Composer(source, limits).document()
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # The scanner reads ahead, and may meet its own limit first.
            limits.check("nesting", limits.nesting + 1, _syntax_error(source, error).faults[0].position)
        raise _syntax_error(source, error) from None


def position_between(source: Source, start: Any, end: Any, inset: int = 0) -> Position:
    width = end.column - start.column - 2 * inset if end.line == start.line else 1
    return source.position(start.line + 1, start.column + 1 + inset, max(width, 1))


def extent(value: object, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """How many nodes and levels a value has once its shared parts are expanded. Long text counts as many."""
    if not isinstance(value, list | dict):
        return 1 + (len(value) // 100 if isinstance(value, str) else 0), 0
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        sizes, heights = zip((0, 0), *(extent(part, known) for part in parts), strict=True)
        known[id(value)] = 1 + sum(sizes), 1 + max(heights)
    return known[id(value)]


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> WorldError:
    mark, opening = error.problem_mark, error.context_mark
    if opening and (mark is None or error.context == "while scanning a simple key"):
        mark = opening
    position = position_between(source, mark, mark) if mark else source.position()
    if opening and not position.text.strip():
        position = position_between(source, opening, opening)
    line = position.text[max(position.column - 200, 0) : position.column + 200]
    fix = next((hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, line)), _USUAL_HINT)
    return refusal(f"this is not valid YAML: {error.problem}", fix, position)


class _Composer:
    """Builds from the parser's events, so that nesting and aliases are counted before they cost anything."""

    def __init__(self, source: Source, limits: Limits) -> None:
        self._source = source
        self._limits = limits
        self._next = Loader(source.text).get_event
        self._faults: list[Fault] = []
        self._anchors: dict[str, object] = {}
        self._extents: dict[int, tuple[int, int]] = {}
        self._gained = 0

    def document(self) -> object:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise refusal("the file is empty", "start from `mdp new table`", self._source.position())
        try:
            root = self._value(self._next(), 0, False)
        except RecursionError:
            raise refusal("the nesting is too deep to read", "flatten it", self._source.position()) from None
        self._next()
        while not isinstance(self._next(), yaml.StreamEndEvent):
            if getattr(further := self._next(), "value", None) != "":
                self._fault(further, "a second document starts here", "keep one in each file", fatal=True)
            self._next()
        raise_faults(self._faults)
        return root

    def _value(self, event: Any, depth: int, in_flow: bool | None) -> object:
        kind = type(event)
        if kind is AliasEvent:
            return self._aliased(event, depth)
        if kind is ScalarEvent:
            value = event.value
            if in_flow and "(" in value and not event.style and value.count("(") > value.count(")"):
                fix = "put the whole expression or name in quotes: {x: 'min(a, b)'}, {'(1,1)': 1/2}"
                self._fault(event, f"YAML cuts '{value}' off at the comma", fix, fatal=True)
        else:
            if depth >= self._limits.nesting:
                self._limits.check("nesting", depth + 1, self._position(event))
            value = (self._mapping if kind is MappingStartEvent else self._list)(event, depth + 1)
        if event.tag and not event.tag.endswith((":str", ":int", ":float", ":bool", ":map", ":seq")):
            self._fault(event, f"YAML reads '{event.tag}' as a tag", "put text that starts with ! in quotes")
        if event.anchor:
            if event.anchor in self._anchors:
                self._fault(event, f"the anchor &{event.anchor} is defined twice", "rename one", fatal=True)
            self._anchors[event.anchor] = value
        return value

    def _list(self, start: yaml.SequenceStartEvent, depth: int) -> list[object]:
        elements = []
        while type(event := self._next()) is not SequenceEndEvent:
            elements.append(self._value(event, depth, start.flow_style))
            is_plain = start.flow_style and type(event) is ScalarEvent and not event.style
            if is_plain and _COMPREHENSION.search(event.value):
                cause = "YAML reads this as a list of one piece of text, not as a comprehension"
                self._fault(event, cause, "put it in quotes, brackets and all: '[q for q in pipe]'")
        return elements

    def _mapping(self, start: yaml.MappingStartEvent, depth: int) -> dict[str, object]:
        entries: dict[str, object] = {}
        merges = False
        following, value_of, in_flow = self._next, self._value, start.flow_style
        while type(event := following()) is not MappingEndEvent:
            key = value_of(event, depth, in_flow)
            value = value_of(given := following(), depth, in_flow)
            if type(key) is not str:
                self._fault(event, "a key must be a single name", "put it in quotes")
                continue
            # JSON, whose keys are quoted, has no other way to say that nothing is given.
            is_null = value == "null" and type(given) is ScalarEvent and not given.style
            if is_null and (key in _NEVER_NAMES or (in_flow and getattr(event, "style", "") == '"')):
                continue
            if key in entries:
                self._fault(event, f"'{key}' is given twice", "remove or rename one of them")
            if in_flow and value == "":
                self._check_colon(event, key)
            if key == "<<":
                merges = not getattr(event, "style", None)
            entries[key] = value
        return self._merged(entries, start) if merges else entries

    def _check_colon(self, event: Any, key: str) -> None:
        end = event.end_mark
        if self._source.position(end.line + 1).text[end.column : end.column + 80].lstrip().startswith(":"):
            return
        if ":" in key:
            fix = f"put a space after the colon: {key.replace(':', ': ', 1)}"
            self._fault(event, f"YAML reads '{key}' as one key", fix)
        else:
            fix = "write key: value; put text with a comma in quotes, and write decimals with a point"
            self._fault(event, f"YAML reads '{key}' as a key with no value", fix)

    def _merged(self, entries: dict[str, Any], start: yaml.Event) -> dict[str, object]:
        """YAML's `<<: *defaults`: the mapping's own entries win, and then the earlier defaults."""
        defaults = entries["<<"] if isinstance(entries["<<"], list) else [entries["<<"]]
        if not all(isinstance(default, dict) for default in defaults):
            self._fault(start, "<< merges mappings only", "write <<: *anchor", fatal=True)
        merged: dict[str, object] = {}
        for key, value in entries.items():
            if key != "<<":
                merged[key] = value
                continue
            for default in defaults:
                merged |= {name: entry for name, entry in default.items() if name not in merged}
        return merged

    def _aliased(self, event: Any, depth: int) -> object:
        if event.anchor not in self._anchors:
            fix = f"define &{event.anchor} above and outside it, or put the text in quotes"
            self._fault(event, f"the alias *{event.anchor} refers to nothing", fix, fatal=True)
        value = self._anchors[event.anchor]
        size, height = extent(value, self._extents)
        self._gained += size
        if self._gained > self._limits.aliases or depth + height > self._limits.nesting:
            self._limits.check("aliases", self._gained, self._position(event))
            self._limits.check("nesting", depth + height, self._position(event))
        return value

    def _position(self, event: yaml.Event) -> Position:
        return position_between(self._source, event.start_mark, event.end_mark)

    def _fault(self, event: yaml.Event, cause: str, fix: str, fatal: bool = False) -> None:
        self._faults.append(Fault(cause, fix, self._position(event)))
        if fatal or len(self._faults) > MOST_FAULTS:
            raise_faults(self._faults)
