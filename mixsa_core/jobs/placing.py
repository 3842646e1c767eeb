"""Which file a photo's sketch is, among those that earlier runs and other people left."""

from __future__ import annotations

import itertools
from pathlib import Path

from ..errors import PhotoError
from ..pictures.files import inside
from .listing import Entry
from .stamps import Stamp, is_cut_short, is_stub, stamp_of

# A photo's sketch is looked for past this many free names, since others' may have been deleted.
GAP = 8


def target_of(folder: Path, entry: Entry, stamp: Stamp) -> tuple[Path, bool]:
    """The sketch's file, and whether it is done. Its own old one comes first."""
    free: list[Path] = []
    foreign = None
    for rank in itertools.count():
        file, allowed = inside(folder, entry.name(rank)), entry.has_stem or rank % 2 == 1
        found = stamp_of(file)
        if found and found.is_of(stamp):
            if found.look != stamp.look:
                raise PhotoError(f"{entry.name(rank)} was made with other settings. Move it away.")
            return file, found.content == stamp.content and not is_cut_short(file)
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
    return free[0], False
