"""A photo laid out for drawing, with everything that must stay aligned with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from torch import Tensor

from ..errors import MixSAError, require_not_black
from ..pictures.levelling import level_paper
from ..pictures.tensors import Size, Window, resize_masks, same_shape, size_of, to_grey

# Other packs round their outlines' sides to multiples of 64.
SHAPE_TOLERANCE = 1.15


@dataclass(frozen=True)
class Page:
    """The pictures are batches of one. Each covers the whole page, at a resolution of its own."""

    size: Size
    """The pixels to work in."""
    photo: Tensor | None
    outline: Tensor | None = None
    """Given lines, as a mask of their ink. They take the detector's place."""
    subject: Tensor | None = None
    """Nothing is drawn outside this mask."""
    region: Tensor | None = None
    """The mask of the part with its own ζ and β."""
    corner: Size = (0, 0)
    """Its place on the page that it was cut from."""

    def parts(self, windows: Iterable[Window]) -> Iterator[Page]:
        masks = [
            None if mask is None else resize_masks(mask, self.size)
            for mask in (self.subject, self.region)
        ]
        for window in windows:
            rows, columns = window
            photo, outline, subject, region = (
                None
                if whole is None
                else whole[(slice(None), *window_on(window, self.size, size_of(whole)))]
                for whole in (self.photo, self.outline, *masks)
            )
            size = (rows.stop - rows.start, columns.stop - columns.start)
            yield Page(size, photo, outline, subject, region, (rows.start, columns.start))


def window_on(window: Window, page: Size, other: Size) -> Window:
    """The same part of a picture of another size."""
    rows, columns = (
        slice(start := span.start * new // old, max(start + 1, span.stop * new // old))
        for span, old, new in zip(window, page, other, strict=True)
    )
    return rows, columns


def ink_of_outline(outline: Tensor, photo: Tensor | None) -> Tensor:
    """One opaque image of lines, in either polarity, as a mask of their ink."""
    require_not_black(outline, "outline")
    if photo is not None:
        require_same_shape(outline, photo, "outline")
    return 1 - level_paper(to_grey(outline)[0])[None]


def require_same_shape(drawn: Tensor, photo: Tensor, what: str) -> None:
    (height, width), (photo_height, photo_width) = size_of(drawn), size_of(photo)
    if not same_shape(size_of(drawn), size_of(photo), SHAPE_TOLERANCE):
        raise MixSAError(
            f"The {what} ({width}×{height}) and the photo ({photo_width}×{photo_height}) "
            f"differ in shape. Make the {what} from this photo, without cropping it."
        )
