"""Sketching a folder file by file, so that a killed run resumes and workers can share it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from PIL import Image
from torch import Tensor

from ..errors import MixSAError
from ..pictures.files import PARTIAL, inside, to_pillow, write_whole
from ..pictures.reading import count_pages, decode, picture_of
from .batches import Over, Promise, groups_of
from .listing import Entry, require_entries
from .manifest import claim, own_files, write_json
from .placing import target_of
from .reading_ahead import AHEAD, blaming_the_file, file_of, passing_over, read_ahead, with_causes
from .stamps import Stamp, file_digest, short_digest
from .training_set import TrainingSet

LOCK = ".mixsa-lock"


@dataclass
class Report:
    made: int = 0
    already_done: int = 0
    passed_over: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = f"{self.made} made, {self.already_done} already done"
        return with_causes(f"{counts}, {len(self.passed_over)} passed over", self.passed_over)


@dataclass
class FolderJob:
    photos: Path
    sketches: Path
    settings: dict[str, Any]
    origin: str = ""
    """The photos' folder by a name that is the same on every worker. By default, its own."""
    pairs: TrainingSet | None = None

    def shard(self, index: int, count: int, references: int = 1, every: bool = True) -> list[Entry]:
        """The sketches to make: each photo in `every` reference, or in one. By reference."""
        if not 0 <= index < count:
            raise MixSAError(f"With {count} shards, the shard index must be from 0 to {count - 1}.")
        if self.sketches.is_relative_to(self.photos) or self.photos.is_relative_to(self.sketches):
            raise MixSAError("One of the two folders holds the other. Choose separate folders.")
        ours = [e for e in require_entries(self.photos, self.origin) if e.shard(count) == index]
        entries = [
            replace(entry, reference=number)
            for number in range(references)
            for entry in ours
            if every or entry.one_of(references) == number
        ]
        if self.pairs:
            return [replace(e, alias=self.pairs.alias(e), has_stem=True) for e in entries]
        if every and references > 1:
            return [replace(e, alias=f"reference-{e.reference + 1}/{e.source}") for e in entries]
        return entries

    def run(
        self,
        entries: Sequence[Entry],
        begin: Callable[[Tensor, int], Promise],
        name: str,
        at_once: int = 1,
        over: Over = iter,
    ) -> Report:
        """`begin` takes a photo and a reference's index. `name` is this worker's own."""
        with self._locked():
            look = claim(self.sketches, self.settings, take_over=True)
            # Every write is made under the lock, so these are a killed worker's.
            for file in own_files(self.sketches):
                if PARTIAL.fullmatch(file.name):
                    file.unlink()
        report = Report()
        writing: deque[tuple[Entry, Future[None]]] = deque()

        def await_writes(leaving: int) -> None:
            while len(writing) > leaving:
                entry, written = writing.popleft()
                with passing_over(entry.source, report.passed_over):
                    written.result()
                    report.made += 1

        readings = read_ahead(partial(self._read, look, report.passed_over), entries)
        with closing(readings), ThreadPoolExecutor(1) as writer:
            for group in over(groups_of(entries, at_once)):
                begun: deque[tuple[Entry, Stamp, Image.Image | None, Promise]] = deque()
                for entry in group:
                    with passing_over(entry.source, report.passed_over):
                        stamp, levels = next(readings).result()
                        if levels is None:
                            report.already_done += 1
                            continue
                        photo, kept = picture_of(levels), None
                        if self.pairs:
                            photo = self.pairs.framed(photo)
                            kept = to_pillow(photo[0])
                        begun.append((entry, stamp, kept, begin(photo, entry.reference)))
                while begun:
                    entry, stamp, kept, promise = begun.popleft()
                    with passing_over(entry.source, report.passed_over):
                        sketch = to_pillow(promise())
                        writing.append(
                            (entry, writer.submit(self._write, entry, stamp, kept, sketch))
                        )
                    await_writes(leaving=AHEAD)
            await_writes(leaving=0)
        with self._locked():
            if self.pairs:
                sources = (entry.source for entry in require_entries(self.photos, self.origin))
                report.passed_over |= self.pairs.write_metadata(sources)
            write_json(self.sketches / f"mixsa-report-{name}.json", asdict(report))
        return report

    def _read(
        self, look: str, notes: dict[str, str], entry: Entry
    ) -> tuple[Stamp, np.ndarray | None]:
        """No photo if its sketch is done."""
        with blaming_the_file():
            source = file_of(self.photos, entry)
            names = (self.origin or self.photos.name, entry.source)
            stamp = Stamp(
                look, file_digest(source), tuple(short_digest(os.fsencode(n)) for n in names)
            )
            if (pages := count_pages(source)) > 1:
                cause = f"Only the first of its {pages} pages or frames is drawn."
                notes[f"{entry.source}, from page 2"] = cause
            target, done = self._target(entry, stamp)
            if done and self.pairs:
                with self._locked():
                    self.pairs.copy_caption(target, self.photos, entry.source)
        enough = self.pairs.largest_side if self.pairs else None
        return stamp, None if done else decode(source, enough)

    def _write(
        self, entry: Entry, stamp: Stamp, photo: Image.Image | None, sketch: Image.Image
    ) -> None:
        encoded = stamp.on(sketch)
        partner = b"" if photo is None else stamp.on(photo)
        with self._locked():
            # Another worker may have taken the folder, or the name, meanwhile.
            claim(self.sketches, self.settings, take_over=False)
            with blaming_the_file():
                target, done = self._target(entry, stamp)
                if done:
                    return
                if self.pairs:  # The sketch comes last, since it marks the pair as done.
                    self.pairs.copy_caption(target, self.photos, entry.source)
                    self.pairs.write_photo(target, partner)
                write_whole(target, encoded)

    def _target(self, entry: Entry, stamp: Stamp) -> tuple[Path, bool]:
        target, done = target_of(self.sketches, entry, stamp)
        return target, done and (not self.pairs or self.pairs.has_photo(target, stamp))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.sketches.mkdir(parents=True, exist_ok=True)
        with FileLock(inside(self.sketches, LOCK)):
            yield
