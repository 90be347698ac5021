"""`compare=`: one run for each value of a parameter or an option, side by side.

A function gains the keyword from `@comparable`. Its result says what it puts in the shared table
(`Result.digest`) and how several of its kind share a plot (`Result.draw_together`).
"""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from itertools import chain, product
from keyword import iskeyword
from math import prod
from time import perf_counter
from typing import Any, ParamSpec, Protocol, TypeAlias, cast, get_args, overload

import mdp_engine
from mdp_engine.api.load import AnyWorld, WorldOptions, checked_settings, exact_number, with_world_loaded
from mdp_engine.api.results.comparison import Comparison, One
from mdp_engine.api.results.result import Printer, Result, listener_for
from mdp_engine.learning.learners import LearnerName
from mdp_engine.model.sampling import seeded
from mdp_engine.readers.inputs.by_state import split_at_commas
from mdp_engine.readers.text.sources import is_pipe, read_source
from mdp_engine.render.traces import RunNarrator
from mdp_engine.solvers import METHODS
from mdp_engine.support.errors import refusal, suggestion
from mdp_engine.support.limits import USUAL_LIMITS

Compared: TypeAlias = str | Sequence[str] | Mapping[str, Iterable[Any]]
"""`"discount=0.5,0.9"`, or `{"discount": [0.5, 0.9]}`. Several names give every combination."""
Options = ParamSpec("Options")

_NOT_FOR_COMPARING = {"world", "options", "params", "limits", "input_format", "column", "explain"}
_NOT_FOR_COMPARING |= {"panel", "error_state", "trace", "trace_state", "progress", "record"}
_NOT_FOR_COMPARING |= {"distributed", "checkpoint"}
_MOST_RUNS = 1000
_METHODS = {"solve": tuple(METHODS), "learn": get_args(LearnerName)}
_FILES = ("policy", "target_policy", "initial_policy", "initial_values", "replay", "features")
_RATES = ("alpha", "epsilon")
"""For these, `0..1` is one schedule, and not a range of values."""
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
        if keywords.get("distributed"):
            raise refusal(
                "--compare is not distributed: it sets whole results side by side", "run each by itself"
            )
        positional = dict(zip(signature.parameters, arguments, strict=False))
        return _comparison(function, compare, positional | keywords)

    *named, rest = signature.parameters.values()
    compare = inspect.Parameter("compare", rest.KEYWORD_ONLY, default=None, annotation=Compared | None)
    last = [compare, rest] if rest.kind is rest.VAR_KEYWORD else [rest, compare]
    run.__signature__ = signature.replace(parameters=[*named, *last])  # type: ignore[attr-defined]
    return cast("Comparable[Options, One]", run)


def _comparison(
    function: Callable[..., Result], compare: Compared, keywords: dict[str, Any]
) -> Comparison[Any]:
    listed = _names_and_values(compare)
    others = _of_other_commands(function, listed.get("method", ()))
    kinds = {name: kind for own in (*others.values(), function) for name, kind in _option_kinds(own).items()}
    params: Mapping[str, Any] = {}
    limits = USUAL_LIMITS
    # The inputs are read here, once: a pipe cannot be read again.
    if keywords.get("world") is not None:
        keywords = with_world_loaded(keywords)
        params, limits = keywords["world"].params, keywords["world"].settings.limits
    keywords |= {key: read_source(keywords[key], limits) for key in _FILES if is_pipe(keywords.get(key))}
    if keywords.get("record") is not None:
        raise refusal("one file cannot record several runs", "leave out --record or --compare")
    if "seed" in kinds:
        keywords["seed"] = seeded(keywords.get("seed"))[0]
    changes = [
        [(str(own), _change(name, own, params, kinds)) for own in values] for name, values in listed.items()
    ]
    name, results, labels, seconds = ",".join(listed), {}, {}, {}
    for combination in product(*changes):
        texts, given = [text for text, _ in combination], dict(keywords)
        for _, change in combination:
            given |= {
                key: given.get(key, {}) | own if key == "params" else own for key, own in change.items()
            }
        labels[key := ",".join(texts)] = ", ".join(map("{}={}".format, listed, texts))
        if announce := listener_for(_printed(keywords.get("trace")), RunNarrator()):
            announce((name, key))
        run = others.get(given.get("method"), function)
        if others:
            given = _suited(run, given)
        began = perf_counter()
        results[key], seconds[key] = run(**given), perf_counter() - began
    if not others:
        return Comparison(name, results, labels)
    from mdp_engine.api.results.methods import MethodComparison  # Only now, since it needs the learners.

    return MethodComparison(name, results, labels, seconds)


