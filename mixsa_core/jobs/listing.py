"""The photos of a folder, and the names that their sketches may take."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import MixSAError

# Everything else is drawn or reported.
NOT_PICTURES = {".txt", ".caption", ".json", ".jsonl", ".csv", ".xml", ".yaml", ".yml", ".md"}
NOT_PICTURES |= {".xmp", ".aae", ".db", ".ini", ".log", ".npz"}


@dataclass(frozen=True)
class Entry:
    source: str
    has_stem: bool = True
    """Whether a new sketch may drop the suffix. Of a.jpg and a.png, only a.png does."""
    problem: str | None = None
    reference: int = 0
    alias: str | None = None
    """The name to make the sketch's from, if not its own."""

    def name(self, rank: int) -> str:
        """a.png, a.jpg.png, a_.png, a.jpg_.png, and so on."""
        name = self.alias or self.source
        return f"{name if rank % 2 else _stem(name)}{'_' * (rank // 2)}.png"

    def shard(self, count: int) -> int:
        """By its own name alone, so that other files can come and go between workers' runs."""
        return self._lot % count

    def one_of(self, references: int) -> int:
        """By its name too, and whatever its shard."""
        return (self._lot >> 128) % references

    @property
    def _lot(self) -> int:
        return int(hashlib.sha256(os.fsencode(self.source)).hexdigest(), 16)


def require_entries(folder: Path, shown_as: str = "") -> list[Entry]:
    if entries := list_entries(folder):
        return entries
    raise MixSAError(
        f"There are no pictures in '{shown_as or folder.name}' inside ComfyUI's input folder. "
        "Put the photos there, or correct the name."
    )


def list_entries(folder: Path) -> list[Entry]:
    """In natural order."""
    names, problems, folders = [], {}, set()

    def relative(*parts: str) -> str:
        return Path(*parts).relative_to(folder).as_posix()

    def unreadable(error: OSError) -> None:
        if Path(error.filename) != folder:
            problems[relative(error.filename)] = f"This folder cannot be read ({error.strerror})."

    for parent, subfolders, files in os.walk(folder, onerror=unreadable):
        for name in list(subfolders):
            folders.add(relative(parent, name).casefold())
            if name.startswith(".") or Path(parent, name).is_symlink():
                problems[relative(parent, name)] = "Hidden and linked folders are not entered."
                subfolders.remove(name)
        names += [relative(parent, name) for name in files if _may_be_a_picture(name)]

    # Folded, because on Windows and macOS A.png and a.png are one file.
    stems = Counter(_stem(name).casefold() for name in names)
    taken, entries = set(folders), [Entry(name, problem=why) for name, why in problems.items()]
    for name in sorted(names, key=_natural):
        stem = _stem(name).casefold()
        has_stem = (
            stems[stem] == 1 or name.lower().endswith(".png")
        ) and f"{stem}.png" not in taken
        taken.add(f"{stem if has_stem else name.casefold()}.png")
        entries.append(Entry(name, has_stem))
    return sorted(entries, key=lambda entry: _natural(entry.source))


def _may_be_a_picture(name: str) -> bool:
    from_macos = name.startswith("._") or name == ".DS_Store"
    return not from_macos and Path(name).suffix.lower() not in NOT_PICTURES


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
