"""Holistically-nested edge detection (Xie and Tu, 2015), as ControlNet lays it out."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        widths = [inputs] + [outputs] * (depth - 1)
        self.convs = nn.ModuleList(nn.Conv2d(width, outputs, 3, padding=1) for width in widths)
        self.projection = nn.Conv2d(outputs, 1, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for conv in self.convs:
            x = conv(x).relu_()
        return x, self.projection(x)


class HED(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.Parameter(torch.zeros(1, 3, 1, 1))
        self.block1 = Stage(3, 64, 2)
        self.block2 = Stage(64, 128, 2)
        self.block3 = Stage(128, 256, 3)
        self.block4 = Stage(256, 512, 3)
        self.block5 = Stage(512, 512, 3)

    def forward(self, rgb: Tensor) -> Tensor:
        x, total = self.block1(255 * rgb - self.norm)
        for stage in (self.block2, self.block3, self.block4, self.block5):
            x, side = stage(F.max_pool2d(x, 2))
            total = total + F.interpolate(side, rgb.shape[2:], mode="bilinear")
        return (total[:, 0] / 5).sigmoid()
