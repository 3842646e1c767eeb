"""TEED, the tiny and efficient edge detector (Soria et al., 2023)."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MEAN_BGR = (104.007, 116.669, 122.679)
BAND_ROWS = 48
# How far two 3×3 convolutions see.
REACH = 2


def smish(x: Tensor) -> Tensor:
    """x·tanh(ln(1 + sigmoid x)), with tanh(ln u) written as 1 − 2 / (u² + 1)."""
    return torch.addcdiv(x, x, x.sigmoid().add_(1).square_().add_(1), value=-2)


class Smish(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return smish(x)


class ConvPair(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, padding: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=2 - padding)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(smish(self.conv1(x)))


class Upsampler(nn.Module):
    def __init__(self, *channels: int) -> None:
        super().__init__()
        doublings = len(channels)
        self.features = nn.Sequential()
        for inputs, outputs in zip(channels, (*channels[1:], 1), strict=True):
            self.features.append(nn.Conv2d(inputs, outputs, 1)).append(Smish())
            self.features.append(
                nn.ConvTranspose2d(outputs, outputs, 2**doublings, 2, doublings - 1)
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.features(x)


class Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.DWconv1 = nn.Conv2d(3, 24, 3, padding=1, groups=3)
        self.DWconv2 = nn.Conv2d(24, 24, 3, padding=1, groups=24)

    def forward(self, sides: Tensor) -> Tensor:
        """In bands that fit a CPU's cache: 24 channels at full size would take half of the time."""
        bands = []
        for top in range(0, sides.shape[2], BAND_ROWS):
            above = min(top, REACH)
            fused = self._fuse(sides[:, :, top - above : top + BAND_ROWS + REACH])
            bands.append(fused[:, above : above + BAND_ROWS])
        return torch.cat(bands, 1)

    def _fuse(self, sides: Tensor) -> Tensor:
        spread = self.DWconv1(smish(sides).contiguous(memory_format=torch.channels_last))
        return smish(self.DWconv2(smish(spread)).add_(spread).sum(1))


class TEED(nn.Module):
    """Sides must be multiples of 8."""

    def __init__(self) -> None:
        super().__init__()
        self.block_1 = ConvPair(3, 16, stride=2)
        self.block_2 = ConvPair(16, 32)
        self.side_1 = nn.ModuleDict({"conv": nn.Conv2d(16, 32, 1, stride=2)})
        self.pre_dense_3 = nn.ModuleDict({"conv": nn.Conv2d(32, 48, 1)})
        self.dblock_3 = nn.ModuleDict({"denselayer1": ConvPair(32, 48, padding=2)})
        self.up_block_1 = Upsampler(16)
        self.up_block_2 = Upsampler(32)
        self.up_block_3 = Upsampler(48, 16)
        self.block_cat = Fusion()

    def forward(self, rgb: Tensor) -> Tensor:
        fine = smish(self.block_1(255 * rgb.flip(1) - rgb.new_tensor(MEAN_BGR).view(3, 1, 1)))
        middle = self.block_2(fine)
        pooled = F.max_pool2d(middle, 3, stride=2, padding=1)
        dense = self.dblock_3["denselayer1"](smish(pooled + self.side_1["conv"](fine)))
        coarse = (dense + self.pre_dense_3["conv"](pooled)) / 2
        sides = [self.up_block_1(fine), self.up_block_2(middle), self.up_block_3(coarse)]
        return self.block_cat(torch.cat(sides, 1)).sigmoid()
