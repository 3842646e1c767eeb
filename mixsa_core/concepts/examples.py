"""Training pairs, and the augmented examples made from them."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError
from ..pictures.tensors import resize
from .sketch import DualSketch

MAX_PAIRS = 6
LARGEST_SHIFT = 0.2
LARGEST_TURN = math.radians(45)
LEAST_KEPT = 0.9
TRIES = 20


@dataclass(frozen=True)
class Pair:
    photo: Tensor
    sketch: DualSketch

    def __post_init__(self) -> None:
        (height, width), (rows, columns) = self.photo.shape[:2], self.sketch.size
        if not math.isclose(height / width, rows / columns, rel_tol=0.03):
            raise MixSAError(
                f"The photo is {width}×{height} and its sketch {columns}×{rows}. "
                "Trace the sketch over the photo, so that both have the same shape."
            )


@dataclass(frozen=True)
class Pose:
    pair: int
    mirrored: bool = False
    turn: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)


def squared(pair: Pair, side: int) -> Tensor:
    """Red, green, blue, contour, detail and mask as [6, side, side]. Padding crops no subject."""
    scale = side / max(pair.photo.shape[:2])
    height, width = (max(1, round(length * scale)) for length in pair.photo.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    margins = (left, side - width - left, top, side - height - top)
    photo = F.pad(resize(pair.photo[None], (height, width))[0].movedim(-1, 0), margins, "replicate")
    return torch.cat([photo, F.pad(pair.sketch.fitted((height, width)), margins)])


def random_pose(squares: Sequence[Tensor], mirror: bool, rng: random.Random) -> Pose:
    """One coin for the mirror and one for moving. A move that loses the subject is drawn again."""
    index = rng.randrange(len(squares))
    mirrored = mirror and rng.random() < 0.5
    if rng.random() < 0.5:
        mask = squares[index][None, 5:]
        for _ in range(TRIES):
            x, y = (rng.uniform(-LARGEST_SHIFT, LARGEST_SHIFT) for _ in "xy")
            pose = Pose(index, mirrored, rng.uniform(-LARGEST_TURN, LARGEST_TURN), (x, y))
            if _warp(mask, pose, "zeros").sum() >= LEAST_KEPT * mask.sum():
                return pose
    return Pose(index, mirrored)


def posed(square: Tensor, pose: Pose) -> tuple[Tensor, Tensor]:
    """The photo as an IMAGE, and the three layers of its sketch as booleans."""
    photo = _warp(square[None, :3], pose, "border").movedim(1, -1)
    return photo, _warp(square[None, 3:], pose, "zeros")[0] > 0.4


def _warp(planes: Tensor, pose: Pose, padding: str) -> Tensor:
    cos, sin, flip = math.cos(pose.turn), math.sin(pose.turn), -1 if pose.mirrored else 1
    turn = torch.tensor([[flip * cos, flip * sin], [-sin, cos]])
    # The grid runs from −1 to 1, so a whole side is 2.
    matrix = torch.cat([turn, -2 * turn @ torch.tensor(pose.shift)[:, None]], 1)
    grid = F.affine_grid(matrix[None], list(planes.shape), align_corners=False)
    return F.grid_sample(planes, grid, padding_mode=padding, align_corners=False)
