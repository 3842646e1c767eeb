"""Sketching a folder, one file at a time, so that a killed run resumes and workers can share it."""

from __future__ import annotations

import errno
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from torch import Tensor

from ..errors import MixSAError, PhotoError
from ..pictures.files import PARTIAL, inside, to_pillow, written_whole
from ..pictures.reading import count_pages, read_picture
from .listing import Entry, list_entries
from .manifest import claim, own_files, write_json
from .stamps import Stamp, file_digest, is_cut_short, is_stub, short_digest, stamp_of

LOCK = ".mixsa-lock"
# These would strike every file.
FAULTS_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
# A photo's sketch is looked for past this many free names, since others' may have been deleted.
GAP = 8


@dataclass
class Report:
    made: int = 0
    already_done: int = 0
    passed_over: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = f"{self.made} made, {self.already_done} already done"
        problems = (f"{name}: {cause}" for name, cause in self.passed_over.items())
        return "\n".join([f"{counts}, {len(self.passed_over)} passed over", *problems])


@dataclass
class FolderJob:
    photos: Path
    sketches: Path
    settings: dict[str, Any]
    origin: str = ""
    """The photos' folder by a name that is the same on every worker. By default, its own."""

    def shard(self, index: int, count: int) -> list[Entry]:
        if not 0 <= index < count:
            raise MixSAError(f"With {count} shards, the shard index must be from 0 to {count - 1}.")
        if self.sketches.is_relative_to(self.photos) or self.photos.is_relative_to(self.sketches):
            raise MixSAError("One of the two folders holds the other. Choose separate folders.")
        entries = list_entries(self.photos)
        if not entries:
            raise MixSAError(
                f"There are no pictures in '{self.origin or self.photos.name}' inside ComfyUI's "
                "input folder. Put the photos there, or correct the name."
            )
        return [entry for entry in entries if entry.shard(count) == index]

    def run(self, entries: Iterable[Entry], draw: Callable[[Tensor], Tensor], name: str) -> Report:
        """`name` tells this worker's report from those of the others."""
        with self._locked():
            look = claim(self.sketches, self.settings, take_over=True)
            # Every write is made under the lock, so these are a killed worker's.
            for file in own_files(self.sketches):
                if PARTIAL.fullmatch(file.name):
                    file.unlink()
        report = Report()
        for entry in entries:
            try:
                self._make(entry, look, draw, report)
            except PhotoError as error:
                report.passed_over[entry.source] = str(error)
        with self._locked():
            write_json(self.sketches / f"mixsa-report-{name}.json", asdict(report))
        return report

    def _make(
        self, entry: Entry, look: str, draw: Callable[[Tensor], Tensor], report: Report
    ) -> None:
        with _blaming_the_file():
            source = inside(self.photos, entry.source)
            if entry.problem or not source.is_file():
                raise PhotoError(entry.problem or "This is a broken link, or not a file.")
            names = (self.origin or self.photos.name, entry.source)
            stamp = Stamp(
                look, file_digest(source), tuple(short_digest(os.fsencode(n)) for n in names)
            )
            if (pages := count_pages(source)) > 1:
                cause = f"Only the first of its {pages} pages or frames is drawn."
                report.passed_over[f"{entry.source}, from page 2"] = cause
            if self._target(entry, stamp) is None:
                report.already_done += 1
                return
        with _short_of_memory():
            encoded = stamp.on(to_pillow(draw(read_picture(source))))
        with self._locked():
            # Another worker may have taken the folder, or the name, meanwhile.
            claim(self.sketches, self.settings, take_over=False)
            with _blaming_the_file():
                if target := self._target(entry, stamp):
                    with written_whole(target) as partial:
                        partial.write_bytes(encoded)
        report.made += 1

    def _target(self, entry: Entry, stamp: Stamp) -> Path | None:
        """Where the photo's sketch goes, or None if it is there. Its own old one comes first."""
        free: list[Path] = []
        foreign = None
        for rank in itertools.count():
            file, allowed = inside(self.sketches, entry.name(rank)), entry.has_stem or rank % 2 == 1
            found = stamp_of(file)
            if found and found.is_of(stamp):
                if found.look != stamp.look:
                    raise PhotoError(
                        f"{entry.name(rank)} was made with other settings. Move it away."
                    )
                return None if found.content == stamp.content and not is_cut_short(file) else file
            if found or not allowed or file.is_dir():
                continue
            if not file.exists() or is_stub(file):
                free.append(file)
            elif not free:
                foreign = foreign or entry.name(rank)
            if len(free) == GAP:
                break
        if foreign:  # Most likely its sketch, retouched.
            raise PhotoError(f"{foreign} exists and was not made by this node. Move it away.")
        return free[0]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.sketches.mkdir(parents=True, exist_ok=True)
        with FileLock(inside(self.sketches, LOCK)):
            yield


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except MixSAError as error:
        raise PhotoError(str(error)) from error
    except OSError as error:
        if error.errno in FAULTS_OF_THE_DISK:
            raise
        raise PhotoError(error.strerror or str(error)) from error


@contextmanager
def _short_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Torch's CPU allocator has no error class of its own.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate" in str(error):
            raise PhotoError("There is not enough memory for it. Scale it down first.") from error
        raise
