"""The one reader of picture files: Pillow's decoders, and its colour management."""

from __future__ import annotations

import functools
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import numpy as np
import torch
from PIL import ExifTags, Image, ImageChops, ImageCms, UnidentifiedImageError
from torch import Tensor

from ..errors import MAX_PIXELS, MixSAError, PhotoError, require_within_limits
from .tensors import opaque_rgb

# Pillow would also hand PostScript to Ghostscript, which a stranger's file must not reach.
FORMATS = {"PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM", "PSD"}
FORMATS |= {"TGA", "QOI", "PCX", "ICO"}
# In the others, further frames are layers, sizes, depth maps or gain maps.
PAGED_FORMATS = {"TIFF", "GIF", "WEBP", "PNG"}
PROFILE_MODES = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}
# By EXIF orientation. Pillow's own helper rewrites the EXIF data, and fails on a flawed one.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_picture(file: Path) -> Tensor:
    """One upright sRGB image on white, as [1, height, width, 3]."""
    return opaque_rgb(read_layer(file))


def read_layer(file: Path) -> Tensor:
    """The same before it is laid on white: RGBA, if the file has transparency."""
    return _as_tensor(decode(file))


def picture_of(levels: np.ndarray) -> Tensor:
    """From what `decode` gave."""
    return opaque_rgb(_as_tensor(levels))


def decode(file: Path, enough: int | None = None) -> np.ndarray:
    """The half of reading that suits a second thread, in which torch would slow the first.

    A JPEG may come out smaller, and sooner, if `enough` pixels on its shorter side will do.
    """
    with _opened(file) as stored:
        require_within_limits(1, stored.height, stored.width)
        tags = dict(getattr(stored, "tag_v2", {}))
        if tags.get(ExifTags.Base.NewSubfileType, 0) & 1:
            raise ValueError("it is a camera's raw file, of which only a thumbnail can be read")
        if enough:
            stored.draft(None, (enough, enough))
        stored.load()
        turn = UPRIGHT.get(stored.getexif().get(ExifTags.Base.Orientation, 1))
        return _levels(stored if turn is None else stored.transpose(turn), tags)


def count_pages(file: Path) -> int:
    with _opened(file) as stored:
        return getattr(stored, "n_frames", 1) if stored.format in PAGED_FORMATS else 1


def from_pillow(picture: Image.Image) -> Tensor:
    return picture_of(_levels(picture, {}))


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    from pi_heif import register_heif_opener

    register_heif_opener()
    Image.init()
    try:
        # Given a path, Pillow maps a raw TIFF into memory and scrambles one that is turned.
        with (
            file.open("rb") as stream,
            Image.open(stream, formats=[name for name in Image.ID if name in FORMATS]) as stored,
        ):
            yield stored
    except MixSAError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(
            f"{file.name} is past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down first."
        ) from error
    except Exception as error:  # A decoder can raise nearly anything on a damaged file.
        cause = "unknown format" if isinstance(error, UnidentifiedImageError) else error
        cause = getattr(error, "strerror", None) or str(cause) or "there is not enough memory"
        raise PhotoError(
            f"{file.name} cannot be read as a picture ({cause}). Save it again as PNG or JPEG."
        ) from error


def _as_tensor(levels: np.ndarray) -> Tensor:
    values = torch.from_numpy(levels)[None]
    return values if values.is_floating_point() else values.float().div_(255)


def _levels(picture: Image.Image, tags: dict[int, object]) -> np.ndarray:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):
        greys = _deep_greys(picture, tags)
        if not profile:
            return greys[..., None].numpy()
        picture = Image.fromarray(greys.mul(255).round().byte().numpy())
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    colours = _in_srgb(picture, profile) if profile else picture.convert("RGB")
    if alpha is not None:
        colours.putalpha(alpha)
    return np.array(colours)


def _deep_greys(picture: Image.Image, tags: dict[int, object]) -> Tensor:
    """Pillow hands these over as they are stored, and its conversion would clip them to 8 bits."""
    values = torch.from_numpy(np.asarray(picture).astype(np.float32))
    twelve_bits = tags.get(ExifTags.Base.BitsPerSample) == (12,)
    white = 1 if picture.mode == "F" else 4095 if twelve_bits else 65535
    if not values.isfinite().all():
        raise ValueError("some of its values are not numbers")
    if values.max() > 2 * white:
        raise ValueError("its 32-bit values have no known white")
    values[values == picture.info.get("transparency", -1)] = white
    values = (values / white).clamp_(0, 1)
    return 1 - values if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else values


def _in_srgb(picture: Image.Image, profile: bytes) -> Image.Image:
    source, plain = ImageCms.ImageCmsProfile(io.BytesIO(profile)), picture.convert("RGB")
    mode = PROFILE_MODES.get(source.profile.xcolor_space)
    # Converting a file can leave a profile of its old colour space behind, which viewers ignore.
    if mode != "RGB" and mode != picture.mode.removesuffix("A"):
        return plain
    convert = functools.partial(
        ImageCms.profileToProfile,
        inputProfile=source,
        outputProfile=ImageCms.createProfile("sRGB"),
        outputMode="RGB",
    )
    if mode == "L":
        # The library's quick way is coarse in the darks, and there are only 256 greys to convert.
        greys = convert(Image.linear_gradient("L"), flags=ImageCms.Flags.NOOPTIMIZE)
        managed = plain.point(np.asarray(greys)[:, 0].T.flatten().tolist())
    else:
        managed = cast(Image.Image, convert(picture.convert(mode)))
    # One of sRGB's many profiles must give the very pixels that none would.
    differs = any(ImageChops.difference(managed, plain).convert("L").histogram()[2:])
    return managed if differs else plain
