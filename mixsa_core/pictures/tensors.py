"""Checking, flattening and resizing pictures and masks."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError, require_finite, require_within_limits

Size = tuple[int, int]
"""Height and width."""
Window = tuple[slice, slice]
"""Rows and columns."""

LUMA = (0.299, 0.587, 0.114)
LATENT_CELL = 8
MIN_WORKING_SIDE = 64
# The size of the empty mask that a loader gives for a file with no alpha.
NO_MASK = (64, 64)


def size_of(pictures: Tensor) -> Size:
    """The size of a batch of images or masks."""
    return pictures.shape[1], pictures.shape[2]


def opaque_rgb(images: Tensor, transparency: Tensor | None = None) -> Tensor:
    """Checks an IMAGE and lays it on white paper. `transparency` is Load Image's MASK."""
    if images.ndim != 4 or images.shape[-1] not in (1, 3, 4) or images.numel() == 0:
        raise MixSAError(
            f"Expected grey, RGB or RGBA pictures, not a tensor of shape {tuple(images.shape)}."
        )
    require_within_limits(*images.shape[:3])
    require_finite(images, "The picture")
    images = images.float().cpu()
    if images.shape[-1] == 4:
        images = _flattened(images[..., :3], images[..., 3])
    hidden = masks_for(images, transparency)
    if hidden is not None:
        images = _flattened(images, 1 - hidden)
    return images.expand(-1, -1, -1, 3)


def on_white(images: Tensor, opacity: Tensor) -> Tensor:
    return torch.lerp(torch.ones(()), images, opacity[..., None])


def _flattened(images: Tensor, opacity: Tensor) -> Tensor:
    """White strokes on a clear layer would vanish on white, so they are taken for ink."""
    flat = on_white(images, opacity)
    vanished = (flat.amin((1, 2, 3)) > 0.85) & (opacity.amax((1, 2)) > 0.5)
    for index in (vanished & (opacity.mean((1, 2)) < 0.5)).nonzero()[:, 0]:
        flat[index] = 1 - opacity[index, ..., None]
    return flat


def as_region(masks: Tensor | None) -> Tensor | None:
    if masks is not None and not masks.any():
        raise MixSAError(
            "The mask on `region` is empty. Paint first: right-click the picture's node and "
            "choose Open in MaskEditor. Or take the wire off `region`."
        )
    return as_masks(masks)


def same_shape(one: Size, other: Size, tolerance: float) -> bool:
    return 1 / tolerance < one[0] * other[1] / (one[1] * other[0]) < tolerance


def as_masks(masks: Tensor | None) -> Tensor | None:
    """A MASK as a batch, or None for what Load Image gives when a file has no alpha."""
    if masks is None or (masks.shape[-2:] == NO_MASK and not masks.any()):
        return None
    require_finite(masks, "The mask")
    return masks.reshape(-1, *masks.shape[-2:]).float().cpu().clamp(0, 1)


def masks_for(images: Tensor, masks: Tensor | None) -> Tensor | None:
    """One mask for each image, at its size."""
    masks = as_masks(masks)
    if masks is None:
        return None
    require_pairing(len(masks), len(images), "masks")
    return resize_masks(masks, size_of(images)).expand(len(images), -1, -1)


def require_pairing(count: int, pictures: int, what: str) -> None:
    if count not in (1, pictures):
        raise MixSAError(
            f"{count} {what} cannot be paired with {pictures} pictures. "
            "Give one for all of them, or one for each."
        )


def paired(batch: Tensor | None, index: int) -> Tensor | None:
    """What goes with the picture at `index`, as a batch of one."""
    return None if batch is None else batch[index % len(batch), None]


def to_grey(images: Tensor) -> Tensor:
    # Weighing the ink, not the light, keeps white exactly 1.
    red, green, blue = images.unbind(-1)
    return 1 - (1 - red).mul_(LUMA[0]).add_(1 - green, alpha=LUMA[1]).add_(1 - blue, alpha=LUMA[2])


def to_rgb(greys: Tensor) -> Tensor:
    return greys[..., None].repeat_interleave(3, dim=-1)


def resize(images: Tensor, size: Size) -> Tensor:
    """Stretches without cropping, so that going there and back shifts nothing."""
    if size_of(images) == size:
        return images
    shrinks = size[0] < images.shape[1] or size[1] < images.shape[2]
    resized = F.interpolate(images.movedim(-1, 1), size, mode="bicubic", antialias=shrinks)
    return resized.movedim(1, -1).clamp_(0, 1)


def resize_grey(grey: Tensor, size: Size) -> Tensor:
    return resize(grey[None, ..., None], size)[0, ..., 0]


def resize_masks(masks: Tensor, size: Size) -> Tensor:
    if size_of(masks) == size:
        return masks
    shrinks = size[0] < masks.shape[1] or size[1] < masks.shape[2]
    return F.interpolate(masks[:, None], size, mode="bilinear", antialias=shrinks)[:, 0]


def area_mean(maps: Tensor, size: Size) -> Tensor:
    """Adaptive average pooling as two products, since MPS pools only where the sizes divide."""
    down, across = (
        F.adaptive_avg_pool1d(torch.eye(old), new).to(maps)
        for old, new in zip(maps.shape[-2:], size, strict=True)
    )
    return down.T @ maps @ across


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def scale_to(size: Size, side: float) -> float:
    """The factor that gives this shape about side² pixels."""
    return side / math.sqrt(size[0] * size[1])


def working_size(size: Size, side: int) -> Size:
    """This shape with about side² pixels, in a size that the VAE takes without cropping."""
    scale = scale_to(size, side)
    longest = side * side / MIN_WORKING_SIDE
    return in_whole_cells([min(length * scale, longest) for length in size])


def in_whole_cells(size: Sequence[float]) -> Size:
    height, width = (max(MIN_WORKING_SIDE, LATENT_CELL * round(n / LATENT_CELL)) for n in size)
    return height, width


def digest(values: Tensor) -> str:
    """Names a tensor by its content."""
    hashed = hashlib.sha256(str(tuple(values.shape)).encode())
    hashed.update(values.detach().float().cpu().contiguous().numpy().data)
    return hashed.hexdigest()
