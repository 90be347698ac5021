"""Write a file whole or not at all, and only ever in the place of one of its own kind."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mdp_engine.support.errors import refusal

_HEAD = 1 << 16
_REMARKS = rb"(?:[ \t]*(?:#.*)?\r?\n)*+"
_KINDS = {
    "episodes": ("a record of episodes", rb"episode\W+state\W+action\W+next_state\W+reward\W*$"),
    "csv": (
        "a CSV table of transitions",
        _REMARKS + rb"(?i:\W*state\W+action\W+next.state\W+probability\W+reward)",
    ),
    "result-csv": ("a solve's result in CSV", rb"state,(?:value,action|action,value)\b"),
    "result-json": ("a solve's result in JSON", rb'\{"values":\{'),
    "yaml": ("a world of 'kind: table'", rb"(?:.*\n)*?kind: *[\"']?table\b"),
    "lab": ("a lab file", _REMARKS + rb"[^;\n]+;[^;\n]+; *(?:0[; \r]*$|\d+ *;[^;\n]+, *\d+ *,)"),
    "cs747": ("a CS747 file", _REMARKS + rb"numStates\s"),
    "npz": ("a model's archive", rb"(?s:PK.{28})format_version\.npy"),
    "umb": ("a UMB model", rb"(?:\./)?index\.json\0"),
    "dot": ("a model's diagram", rb'digraph ".*" \{\s+rankdir=LR;\s+s0 '),
    "html": ("a report", rb"<!doctype html>(?s:.*?): a solve, sweep by sweep</title>"),
    "png": ("a plot in PNG", rb"\x89PNG(?s:.{,200})Software\0Matplotlib"),
    "gif": ("an animation of sweeps", rb"GIF89a(?s:.{,1000})!\xfe\nmdp-engine"),
    "svg": ("a plot in SVG", rb"<\?xml(?s:.*?)<dc:title>Matplotlib"),
    "pdf": ("a plot in PDF", rb"%PDF-[\d.]+\n%\xac\xdc \xab\xba\n"),  # Matplotlib's own mark of binary data.
}
"""Each kind of file that the engine writes: what it is called, and how such a file begins."""


@contextmanager
def written_whole(
    path: str | os.PathLike[str], kind: str, *inputs: str | os.PathLike[str] | None
) -> Iterator[Path]:
    """Give a scratch path that takes the target's place, with its permissions, once the block succeeds."""
    check_target(path, kind, *inputs)
    target = Path(os.path.realpath(path))
    with _refusing_failure(path), TemporaryDirectory(dir=target.parent, prefix=".mdp-") as folder:
        yield (scratch := Path(folder, Path(path).name))
        if target.exists():
            _take_permissions(scratch, target.stat())
        scratch.replace(target)


def check_target(path: str | os.PathLike[str], kind: str, *inputs: str | os.PathLike[str] | None) -> None:
    """Refuse to replace one of the `inputs`, a read-only file, or one that holds something else."""
    if os.fspath(path) == "-":
        raise refusal("this goes to a file, and '-' names none", "give a file's name")
    with _refusing_failure(path):
        try:
            found = (target := Path(path)).stat()
        except FileNotFoundError:
            return
        files = [source for source in inputs if source and os.path.exists(source)]  # noqa: PTH110 (It may be long text.)
        if any(map(target.samefile, files)):
            raise refusal(f"{path} is the input, and would be overwritten", "choose another name")
        if not stat.S_ISREG(found.st_mode):
            raise refusal(f"{path} is not a regular file", "give the name of a file to write")
        # The superuser has access to everything, so the mode is asked too.
        if not (found.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise refusal(f"{path} is read-only", "choose another name, or make the file writable")
        with target.open("rb") as file:
            head = file.read(_HEAD).removeprefix(b"\xef\xbb\xbf")
    called, beginning = _KINDS[kind]
    if head and not re.match(beginning, head, re.MULTILINE):
        cause = f"{path} exists and is not {called}, so it will not be overwritten"
        raise refusal(cause, "choose another name, or delete the file first")


def encodable(name: str) -> str:
    """A name that may have come from a file's, in which bytes that are not UTF-8 are read as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) & 0xFF), name)


def _take_permissions(scratch: Path, old: os.stat_result) -> None:
    mode, new = stat.S_IMODE(old.st_mode), scratch.stat()
    if new.st_gid != old.st_gid:
        try:
            os.chown(scratch, -1, old.st_gid)
        except PermissionError:  # What one group was allowed must not pass to another.
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if new.st_uid != old.st_uid:
        with suppress(PermissionError):  # Only the superuser may give a file away.
            os.chown(scratch, old.st_uid, -1)
    scratch.chmod(mode)


@contextmanager
def _refusing_failure(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write {path}: {error.strerror}"
        raise refusal(cause, "choose a folder that exists and is writable") from None