def _change(name: str, value: Any, params: Mapping[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword that gives a parameter or an option this value."""
    if name in params:
        return {"params": {name: value}}
    option = name.removeprefix("--").replace("-", "_")
    if (option := f"{option}_" if iskeyword(option) else option) not in kinds:
        fix = suggestion(name, [*params, *(own.rstrip("_") for own in kinds)])
        raise refusal(f"there is no parameter or option '{name}' to compare", fix)
    return {option: _as_kind(value, kinds[option], name)}


def _of_other_commands(
    function: Callable[..., Result], methods: Iterable[Any]
) -> dict[Any, Callable[..., Result]]:
    """`solve` and `learn` may each be asked for the other's methods."""
    if function.__name__ not in _METHODS:
        return {}
    [other] = _METHODS.keys() - {function.__name__}
    return {
        method: inspect.unwrap(getattr(mdp_engine, other)) for method in methods if method in _METHODS[other]
    }


def _suited(function: Callable[..., Result], keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords that `function` takes. The world is compiled here, so that no method is timed for that."""
    if keywords.get("world") is None:
        raise refusal("methods that plan need a world", "name one, or compare only methods that learn")
    keywords, known = with_world_loaded(keywords), inspect.signature(function).parameters
    _ = keywords["world"].model
    either = (inspect.signature(getattr(mdp_engine, command)).parameters for command in _METHODS)
    checked_settings(dict.fromkeys(set(keywords).difference(*either)))  # Refuses one that neither takes.
    return {key: value for key, value in keywords.items() if key in known}


def _printed(trace: object) -> bool | Printer:
    """A caller's own function is handed only the runs' events."""
    return trace if isinstance(trace, bool | Printer) else False


def _option_kinds(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each option that can be compared."""
    own = inspect.signature(function).parameters.items()
    kinds = {key: option.annotation for key, option in own}
    kinds |= WorldOptions.__annotations__
    return {key: kind for key, kind in kinds.items() if key not in _NOT_FOR_COMPARING}


def _names_and_values(compare: Compared) -> dict[str, list[Any]]:
    if isinstance(compare, Mapping):
        pairs: list[tuple[str, Any]] = list(compare.items())
    else:
        texts = [compare] if isinstance(compare, str) else compare
        pairs = [(name.strip(), values) for name, _, values in (str(text).partition("=") for text in texts)]
    listed = {name: _values(name, given) for name, given in pairs}
    if not pairs or len(listed) < len(pairs):
        raise refusal("name each thing to compare once", _EXAMPLE)
    if (count := prod(map(len, listed.values()))) > _MOST_RUNS:
        raise refusal(f"that is {count:,} runs to compare", f"give at most {_MOST_RUNS:,} combinations")
    return listed


def _values(name: str, given: Any) -> list[Any]:
    if not isinstance(given, Iterable):
        raise refusal(f"the values of '{name}' to compare are {given!r}", "give a list of them")
    values = split_at_commas(given) if isinstance(given, str) else list(given)
    if isinstance(given, str) and name.removeprefix("--") not in _RATES:
        values = list(chain(*map(_spelt_out, values)))
    if not values:
        raise refusal(f"there are no values of '{name}' to compare", _EXAMPLE)
    if len(set(map(str, values))) < len(values):
        raise refusal(f"a value of '{name}' is given twice", "give each once, with no commas in a number")
    return values


def _spelt_out(item: str) -> list[str]:
    """The whole numbers of a range such as `1..30`, or else the item itself."""
    if not (ends := re.fullmatch(r"(-?\d{1,18}) *\.\. *(-?\d{1,18})", item)) or int(ends[1]) >= int(ends[2]):
        return [item]
    if len(numbers := range(int(ends[1]), int(ends[2]) + 1)) > _MOST_RUNS:
        raise refusal(f"that is {len(numbers):,} runs to compare", f"give at most {_MOST_RUNS:,}")
    return list(map(str, numbers))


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
