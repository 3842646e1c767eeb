"""Reading pictures as people save them, and writing files whole and inside a given folder."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from ..errors import MixSAError, require_within_limits
from .tensors import opaque_rgb

# Pillow would also hand PostScript to Ghostscript, which a stranger's file must not reach.
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM")


def read_picture(file: Path) -> Tensor:
    """One upright RGB image on white, as [1, height, width, 3]."""
    try:
        Image.init()
        formats = [name for name in FORMATS if name in Image.OPEN]
        # Given a path, Pillow maps a raw TIFF into memory and scrambles one that is turned.
        with file.open("rb") as stream, Image.open(stream, formats=formats) as stored:
            require_within_limits(1, stored.height, stored.width)
            return from_pillow(ImageOps.exif_transpose(stored))
    except MixSAError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "unknown format" if isinstance(error, UnidentifiedImageError) else error
        raise MixSAError(
            f"{file.name} cannot be read as a picture ({cause}). Save it again as PNG or JPEG."
        ) from error


def from_pillow(picture: Image.Image) -> Tensor:
    return opaque_rgb(_pixels(picture)[None])


def to_pillow(picture: Tensor) -> Image.Image:
    """A grey, or one image without its batch dimension, in 8 bits."""
    return Image.fromarray(picture.mul(255).round_().clamp_(0, 255).byte().numpy())


def inside(root: Path, name: str) -> Path:
    """`root / name` with links resolved, unless that leads out of `root`."""
    root = root.resolve()
    if "\0" not in name and not PureWindowsPath(name).anchor:
        path = (root / name).resolve()
        if path.is_relative_to(root):
            return path
    raise MixSAError(
        f"'{name}' leads outside the folder '{root.name}'. "
        "Give a name inside it, with no '..', no absolute path and no link to elsewhere."
    )


@contextmanager
def written_whole(file: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `file` only once the writing has ended well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _pixels(picture: Image.Image) -> Tensor:
    # Pillow's conversion clips deep greys to 8 bits instead of scaling them.
    if picture.mode.startswith(("I", "F")):
        values = torch.from_numpy(np.asarray(picture).astype(np.float32))
        white = 1 if picture.mode == "F" else 65535
        if values.max() > 2 * white:
            raise ValueError("its 32-bit values have no known white")
        values[values == picture.info.get("transparency", -1)] = white
        return (values / white).clamp_(0, 1)[..., None]
    converted = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return torch.from_numpy(np.array(converted)).float().div_(255)
