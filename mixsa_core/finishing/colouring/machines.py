"""What a thing without a face is known by: its straight edges and its fittings."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...pictures.filters import depth, filled_within, lab_of, opencv, ramp
from ...pictures.tensors import size_of
from ..vector.paths import Path, enclosed, inked, values_at
from .evidence import edges_along
from .fittings import LARGE, fittings_in
from .scene import Scene

# A face with a smaller radius, against the width of what it is in, is at a window.
PASSENGER = 0.055
# Pixels: the shortest straight edge that counts, and one that is seldom straight by chance.
SHORT, LONG = 28, 55
# The long ones' length in widths of the thing, if it grew and if it was built.
GROWN, BUILT = 3.5, 8
# How far it is from the one to the other, if it may have wheels.
WHEELED = 0.3
# A contour that counts in full, however it curves.
SURE = 0.85
# In millimetres: the widest fitting with no other line in it, the room that lines leave round
# one, and the room that it needs from the subject's outline to be printed exactly.
PLAIN, BERTH, CLEARANCE = 32, 2, 2.2
# Pixels by which the line that others meet lies inside a rim, so that the print hides it.
HIDDEN = 2


@dataclass(frozen=True)
class Machinery:
    fittings: list[Path]
    """To be printed exactly, over the other lines."""
    _stand_ins: list[Path]
    bare: Tensor
    """Where no other line is wanted."""
    doubt: Tensor
    """From 0 to 1. On what was built, a wavy line is mostly a reflection or lettering."""
    _edges: Tensor

    @classmethod
    def of(cls, scene: Scene, thing: Tensor, room: Tensor, mm: float, crayon: float) -> Machinery:
        """`room` is how far each pixel is inside its body, and no fitting is under `crayon`."""
        size = size_of(scene.photo)
        if not thing.any():
            return cls([], [], thing, torch.zeros(size), torch.zeros(size))
        segments = _straight_edges(scene.photo, thing)
        lengths = np.hypot(*(segments[:, 0] - segments[:, 1]).T)
        built = ramp(float(lengths[lengths > LONG].sum()) / math.sqrt(thing.sum()), GROWN, BUILT)
        short, long = (
            (-((depth(~inked(list(segments[lengths > least]), 1, size)) / 3) ** 2)).exp()
            for least in (SHORT, LONG)
        )
        doubt = built * thing * ramp(short, 0.4, 0.1) * (scene.contours < SURE)
        ruled = built * thing * long.maximum(0.7 * short)

        exact, shared, plain = [], [], []
        for each in fittings_in(scene.photo, scene.parts, thing, crayon, built > WHEELED):
            is_plain = each.width < PLAIN * mm
            if is_plain and values_at(room.numpy(), each.outline()).min() > CLEARANCE * mm:
                exact.append(each)
            elif each.width > LARGE * crayon:
                shared.append(each.outline())  # Other lines may run along it, so it is traced.
            else:
                continue
            plain += [each.outline(BERTH * mm)] * is_plain
        rims = inked(shared, 1, size)
        by_rims = depth(~rims) < BERTH * mm
        bare = filled_within(enclosed(plain, size).float(), 4) > 0
        bare = (bare | by_rims) & (room > 3)
        return cls(
            [each.outline() for each in exact],
            [each.outline(-HIDDEN) for each in exact],
            bare,
            doubt,
            (ruled * ~bare).maximum(4 * edges_along(rims) * by_rims),
        )

    def sharpened(self, edges: Tensor) -> Tensor:
        return edges * (1 - 0.3 * self.doubt) * ~self.bare + 0.33 * self._edges

    def laid_on(self, walls: Tensor) -> Tensor:
        size = (walls.shape[0], walls.shape[1])
        return walls & ~enclosed(self._stand_ins, size) | inked(self._stand_ins, 3, size)


def lifeless(scene: Scene, bodies: Tensor) -> Tensor:
    """The bodies that have no face, or only a passenger's."""
    things = bodies > 0
    for face in scene.faces:
        for spot in filter(None, (*face.eyes, face.whole)):
            body = bodies == int(values_at(bodies.numpy(), spot.middle))
            if not face.is_person or spot.radius > PASSENGER * math.sqrt(body.sum()):
                things &= ~body
    return things


def _straight_edges(photo: Tensor, thing: Tensor) -> np.ndarray:
    """As [segments, 2, 2], by von Gioi's line segment detector."""
    cv2, light = opencv(), (lab_of(photo[0])[0] ** 0.8 * 255).byte().numpy()
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.6).detect(light)[0]
    segments = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
    return segments[values_at((depth(~thing) < 5).numpy(), segments.mean(1))]
