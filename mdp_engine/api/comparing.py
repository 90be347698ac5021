"""`compare=`: one run for each value of a parameter or an option, side by side.

A function gains the keyword from `@comparable`. Its result says what it puts in the shared table
(`Result.digest`) and how several of its kind share a plot (`Result.draw_together`).
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    cast,
    get_args,
    overload,
)

import numpy as np

from mdp_engine.api.loading import AnyWorld, WorldOptions, exact_number, load
from mdp_engine.api.result import LargeResult, Result
from mdp_engine.model.errors import refusal, suggestion
from mdp_engine.model.sampling import seeded
from mdp_engine.render.blocks import Block, Column, Heading, Table, View
from mdp_engine.render.numbers import fixed_column, full_column
from mdp_engine.render.states import MOST_ROWS, SAMPLE_ROWS, omission

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Compared: TypeAlias = str | Mapping[str, Iterable[Any]]
"""`"discount=0.5,0.9"`, or `{"discount": [0.5, 0.9]}`."""
Options = ParamSpec("Options")
One = TypeVar("One", bound=Result, covariant=True)

_NOT_FOR_COMPARING = ("params", "limits", "input_format", "trace", "trace_state", "progress", "record")
_EXAMPLE = "write NAME=a,b,c, as in discount=0.5,0.9"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(LargeResult, Generic[One]):
    """`comparison[0.9]` is the result for that value."""

    name: str
    results: Mapping[str, One]
    """By each value, as it was typed."""

    def __getitem__(self, value: Any) -> One:
        return self.results[str(value)]

    @property
    def labelled(self) -> dict[str, One]:
        return {f"{self.name}={value}": result for value, result in self.results.items()}

    @property
    def failure(self) -> str:
        return "; ".join(self._each("failure"))

    @property
    def summary(self) -> str:
        return "\n".join(self._each("summary"))

    def _each(self, attribute: str) -> list[str]:
        texts = {label: getattr(result, attribute, "") for label, result in self.labelled.items()}
        return [f"{label}: {text}" for label, text in texts.items() if text]

    def streamed_fields(self) -> dict[str, Any]:
        results = ((value, iter(result.streamed_fields().items())) for value, result in self.results.items())
        return {"compare": self.name, "results": results}

    def table(self) -> Table:
        return self._joined(full_column, lambda label, heading, _: f"{heading} ({label})")

    def blocks(self, view: View) -> Iterator[Block]:
        for label, result in self.labelled.items():
            if details := list(result.details(view)):
                yield from (Heading(label), *details)
        table = self._joined(
            lambda numbers: fixed_column(numbers, view.digits),
            lambda label, heading, place: heading if place else label,
        )
        count = len(table.columns[0])
        shown = count if view.everything or count <= MOST_ROWS else SAMPLE_ROWS
        yield Table(table.header, [column[:shown] for column in table.columns])
        yield from omission(shown, count, "rows")
        if self.summary:
            yield self.summary

    def draw(self, axes: "Axes") -> None:
        type(next(iter(self.results.values()))).draw_together(axes, self.labelled)

    def _joined(self, as_text: Callable[[Any], list[str]], headed: Callable[[str, str, int], str]) -> Table:
        """A row for every key of any result: a parameter may change which states there are."""
        tables = {label: result.digest() for label, result in self.labelled.items()}
        own_keys = [
            as_text(keys) if isinstance(keys := table.columns[0], np.ndarray) else list(keys)
            for table in tables.values()
        ]
        keys = list(dict.fromkeys(key for own in sorted(own_keys, key=len, reverse=True) for key in own))
        header: list[str] = [next(iter(tables.values())).header[0]]
        columns: list[Column] = [keys]
        for (label, table), own in zip(tables.items(), own_keys, strict=True):
            for place, (heading, column) in enumerate(zip(table.header[1:], table.columns[1:], strict=True)):
                header.append(headed(label, heading, place))
                if own != keys:
                    texts = as_text(column) if isinstance(column, np.ndarray) else column
                    by_key = dict(zip(own, texts, strict=True))
                    column = [by_key.get(key, "") for key in keys]
                columns.append(column)
        return Table(header, columns)


class Comparable(Protocol[Options, One]):
    @overload
    def __call__(self, *arguments: Options.args, **keywords: Options.kwargs) -> One: ...
    @overload
    def __call__(self, world: AnyWorld, *, compare: Compared, **keywords: Any) -> Comparison[One]: ...
    @overload
    def __call__(
        self, world: AnyWorld | None, *, compare: Compared | None, **keywords: Any
    ) -> One | Comparison[One]: ...


def comparable(function: Callable[Options, One]) -> Comparable[Options, One]:
    """Give `compare=` to a function of a `world` and keywords. The runs share one seed."""
    signature = inspect.signature(function)

    @wraps(function)
    def run(*arguments: Any, compare: Compared | None = None, **keywords: Any) -> Result:
        if compare is None:
            return function(*arguments, **keywords)
        return _comparison(
            function, compare, dict(zip(signature.parameters, arguments, strict=False)) | keywords
        )

    *named, rest = signature.parameters.values()
    compare = inspect.Parameter("compare", rest.KEYWORD_ONLY, default=None, annotation=Compared | None)
    last = [compare, rest] if rest.kind is rest.VAR_KEYWORD else [rest, compare]
    run.__signature__ = signature.replace(parameters=[*named, *last])  # type: ignore[attr-defined]
    return cast("Comparable[Options, One]", run)


def _comparison(function: Callable[..., One], compare: Compared, keywords: dict[str, Any]) -> Comparison[One]:
    name, values = _name_and_values(compare)
    own = inspect.signature(function).parameters
    kinds = {key: option.annotation for key, option in own.items() if option.kind is option.KEYWORD_ONLY}
    kinds = {
        key: kind
        for key, kind in (kinds | WorldOptions.__annotations__).items()
        if key not in _NOT_FOR_COMPARING
    }
    params: Mapping[str, Any] = {}
    if keywords.get("world") is not None:
        # Read once: standard input cannot be read again.
        options = {key: keywords.pop(key) for key in WorldOptions.__annotations__ if key in keywords}
        keywords["world"] = load(keywords["world"], **options)
        params = keywords["world"].params
    if keywords.get("record") is not None:
        raise refusal("one file cannot record several runs", "leave out --record or --compare")
    if "seed" in own:
        keywords["seed"] = seeded(keywords.get("seed"))[0]
    if name in params:
        changes = [{"params": {name: value}} for value in values]
    elif (option := name.removeprefix("--").replace("-", "_")) in kinds:
        changes = [{option: _as_kind(value, kinds[option], name)} for value in values]
    else:
        raise refusal(
            f"there is no parameter or option '{name}' to compare", suggestion(name, [*params, *kinds])
        )
    runs = zip(values, changes, strict=True)
    return Comparison(name, {str(value): function(**keywords | change) for value, change in runs})


def _name_and_values(compare: Compared) -> tuple[str, list[Any]]:
    if isinstance(compare, str):
        name, _, listed = compare.partition("=")
        compare = {name.strip(): listed}
    if len(compare) != 1:
        raise refusal("compare one parameter or option at a time", _EXAMPLE)
    [(name, given)] = compare.items()
    values = _split(given) if isinstance(given, str) else list(given)
    if not values:
        raise refusal(f"there are no values of '{name}' to compare", _EXAMPLE)
    if len(set(map(str, values))) < len(values):
        raise refusal(f"a value of '{name}' is given twice", "give each once, with no commas in a number")
    return name, values


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets, so that `(1,1),(4,1)` is two states."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _as_kind(value: Any, annotation: Any, name: str) -> Any:
    """Text as the number or truth value that the option's annotation asks for."""
    kinds = get_args(annotation) or (annotation,)
    if not isinstance(value, str) or str in kinds:
        return value
    if bool in kinds:
        if value.lower() not in ("true", "false"):
            raise refusal(f"{name} cannot be '{value}'", "write true or false")
        return value.lower() == "true"
    if int not in kinds and float not in kinds:
        return value
    number = exact_number(value, f"value of {name}")
    if number.denominator != 1 and float not in kinds:
        raise refusal(f"{name} cannot be {value}", "give whole numbers")
    return int(number) if number.denominator == 1 else float(number)
