"""Keep a name from running as a formula when a CSV file is opened in a spreadsheet."""

import re
from collections.abc import Sequence

_SIGNS = "=+-@\t\r"
_STARTS = frozenset(f"'{_SIGNS}")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?", re.ASCII)


def guarded(names: Sequence[str]) -> list[str]:
    """With an apostrophe before each name that a spreadsheet would work out."""
    return [f"'{name}" if name[:1] in _STARTS and _needs_guard(name) else name for name in names]


def unguarded(name: str) -> str:
    return name[1:] if name.startswith("'") and _needs_guard(name[1:]) else name


def _needs_guard(name: str) -> bool:
    return name.lstrip("'").startswith(tuple(_SIGNS)) and not _PLAIN_NUMBER.fullmatch(name)
