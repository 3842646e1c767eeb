"""A folder of photos as a colouring book, a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from torch import Tensor

from ..errors import MixSAError
from ..finishing.colouring.scene import SIDE
from ..pictures.files import to_pillow
from ..pictures.reading import decode, from_pillow, picture_of
from ..pictures.sheet import labelled_grid
from .batches import Over, groups_of
from .listing import Entry, require_entries
from .reading_ahead import blaming_the_file, file_of, passing_over, read_ahead

SHOWN, COLUMNS, CELL = 4, 2, (420, 420)


@dataclass
class Book:
    photos: Path
    origin: str
    passed_over: dict[str, str] = field(default_factory=dict)
    _shown: list[Image.Image] = field(default_factory=list)

    def pages(self, draw: Callable[[Tensor], Tensor], over: Over = iter) -> Iterator[Image.Image]:
        entries = require_entries(self.photos, self.origin)
        with closing(read_ahead(self._read, entries)) as readings:
            for entry in over(entries):
                with passing_over(entry.source, self.passed_over):
                    page = to_pillow(draw(picture_of(next(readings).result())))
                    if len(self._shown) < SHOWN:
                        self._shown.append(_thumbnail(page))
                    yield page
        if len(self.passed_over) == len(entries):
            name, cause = next(iter(self.passed_over.items()))
            raise MixSAError(f"None of the {len(entries)} files gave a page. {name}: {cause}")

    def preview(self) -> Tensor:
        """The first pages, as one image."""
        rows = groups_of(self._shown, COLUMNS)
        return from_pillow(labelled_grid(rows, [""] * len(rows[0])))

    def _read(self, entry: Entry) -> np.ndarray:
        with blaming_the_file():  # With pixels to spare for a crop.
            return decode(file_of(self.photos, entry), enough=round(1.5 * SIDE))


def _thumbnail(page: Image.Image) -> Image.Image:
    drawn = ImageOps.expand(page.crop(ImageOps.invert(page).getbbox()), 40, 255)
    return ImageOps.pad(drawn, CELL, Image.Resampling.BOX, 255)
