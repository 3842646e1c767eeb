"""Where a picture's eyes, noses and mouths are. Simplified into shapes, they would be a mask's."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...brush.pupils import find_pupils
from ...lines.flow import log_light
from ...pictures.filters import dilated, opencv
from ...pictures.tensors import resize, size_of, to_grey, working_size

Face = tuple[float, float, float]
"""The x and y of the middle of its features, and their reach, in the pixels looked at."""

SIDE = 512
SMALLEST_FACE = 44
TILTS = (0, -22, 22)
# The detector misses a face that the picture's edge cuts.
RIM = 48


def features_of(photo: Tensor) -> Tensor:
    """A mask at the image's size. A false find costs little: the sketch's own marks stay there."""
    small, (height, width) = resize(photo, working_size(size_of(photo), SIDE)), size_of(photo)
    grey = to_grey(small)[0]
    rows = torch.linspace(0, grey.shape[0], height)[:, None]
    columns = torch.linspace(0, grey.shape[1], width)
    zone = torch.zeros(height, width, dtype=torch.bool)
    for x, y, reach in list(_people(grey.numpy())) or _under_two_eyes(grey):
        zone |= torch.hypot(columns - x, rows - y) < reach
    return zone


def _people(grey: np.ndarray) -> Iterator[Face]:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    cv2, cascade = opencv(), Cascade(lbp_frontal_face_cascade_filename())
    padded = np.pad(grey, RIM, "edge")
    for tilt in TILTS:
        turn = cv2.getRotationMatrix2D((padded.shape[1] / 2, padded.shape[0] / 2), tilt, 1)
        turned = cv2.warpAffine(padded, turn, padded.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        sizes = ((SMALLEST_FACE,) * 2, (min(padded.shape),) * 2)
        for box in cascade.detect_multi_scale(turned, 1.12, 1, *sizes, 9 if tilt else 7):
            middle = (box["c"] + 0.5 * box["width"], box["r"] + 0.55 * box["height"], 1)
            x, y = cv2.invertAffineTransform(turn) @ middle - RIM
            yield x, y, 0.37 * box["width"]


def _under_two_eyes(grey: Tensor) -> list[Face]:
    """An animal's face, from the largest two pupils that are alike and about level."""
    marked = dilated((find_pupils(log_light(grey)) > 0.4).byte(), 7)
    _, _, statistics, middles = opencv().connectedComponentsWithStats(marked.numpy())
    pupils = list(zip(np.sqrt(statistics[1:, 4]).tolist(), middles[1:], strict=True))
    pairs = [
        (min(a, b), *((one + other) / 2), apart)
        for (a, one), (b, other) in itertools.combinations(pupils, 2)
        if 0.6 < a / b < 1.7
        and 2 * (a + b) / 2 < (apart := math.dist(one, other)) < 8 * (a + b) / 2
        and abs(one[1] - other[1]) < 0.4 * apart
    ]
    return [(x, y + 0.35 * apart, 0.9 * apart) for _, x, y, apart in sorted(pairs)[-1:]]
