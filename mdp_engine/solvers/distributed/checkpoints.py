"""A solve's values on disk, in the order of the states, from which any number of ranks can go on."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mdp_engine.solvers.distributed.halo import Halo
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.errors import WorldError, refusal
from mdp_engine.support.ranks import libraries

_SIGNATURE = b"mdp-engine checkpoint 1\n"
_HEAD = 512
"""The bytes of the signature and of a line of JSON, padded with blanks. Arrays of doubles follow."""
_WORK_BETWEEN = 20
"""The solve goes on for so many times as long as the last checkpoint took, which keeps their cost to 5%."""
_BLOCK = 1 << 26
"""So many doubles are well within the 2 GB that one call of MPI-IO can move."""
_AFRESH = "give another folder, or delete this file to start afresh"


class Saved(NamedTuple):
    steps: int
    """Rounds or, with a horizon, steps left."""
    values: Numbers
    error_bound: float = 0.0
    """With a horizon, that of these values."""
    state_bounds: Numbers | None = None


class Checkpoint:
    """One file, which a new one replaces only once it is whole."""

    def __init__(self, path: Path, identity: str, halo: Halo) -> None:
        """`identity` is a digest of all that the values depend on."""
        self._path, self._identity, self._halo, self._ranks = path, identity, halo, halo.ranks
        self._scratch, self._due = path.with_name(f".{path.name}.partial"), 0.0
        with self._alone():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._about = self._read_head() if path.exists() else None
            if not self._ranks.rank:
                self._scratch.unlink(missing_ok=True)
        self._about = self._ranks.from_first(self._about)

    def load(self) -> Saved | None:
        if (about := self._about) is None:
            return None
        arrays, (first, stop, _) = [], self._halo.span
        with self._alone():
            for place in range(about["arrays"]):
                offset = _HEAD + 8 * (place * self._halo.whole_count + first)
                arrays.append(np.fromfile(self._path, "<f8", stop - first, offset=offset))
        steps, bound = about["steps"], about["error_bound"]
        if self._checksum(saved := Saved(steps, arrays[0], bound, *arrays[1:])) != about["checksum"]:
            raise self._damaged()
        if not self._ranks.rank:
            logging.getLogger("mdp_engine").warning(
                "note: going on from %s, saved after step %d", self._path, steps
            )
        return saved

    def save_if_due(self, saved: Saved) -> None:
        if self._halo.any(not self._ranks.rank and perf_counter() >= self._due):
            self.save(saved)

    def save(self, saved: Saved) -> None:
        began, mpi, arrays = perf_counter(), libraries()[0], _arrays(saved)
        about = {"identity": self._identity, "states": self._halo.whole_count, "arrays": len(arrays)}
        about |= {"steps": saved.steps, "error_bound": saved.error_bound, "checksum": self._checksum(saved)}
        with self._alone():
            if not self._ranks.rank:
                self._scratch.write_bytes((_SIGNATURE + json.dumps(about).encode()).ljust(_HEAD))
        with self._alone():
            file = mpi.File.Open(self._ranks.communicator, str(self._scratch), mpi.MODE_WRONLY)
        with self._alone():
            for place, array in enumerate([] if self._halo.span.is_spare else arrays):
                for first in range(0, len(array), _BLOCK):
                    entry = place * self._halo.whole_count + self._halo.span.first + first
                    file.Write_at(
                        _HEAD + 8 * entry, np.ascontiguousarray(array[first : first + _BLOCK], "<f8")
                    )
        with self._alone():
            file.Sync()
            file.Close()
        with self._alone():
            if not self._ranks.rank:
                self._scratch.replace(self._path)
        self._due = perf_counter() + _WORK_BETWEEN * (perf_counter() - began)

    def _read_head(self) -> dict[str, Any]:
        with self._path.open("rb") as file:
            head = file.read(_HEAD)
        if not head.startswith(_SIGNATURE):
            raise refusal(
                f"{self._path} exists and is not a checkpoint, so it will not be overwritten", _AFRESH
            )
        try:
            about: dict[str, Any] = json.loads(head.removeprefix(_SIGNATURE))
            is_same = about["identity"] == self._identity and about["states"] == self._halo.whole_count
            is_whole = self._path.stat().st_size == _HEAD + 8 * about["arrays"] * about["states"]
        except (ValueError, KeyError, TypeError):
            raise self._damaged() from None
        if not is_same:
            cause = (
                f"{self._path} is the checkpoint of a different world, or of other settings or another policy"
            )
            raise refusal(cause, _AFRESH)
        if not is_whole:
            raise self._damaged()
        return about

    def _checksum(self, saved: Saved) -> int:
        """Each number's bits times an odd number for its place, added up: the same however it is shared."""
        span, total = self._halo.span, 0
        for array in [] if span.is_spare else _arrays(saved):
            places = 2 * np.arange(span.first, span.stop, dtype=np.uint64) + np.uint64(1)
            total += int((array.view(np.uint64) * places).sum())
        return (
            self._ranks.total(total) + saved.steps + int(np.float64(saved.error_bound).view(np.uint64))
        ) % 2**64

    def _damaged(self) -> WorldError:
        return refusal(f"the checkpoint {self._path} is damaged", _AFRESH)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A disk may fail one rank and not the others."""
        with self._ranks.agreeing():
            try:
                yield
            except (OSError, libraries()[0].Exception) as error:
                why = getattr(error, "strerror", None) or str(error).splitlines()[0]
                fix = "give a folder that every rank can write to, on a disk with room"
                raise refusal(f"cannot keep a checkpoint in {self._path.parent}: {why}", fix) from None


def _arrays(saved: Saved) -> list[Numbers]:
    return [saved.values] if saved.state_bounds is None else [saved.values, saved.state_bounds]
