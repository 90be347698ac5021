"""A slice of a UMB model, mapped from the file, and read as if it were a whole one."""

import mmap
import shutil
import tarfile
from copy import deepcopy
from dataclasses import replace
from io import BufferedReader, BytesIO
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import numpy as np

from mdp_engine.model.names import Names, NumberedNames
from mdp_engine.model.shares import Divisible, Share, Span, SpanNames
from mdp_engine.model.valuations import ValuationNames, hashes
from mdp_engine.readers.checkers import umb
from mdp_engine.readers.checkers.umb_archive import STATE_NAMES, Archive
from mdp_engine.readers.world import Settings
from mdp_engine.support.arrays import Indices, Numbers
from mdp_engine.support.errors import Position
from mdp_engine.support.limits import Limits
from mdp_engine.support.ranks import Ranks

_CHOICES, _BRANCHES, _TARGETS = "state-to-choices.bin", "choice-to-branches.bin", "branch-to-target.bin"
_UNPACKED = (
    "each rank unpacks this file into its temporary folder: unpack it first, and each maps only its slice"
)


class _Mapped(Archive):
    """A compressed file cannot be mapped, so its members are unpacked to disk and mapped there."""

    was_compressed = False

    def _content(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> memoryview:
        if isinstance(archive.fileobj, BufferedReader):
            return _view(archive.fileobj)[member.offset_data : member.offset_data + member.size]
        self.was_compressed = True
        with TemporaryFile() as unpacked:
            shutil.copyfileobj(archive.extractfile(member) or BytesIO(), unpacked)
            unpacked.flush()
            return _view(unpacked) if member.size else memoryview(b"")


def _view(file: IO[bytes]) -> memoryview:
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class _Slice(Archive):
    """The archive of some states alone and, if episodes end in the file's last state, of that one too."""

    def __init__(self, whole: Archive, span: Span, ends: bool, is_numbered: bool) -> None:
        self.place, self.index, self.members = whole.place, deepcopy(whole.index), dict(whole.members)
        self._ends, system = ends, self.index["transition-system"]
        counts = {part: system[f"#{part}"] for part in ("states", "choices", "branches")}
        self._numbers = SpanNames(NumberedNames(counts["states"]), span)
        self._is_numbered = is_numbered
        own = {"states": slice(span.first, span.stop)}
        own["choices"] = self._cut_starts(_CHOICES, own["states"], counts["states"], counts["choices"])
        own["branches"] = self._cut_starts(_BRANCHES, own["choices"], counts["choices"], counts["branches"])
        for name in self.members:
            if part := _part_of(name):
                self._cut(name, own[part], counts[part])
        if (text := f"{STATE_NAMES}/strings.bin") in self:
            mapping, size = f"{STATE_NAMES}/string-mapping.bin", len(self.members[text])
            letters = self._cut_starts(mapping, own["states"], counts["states"], size)
            self.members[text] = memoryview(bytes(self.members[text][letters]) + b"\0" * ends)
        system |= {f"#{part}": cut.stop - cut.start + ends for part, cut in own.items()} | {
            "#initial-states": 0
        }
        self.index.get("annotations", {}).pop("aps", None)
        self.ghosts = self._localise(span, counts["states"])
        self.ghost_count = len(self.ghosts)

    def names(self, states: int, kept: int) -> Names:
        names = super().names(states, kept)
        if isinstance(names, ValuationNames) and names.given is None and self._is_numbered:
            names.given = self._numbers
        return self._numbers if isinstance(names, NumberedNames) else names

    def _cut_starts(self, member: str, runs: slice, count: int, total: int) -> slice:
        """Returns where the runs' elements are."""
        if member not in self:
            return runs
        starts = self.array(member, "<i8", count + 1)
        own = starts[runs.start : runs.stop + 1]
        if (starts[0], starts[-1]) != (0, total) or not 0 <= own[0] <= own[-1] <= total:
            raise ValueError(f"{member} does not fit the rest")
        self.members[member] = (np.append(own, np.full(int(self._ends), own[-1] + 1)) - own[0]).data
        return slice(int(own[0]), int(own[-1]))

    def _cut(self, member: str, own: slice, count: int) -> None:
        width, excess = divmod(len(content := self.members[member]), count or 1)
        if excess:
            raise ValueError(f"{member} does not fit the rest")
        last = content[len(content) - width * self._ends :]
        self.members[member] = memoryview(b"".join([content[own.start * width : own.stop * width], last]))

    def _localise(self, span: Span, states: int) -> Indices:
        """The state in which episodes end comes between this share's own and its ghosts."""
        target = np.frombuffer(self.members[_TARGETS], "<i8")
        if len(target) and not 0 <= target.min() <= target.max() < states:
            raise ValueError("a branch leads to no state")
        own, ghosts = span.localised(np.where(target == states - 1, -1, target) if self._ends else target)
        own = np.where(own < 0, span.size, own + (own >= span.size) * self._ends)
        self.members[_TARGETS] = own.astype("<i8").data
        return ghosts


def _part_of(member: str) -> str | None:
    """What a member that is read has an entry for."""
    if member in (_TARGETS, "branch-to-probability.bin"):
        return "branches"
    if member.startswith("annotations/rewards/") and member.endswith("/values.bin"):
        return member.split("/")[-2]
    return {"actions/choices/values.bin": "choices", "valuations/states/valuations.bin": "states"}.get(member)


class MappedUmb(Divisible):
    def __init__(self, label: str, file: BinaryIO, settings: Settings, in_all: Limits) -> None:
        self._settings, self._is_numbered = settings, False
        with umb.refusing_damage(place := Position(label)):
            self._archive = archive = _Mapped(file, in_all, place)
            self._name = str(archive.index.get("model-data", {}).get("name") or PurePath(label).stem)
            self._system, remarks = archive.index["transition-system"], umb.own_remarks(archive)
            umb.check_kind(self._system, place)
            self._ends, self._start = bool(remarks.get("ends")), umb.start_in(archive, self._system, remarks)
            self._valuations = archive.valuations(self._system["#states"])
            self.state_count = self._system["#states"] - self._ends
            if self.state_count < 1:
                raise ValueError("it has no state")

    def shared(self, ranks: Ranks) -> Share:
        """States go by their variables unless two are alike, and those two may be in different shares."""
        if self._valuations and f"{STATE_NAMES}/strings.bin" not in self._archive:
            first, stop = (self.state_count * rank // ranks.count for rank in (ranks.rank, ranks.rank + 1))
            keys = hashes(self._valuations[1][first:stop])
            keys = np.sort(ranks.dealt(keys, (keys % np.uint64(ranks.count)).astype(int)))
            self._is_numbered = bool(ranks.largest((keys[1:] == keys[:-1]).any()))
        return super().shared(ranks)

    def work(self, edges: Indices) -> Numbers:
        with umb.refusing_damage(self._archive.place):
            for member in filter(self._archive.__contains__, (_CHOICES, _BRANCHES)):
                edges = np.frombuffer(self._archive.members[member], "<i8").take(edges, mode="clip")
        return np.maximum(np.diff(edges), 1)

    def share(self, span: Span) -> Share:
        with umb.refusing_damage(self._archive.place):
            own = _Slice(self._archive, span, self._ends, self._is_numbered)
            model = umb.model_in(own, self._settings, self._name)
        successor = model.successor - (model.successor > span.size) if self._ends else model.successor
        model = replace(model, successor=successor, start=span.part_of(self._start))
        share = Share(model, span, own.ghosts, self.state_count)
        return share.noting(_UNPACKED) if self._archive.was_compressed else share
