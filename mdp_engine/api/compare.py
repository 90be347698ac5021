"""`compare=`: one run for each value of a parameter or an option, side by side.

A function gains the keyword from `@comparable`. Its result says what it puts in the shared table
(`Result.digest`) and how several of its kind share a plot (`Result.draw_together`).
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeAlias, cast, get_args, overload

from mdp_engine.api.load import AnyWorld, WorldOptions, exact_number, load
from mdp_engine.api.results.comparison import Comparison, One
from mdp_engine.api.results.result import Printer, Result, listener_for
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.by_state import split_at_commas
from mdp_engine.readers.text.sources import is_pipe, read_source
from mdp_engine.render.traces import RunNarrator
from mdp_engine.support.errors import refusal, suggestion
from mdp_engine.support.limits import Limits

Compared: TypeAlias = str | Mapping[str, Iterable[Any]]
"""`"discount=0.5,0.9"`, or `{"discount": [0.5, 0.9]}`."""
Options = ParamSpec("Options")

_NOT_FOR_COMPARING = (
    "params",
    "limits",
    "input_format",
    "column",
    "explain",
    "trace",
    "trace_state",
    "progress",
    "record",
)
_FILES = ("policy", "initial_policy", "initial_values", "replay", "features")
_EXAMPLE = "write NAME=a,b,c, as in discount=0.5,0.9"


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
        positional = dict(zip(signature.parameters, arguments, strict=False))
        return _comparison(function, compare, positional | keywords)

    *named, rest = signature.parameters.values()
    compare = inspect.Parameter("compare", rest.KEYWORD_ONLY, default=None, annotation=Compared | None)
    last = [compare, rest] if rest.kind is rest.VAR_KEYWORD else [rest, compare]
    run.__signature__ = signature.replace(parameters=[*named, *last])  # type: ignore[attr-defined]
    return cast("Comparable[Options, One]", run)


def _comparison(function: Callable[..., One], compare: Compared, keywords: dict[str, Any]) -> Comparison[One]:
    name, values = _name_and_values(compare)
    kinds = _option_kinds(function)
    params: Mapping[str, Any] = {}
    limits = Limits()
    # The inputs are read here, once: a pipe cannot be read again.
    if keywords.get("world") is not None:
        options = {key: keywords.pop(key) for key in WorldOptions.__annotations__ if key in keywords}
        keywords["world"] = load(keywords["world"], **options)
        params, limits = keywords["world"].params, keywords["world"].settings.limits
    keywords |= {key: read_source(keywords[key], limits) for key in _FILES if is_pipe(keywords.get(key))}
    if keywords.get("record") is not None:
        raise refusal("one file cannot record several runs", "leave out --record or --compare")
    if "seed" in kinds:
        keywords["seed"] = seeded(keywords.get("seed"))[0]
    if name in params:
        changes = [{"params": {name: value}} for value in values]
    elif (option := name.removeprefix("--").replace("-", "_")) in kinds:
        changes = [{option: _as_kind(value, kinds[option], name)} for value in values]
    else:
        fix = suggestion(name, [*params, *kinds])
        raise refusal(f"there is no parameter or option '{name}' to compare", fix)
    results = {}
    for value, change in zip(map(str, values), changes, strict=True):
        if announce := listener_for(_printed(keywords.get("trace")), RunNarrator()):
            announce((name, value))
        results[value] = function(**keywords | change)
    return Comparison(name, results)


def _printed(trace: object) -> bool | Printer:
    """A caller's own function is handed only the runs' events."""
    return trace if isinstance(trace, bool | Printer) else False


def _option_kinds(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each option that can be compared."""
    own = inspect.signature(function).parameters.items()
    kinds = {key: option.annotation for key, option in own if option.kind is option.KEYWORD_ONLY}
    kinds |= WorldOptions.__annotations__
    return {key: kind for key, kind in kinds.items() if key not in _NOT_FOR_COMPARING}


def _name_and_values(compare: Compared) -> tuple[str, list[Any]]:
    if isinstance(compare, str):
        name, _, listed = compare.partition("=")
        compare = {name.strip(): listed}
    if len(compare) != 1:
        raise refusal("compare one parameter or option at a time", _EXAMPLE)
    [(name, given)] = compare.items()
    if not isinstance(given, Iterable):
        raise refusal(f"the values of '{name}' to compare are {given!r}", "give a list of them")
    values = split_at_commas(given) if isinstance(given, str) else list(given)
    if not values:
        raise refusal(f"there are no values of '{name}' to compare", _EXAMPLE)
    if len(set(map(str, values))) < len(values):
        raise refusal(f"a value of '{name}' is given twice", "give each once, with no commas in a number")
    return name, values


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
