"""The input scale of networks that were first trained on ImageNet."""

from __future__ import annotations

from torch import Tensor

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)


def standardised(rgb: Tensor) -> Tensor:
    mean, deviation = rgb.new_tensor([MEAN, DEVIATION]).view(2, 3, 1, 1)
    return (rgb - mean) / deviation
