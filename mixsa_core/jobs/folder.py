"""Sketching a folder, one file at a time, so that a killed run resumes and workers can share it."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo
from torch import Tensor

from ..errors import MixSAError, NoSubjectError
from ..pictures.files import inside, read_picture, to_pillow, written_whole

FORMAT_VERSION = 1
MANIFEST = "mixsa-manifest.json"
# A PNG text chunk: the digests of the settings and of the photo that a sketch was made from.
STAMP = "mixsa"
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif"}
# Pictures that Pillow does not read. They are listed, so that they are reported and not lost.
UNREADABLE_SUFFIXES = {".heic", ".heif", ".jxl", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw"}


@dataclass(frozen=True)
class Entry:
    source: str
    target: str


@dataclass(frozen=True)
class Pending:
    photo: Tensor
    target: Path
    stamp: str

    def save(self, sketch: Tensor) -> None:
        notes = PngInfo()
        notes.add_text(STAMP, self.stamp)
        with written_whole(self.target) as partial:
            to_pillow(sketch).save(partial, "PNG", pnginfo=notes, compress_level=4)


@dataclass
class Report:
    made: int = 0
    already_done: int = 0
    passed_over: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = f"{self.made} made, {self.already_done} already done"
        problems = (f"{name}: {cause}" for name, cause in self.passed_over.items())
        return "\n".join([f"{counts}, {len(self.passed_over)} passed over", *problems])


def list_entries(folder: Path) -> list[Entry]:
    """Every picture under `folder` in natural order, each with an output name of its own."""
    names = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        here = Path(parent).relative_to(folder)
        links = [name for name in subfolders if Path(parent, name).is_symlink()]
        names += [(here / name).as_posix() for name in [*filter(_is_picture, files), *links]]
    names.sort(key=_natural)

    # Folded, because on Windows and macOS A.png and a.png are one file.
    stems = Counter(_stem(name).casefold() for name in names)
    taken: set[str] = set()
    entries = []
    for name in names:
        keeps_stem = stems[_stem(name).casefold()] == 1 or name.lower().endswith(".png")
        stem = _stem(name) if keeps_stem else name
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        entries.append(Entry(name, f"{stem}.png"))
    return entries


@dataclass
class FolderJob:
    photos: Path
    sketches: Path
    settings: dict[str, Any]

    def shard(self, index: int, count: int) -> list[Entry]:
        if not 0 <= index < count:
            raise MixSAError(f"With {count} shards, the shard index must be from 0 to {count - 1}.")
        if self.sketches.is_relative_to(self.photos) or self.photos.is_relative_to(self.sketches):
            raise MixSAError("One of the two folders holds the other. Choose separate folders.")
        entries = list_entries(self.photos)
        if not entries:
            raise MixSAError(
                f"There are no pictures in a folder '{self.photos.name}' of ComfyUI's input "
                f"folder. Put the photos there, or correct the name."
            )
        return entries[index::count]

    def run(self, entries: Iterable[Entry], draw: Callable[[Tensor], Tensor], name: str) -> Report:
        """`name` tells this worker's report from those of the others."""
        self._claim_folder()
        report = Report()
        for entry in entries:
            try:
                pending = self._pending(entry)
            except (MixSAError, OSError) as error:
                report.passed_over[entry.source] = getattr(error, "strerror", None) or str(error)
                continue
            if pending is None:
                report.already_done += 1
                continue
            # Any other error, such as missing weights or a full disk, would strike every file.
            try:
                pending.save(draw(pending.photo))
                report.made += 1
            except NoSubjectError as error:
                report.passed_over[entry.source] = str(error)
        self._write_json(f"mixsa-report-{name}.json", asdict(report))
        return report

    def _claim_folder(self) -> None:
        ours = {"format_version": FORMAT_VERSION, "settings": json.loads(json.dumps(self.settings))}
        manifest = inside(self.sketches, MANIFEST)
        if not manifest.exists() or not any(self.sketches.rglob("*.png")):
            self._write_json(MANIFEST, ours)
            return
        try:
            theirs = dict(json.loads(manifest.read_bytes())["settings"])
        except (ValueError, KeyError, TypeError):
            theirs = {}
        if changed := [key for key, value in ours["settings"].items() if theirs.get(key) != value]:
            raise MixSAError(
                f"'{self.sketches.name}' holds sketches made with other settings "
                f"({', '.join(changed)}). Choose another output folder, or delete that one."
            )

    def _pending(self, entry: Entry) -> Pending | None:
        source, target = inside(self.photos, entry.source), inside(self.sketches, entry.target)
        parts = (json.dumps(self.settings, sort_keys=True).encode(), source.read_bytes())
        stamp = " ".join(hashlib.sha256(part).hexdigest()[:16] for part in parts)
        if target.exists():
            found = _stamp_of(target)
            if found == stamp:
                return None
            if found is None:
                raise MixSAError(
                    f"{entry.target} exists and was not made by this node. Move it away."
                )
        return Pending(read_picture(source), target, stamp)

    def _write_json(self, name: str, content: dict[str, Any]) -> None:
        with written_whole(self.sketches / name) as partial:
            partial.write_text(json.dumps(content, indent=2), encoding="utf-8")


def _stamp_of(file: Path) -> str | None:
    try:
        with Image.open(file, formats=["PNG"]) as picture:
            return picture.info.get(STAMP)
    except OSError:
        return None


def _is_picture(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES | UNREADABLE_SUFFIXES


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
