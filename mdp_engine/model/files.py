"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mdp_engine.model.errors import refusal


@contextmanager
def written_whole(path: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> Iterator[Path]:
    """Give a scratch path that takes the target's place once the block succeeds; never an input's."""
    target = Path(path).resolve()
    try:
        if target.exists() and any(
            source and Path(source).exists() and target.samefile(source) for source in inputs
        ):
            raise refusal(f"{path} is the input, and would be overwritten", "choose another name")
        if target.exists() and not target.is_file():
            raise refusal(f"{path} is not a regular file", "give the name of a file to write")
        with TemporaryDirectory(dir=target.parent, prefix=".mdp-") as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            scratch.replace(target)
    except OSError as error:
        raise refusal(
            f"cannot write {path}: {error.strerror}", "choose a folder that exists and is writable"
        ) from None
