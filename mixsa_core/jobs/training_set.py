"""A folder job's output as pairs, in the layout that `datasets` loads as an image folder."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ..errors import PhotoError
from ..pictures.files import inside, write_whole
from ..pictures.tensors import resize, size_of, working_size
from .listing import Entry
from .settings import Settings
from .stamps import Stamp, is_cut_short, short_digest, stamp_of

FRAMINGS = ("square", "whole")
PHOTOS, SKETCHES, METADATA = "photos", "sketches", "metadata.jsonl"
LONGEST_CAPTION = 2**16


@dataclass(frozen=True)
class TrainingSet:
    folder: Path
    framing: str
    settings: Settings

    @property
    def largest_side(self) -> int:
        return max(self.settings.size, self.settings.page_size)

    def framed(self, photo: Tensor) -> Tensor:
        """The photo as it is both drawn and saved."""
        if self.framing == "square":
            side = min(size_of(photo))
            top, left = ((length - side) // 2 for length in size_of(photo))
            photo = photo[:, top : top + side, left : left + side]
        return resize(photo, working_size(size_of(photo), self.settings.page_side(size_of(photo))))

    @staticmethod
    def alias(entry: Entry) -> str:
        # Not its own name: `datasets` would make a split of any with "test" or "train" in it.
        return f"{SKETCHES}/{_key(entry.source)}-{entry.reference + 1}.png"

    def has_photo(self, sketch: Path, stamp: Stamp) -> bool:
        photo = self._beside(sketch, ".png")
        found = stamp_of(photo)
        if found is None:  # One that was retouched is left alone.
            return photo.exists() and not is_cut_short(photo)
        return found.content == stamp.content and not is_cut_short(photo)

    def write_photo(self, sketch: Path, content: bytes) -> None:
        photo = self._beside(sketch, ".png")
        if photo.exists() and not stamp_of(photo) and not is_cut_short(photo):
            raise PhotoError(f"{PHOTOS}/{photo.name} has been changed by hand. Move it away.")
        write_whole(photo, content)

    def copy_caption(self, sketch: Path, photos: Path, source: str) -> None:
        """Unless the copy is the newer one, so that either may be edited."""
        names = (os.path.splitext(source)[0], source)  # noqa: PTH122
        found = (inside(photos, name + suffix) for name in names for suffix in (".txt", ".TXT"))
        if not (caption := next(filter(Path.is_file, found), None)):
            return
        copy = self._beside(sketch, ".txt")
        if not copy.exists() or copy.stat().st_mtime < caption.stat().st_mtime:
            write_whole(copy, _read_caption(caption).encode())

    def write_metadata(self, sources: Iterable[str]) -> dict[str, str]:
        """A line for each whole pair, whichever worker made it. Gives the others' faults."""
        names, lines, left_out = {_key(source): source for source in sources}, [], {}
        for sketch in sorted(inside(self.folder, SKETCHES).glob("*-*.png")):
            key, _, rest = sketch.stem.partition("-")
            stamp, caption = stamp_of(sketch), self._beside(sketch, ".txt")
            try:
                photo = self._beside(sketch, ".png")
                if not photo.is_file() or _differ(stamp, stamp_of(photo)):
                    raise PhotoError("Its photo is missing, or is another than was drawn.")
                row = {
                    "file_name": f"{PHOTOS}/{sketch.name}",
                    "conditioning_image_file_name": f"{SKETCHES}/{sketch.name}",
                    "text": _read_caption(caption) if caption.is_file() else "",
                    "source": os.fsencode(names.get(key, "")).decode(errors="replace"),
                    "reference": int("0" + "".join(filter(str.isdecimal, rest))),
                }
                lines.append(json.dumps(row) + "\n")
            except PhotoError as error:
                left_out[f"{SKETCHES}/{sketch.name}"] = f"It is not in {METADATA}. {error}"
        write_whole(inside(self.folder, METADATA), "".join(lines).encode())
        return left_out

    def _beside(self, sketch: Path, suffix: str) -> Path:
        return inside(self.folder, f"{PHOTOS}/{sketch.stem}{suffix}")


def _key(source: str) -> str:
    return short_digest(os.fsencode(source))


def _differ(one: Stamp | None, other: Stamp | None) -> bool:
    return one is not None and other is not None and one.content != other.content


def _read_caption(file: Path) -> str:
    if file.stat().st_size > LONGEST_CAPTION:
        raise PhotoError(f"The caption {file.name} is over {LONGEST_CAPTION // 1024} kB.")
    content = file.read_bytes()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig").strip()
    except UnicodeDecodeError:
        raise PhotoError(f"The caption {file.name} is not UTF-8. Save it again as that.") from None
