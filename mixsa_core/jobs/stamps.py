"""What each sketch says of itself, in its PNG's text chunks."""

from __future__ import annotations

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

LOOK_AND_CONTENT, SOURCE = "mixsa", "mixsa_source"
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Bytes: the signature, the header, the two text chunks and the start of the pixels.
STAMP_ENDS_BY = 160


@dataclass(frozen=True)
class Stamp:
    """Each part is a digest."""

    look: str
    """Of the settings."""
    content: str
    """Of the photo's bytes."""
    source: tuple[str, ...]
    """Of the photo's folder, and of its name in there. Release 0.1.0 wrote neither."""

    def is_of(self, photo: Stamp) -> bool:
        """Whether it is that photo's: edited or not, or unchanged in a folder since renamed."""
        same_name = self.source[1:] in ((), photo.source[1:])
        return self.source == photo.source or (same_name and self.content == photo.content)

    def on(self, picture: Image.Image) -> bytes:
        notes, encoded = PngInfo(), io.BytesIO()
        notes.add_text(LOOK_AND_CONTENT, f"{self.look} {self.content}")
        notes.add_text(SOURCE, " ".join(self.source))
        # A photo's noise gains little from harder work.
        level = 4 if picture.mode == "L" else 1
        picture.save(encoded, "PNG", pnginfo=notes, compress_level=level)
        return encoded.getvalue()


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(file: Path) -> str:
    hashed = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            hashed.update(block)
    return hashed.hexdigest()[:16]


def stamp_of(file: Path) -> Stamp | None:
    try:
        with Image.open(file, formats=["PNG"]) as picture:
            look, content = picture.info[LOOK_AND_CONTENT].split()
            return Stamp(look, content, tuple(picture.info.get(SOURCE, "").split()))
    except (OSError, KeyError, ValueError, Image.DecompressionBombError):
        return None


def is_stub(file: Path) -> bool:
    """Whether it may be a sketch that was cut before its stamp ended. It holds no picture."""
    return file.stat().st_size <= STAMP_ENDS_BY and is_cut_short(file)


def is_cut_short(file: Path) -> bool:
    """Whether it begins as a PNG, and is not a whole one."""
    with file.open("rb") as stream:
        if not PNG_SIGNATURE.startswith(stream.read(len(PNG_SIGNATURE))):
            return False
        try:
            Image.open(stream, formats=["PNG"]).verify()
        except (OSError, SyntaxError):
            return True
        except Image.DecompressionBombError:
            pass
    return False
