"""Small photos of made-up subjects with their dual sketches, for the miniature's concepts."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from .drawings import Curve, noise, random_shape

PHOTO_SIDE = 64
SKETCH_SIDE = 128


@dataclass(frozen=True)
class Look:
    body: float
    marks: float


@dataclass(frozen=True)
class Subject:
    """In the sketch's pixels."""

    border: Curve
    marks: list[Curve]


def random_subject(rng: Generator, centre: tuple[float, float], radius: float) -> Subject:
    border = random_shape(rng, np.array(centre), radius).border
    ends = (
        border[rng.integers(len(border)) + np.array([0, -30])] for _ in range(rng.integers(1, 3))
    )
    return Subject(border, [centre + 0.65 * (pair - centre) for pair in ends])


def layers_of(*subjects: Subject) -> Tensor:
    """Contour, detail and mask."""
    planes = np.zeros((3, SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for subject in subjects:
        cv2.polylines(planes[0], [_pixels(subject.border)], True, 1, 2)
        cv2.polylines(planes[1], [_pixels(mark) for mark in subject.marks], False, 1, 2)
        cv2.fillPoly(planes[2], [_pixels(subject.border)], 1)
    return torch.from_numpy(planes).bool()


def photograph(rng: Generator, *shown: tuple[Subject, Look]) -> Tensor:
    """One IMAGE without its batch dimension."""
    tones = np.full((SKETCH_SIDE, SKETCH_SIDE), rng.uniform(0.42, 0.58), np.float32)
    tones += 0.03 * noise(SKETCH_SIDE, 60, rng)
    for subject, look in shown:
        cv2.fillPoly(tones, [_pixels(subject.border)], look.body)
        cv2.polylines(tones, [_pixels(mark) for mark in subject.marks], False, look.marks, 6)
    small = cv2.resize(tones, (PHOTO_SIDE, PHOTO_SIDE), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(small).clamp(0, 1)[..., None].repeat(1, 1, 3)


def _pixels(curve: Curve) -> np.ndarray:
    return np.round(curve).astype(np.int32)
