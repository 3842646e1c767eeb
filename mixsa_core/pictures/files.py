"""Writing files whole, and keeping paths inside a given folder."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from PIL import Image
from torch import Tensor

from ..errors import MixSAError

PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")


def to_pillow(picture: Tensor) -> Image.Image:
    """A grey, or one image without its batch dimension, in 8 bits."""
    return Image.fromarray(picture.mul(255).round_().clamp_(0, 255).byte().numpy())


def inside(root: Path, name: str) -> Path:
    """`root / name` with links resolved, unless that leads out of `root`."""
    real = root.resolve()
    # By its spelling first, since Windows would call on another machine to resolve a share.
    spelt = Path(os.path.normpath(real / name))
    foreign = PureWindowsPath(name).is_absolute() and not Path(name).is_absolute()
    if "\0" not in name and not foreign and any(map(spelt.is_relative_to, (root, real))):
        path = Path(os.path.realpath(spelt))
        if path.is_relative_to(real):
            return path
    raise MixSAError(
        f"'{name}' leads outside the folder '{real.name}'. "
        "Give a name inside it, with no '..' and no link to elsewhere."
    )


@contextmanager
def written_whole(file: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `file` only once the writing has ended well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch()
        usual = partial.stat().st_mode
        yield partial
        if partial.stat().st_mode != usual:  # safetensors leaves its files to their owner alone.
            partial.chmod(usual)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(file: Path, content: bytes) -> None:
    with written_whole(file) as partial:
        partial.write_bytes(content)
