"""The parts of a YAML file: each scalar as it was typed, and where it stands."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import yaml

from mdp_engine.readers.text.sources import Source, collector_paused
from mdp_engine.readers.yaml.parser import Loader, as_yaml, parse_yaml, position_between
from mdp_engine.support.errors import Fault, Position, WorldError
from mdp_engine.support.limits import USUAL_LIMITS, Limits


def read_yaml(source: Source, limits: Limits = USUAL_LIMITS) -> "Node":
    """The file's root. Refuses repeated keys, and expressions that YAML has cut apart."""
    source = as_yaml(source)
    value = parse_yaml(source, limits) if source.data is None else source.data
    return Node(value, _NodeIndex(source))


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    value: Any
    """Plain data: a `str` for every scalar (empty where nothing was typed), a `list` or a `dict`."""
    marks: "_NodeIndex"
    path: tuple[str | int, ...] = ()

    def __getitem__(self, key: str | int) -> "Node":
        return Node(self.value[key], self.marks, (*self.path, key))

    def __contains__(self, key: str) -> bool:
        return self.is_mapping and key in self.value

    def __iter__(self) -> Iterator["Node"]:
        """The elements of a list."""
        return (self[index] for index in range(len(self.value)))

    def get(self, key: str) -> "Node | None":
        return self[key] if self.is_mapping and key in self.value else None

    def items(self) -> Iterator[tuple[str, "Node"]]:
        """The entries of a mapping, in the file's order."""
        return ((key, self[key]) for key in self.value)

    def entries(self, key: str) -> dict[str, "Node"]:
        """Those of the mapping under a key; none if the key is left out."""
        return dict(self[key].items()) if key in self else {}

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def text(self) -> str:
        if not isinstance(self.value, str):
            found = "a list" if self.is_list else "a mapping"
            raise self.error(f"a single value is wanted here, not {found}", "put an expression in quotes")
        return self.value

    @property
    def source(self) -> Source:
        return self.marks.source

    @property
    def style(self) -> str:
        """How a scalar was written: empty if plain, else its quote, `|` or `>`."""
        node = self.marks.find(self.path)[1] if self.source.data is None else None
        return getattr(node, "style", None) or ""

    @property
    def position(self) -> Position:
        """Where the value begins, inside any quotes. The first one asked for costs a second parse."""
        if self.source.data is not None:
            return self._key_path(self.value if self.is_text else "")
        key, value = self.marks.find(self.path)
        return self._position_of(key if self.value == "" else value)

    @property
    def key_position(self) -> Position:
        """Where the key stands whose value this is."""
        if self.source.data is not None:
            return self._key_path("".join(key for key in self.path[-1:] if isinstance(key, str)))
        return self._position_of(self.marks.find(self.path)[0])

    def fault(self, cause: str, fix: str = "") -> Fault:
        return Fault(cause, fix, self.position)

    def error(self, cause: str, fix: str = "") -> WorldError:
        return WorldError(self.fault(cause, fix))

    def _key_path(self, text: str) -> Position:
        """A place in a mapping given in Python, such as `<mapping>['states']['a']`."""
        return Position(self.source.file + "".join(f"[{key!r}]" for key in self.path), 0, 1, text, len(text))

    def _position_of(self, node: yaml.Node) -> Position:
        quoted = getattr(node, "style", None) in ("'", '"')
        return position_between(self.source, node.start_mark, node.end_mark, inset=int(quoted))


@dataclass(eq=False)
class _NodeIndex:
    """PyYAML's own nodes, composed only once a position is wanted: a large, sound file never pays."""

    source: Source
    _entries: dict[yaml.Node, dict[str, tuple[yaml.Node, yaml.Node]]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type["_NodeIndex"], tuple[Source]]:
        """Pickled without the nodes, which are many and can be composed again."""
        return _NodeIndex, (self.source,)

    @cached_property
    def _root(self) -> yaml.Node:
        with collector_paused():
            return next(yaml.compose_all(self.source.text, Loader))

    def find(self, path: tuple[str | int, ...]) -> tuple[yaml.Node, yaml.Node]:
        """The key and the value at a path. A key that came through a merge is found at its mapping."""
        key = value = self._root
        for step in path:
            if isinstance(value, yaml.SequenceNode) and isinstance(step, int):
                key = value = value.value[step]
            elif isinstance(value, yaml.MappingNode) and step in self._entries_of(value):
                key, value = self._entries_of(value)[str(step)]
            else:
                break
        return key, value

    def _entries_of(self, mapping: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if mapping not in self._entries:
            self._entries[mapping] = {key.value: (key, value) for key, value in mapping.value}
        return self._entries[mapping]
