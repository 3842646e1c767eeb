"""U²-Net, the salient object detector (Qin et al., 2020), in its two published sizes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .imagenet import standardised

# For stages 1 to 6: levels in the stage's own U, and whether it dilates instead of pooling.
STAGE_SHAPES = ((7, False), (6, False), (5, False), (4, False), (4, True), (4, True))

WIDE = 64
# Most of u2netp's work. Its first layer, and stage2d.rebnconv1d, subtract near-equal sums.
U2NETP_IN_BF16 = r"stage1\.rebnconv\dd?|stage1d|stage[23]d?\.rebnconvin"

Widths = Sequence[tuple[int, int]]
"""The inner and the output channels of each stage, from stage 1 on."""


def _halve(x: Tensor) -> Tensor:
    if x.shape[2] % 2 or x.shape[3] % 2:
        return F.max_pool2d(x, 2, ceil_mode=True)
    # Torch's own also works out where each maximum lies.
    rows = x[:, :, ::2].maximum(x[:, :, 1::2])
    return rows[..., ::2].maximum(rows[..., 1::2])


def _stretch(x: Tensor, like: Tensor) -> Tensor:
    same = x.shape[2:] == like.shape[2:]
    return x if same else F.interpolate(x, like.shape[2:], mode="bilinear")


class ConvUnit(nn.Module):
    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__()
        self.conv_s1 = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
        self.bn_s1: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, below: Tensor | None = None) -> Tensor:
        """`below` is stretched, and joined ahead of x's channels."""
        conv, x = self.conv_s1, x.to(self.conv_s1.weight.dtype)
        if below is None:
            return self.bn_s1(conv(x)).relu_()
        below = _stretch(below.to(x), x)
        if x.shape[1] < WIDE:
            return self.bn_s1(conv(torch.cat([below, x], 1))).relu_()
        # A CPU takes longer to get the memory for a wide joined map than to add two results.
        half = partial(F.conv2d, padding=conv.padding, dilation=conv.dilation)
        lower, upper = conv.weight.chunk(2, 1)
        return self.bn_s1(half(below, lower, conv.bias).add_(half(x, upper))).relu_()


class Side(nn.Conv2d):
    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        """Each of the nine taps first, since a CPU takes as long for one channel as for 16."""
        taps = F.conv2d(x, self.weight.flatten(2).permute(2, 1, 0)[..., None].to(x))
        shifts = torch.eye(9).to(self.weight).view(1, 9, 3, 3)
        return F.conv2d(taps.to(shifts), shifts, self.bias, padding=1)


def fold_batch_norm(network: nn.Module) -> None:
    """Call on loaded weights, in eval mode. It saves a pass over every activation."""
    for unit in list(network.modules()):
        if isinstance(unit, ConvUnit) and isinstance(unit.bn_s1, nn.BatchNorm2d):
            unit.conv_s1 = nn.utils.fuse_conv_bn_eval(unit.conv_s1, unit.bn_s1)
            unit.bn_s1 = nn.Identity()


class ResidualU(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int, levels: int, dilated: bool) -> None:
        super().__init__()
        self.levels, self.dilated = levels, dilated
        self.rebnconvin = ConvUnit(inputs, outputs)
        for level in range(1, levels + 1):
            dilation = 2 ** (level - 1) if dilated else 1 + (level == levels)
            outer = outputs if level == 1 else inner
            self.add_module(f"rebnconv{level}", ConvUnit(outer, inner, dilation))
            if level < levels:
                self.add_module(f"rebnconv{level}d", ConvUnit(2 * inner, outer, dilation))

    def forward(self, x: Tensor, below: Tensor | None = None) -> Tensor:
        inner_weights = next(self.get_submodule("rebnconv1").parameters())
        x = entry = self.rebnconvin(x, below).to(inner_weights.dtype)
        skips = []
        for level in range(1, self.levels + 1):
            pools = not self.dilated and 1 < level < self.levels
            x = self.get_submodule(f"rebnconv{level}")(_halve(x) if pools else x)
            skips.append(x)
        skips.pop()
        for level in range(self.levels - 1, 0, -1):
            x = self.get_submodule(f"rebnconv{level}d")(skips.pop(), x)
        return x.add_(entry)


class U2Net(nn.Module):
    def __init__(self, encoder: Widths, decoder: Widths) -> None:
        super().__init__()
        inputs = 3
        for stage, (inner, outputs) in enumerate(encoder, 1):
            shape = STAGE_SHAPES[stage - 1]
            self.add_module(f"stage{stage}", ResidualU(inputs, inner, outputs, *shape))
            inputs = outputs
        for stage, (inner, outputs) in enumerate(decoder, 1):
            shape, joined = STAGE_SHAPES[stage - 1], 2 * encoder[stage - 1][1]
            self.add_module(f"stage{stage}d", ResidualU(joined, inner, outputs, *shape))
        for stage, (_, outputs) in enumerate([*decoder, encoder[-1]], 1):
            self.add_module(f"side{stage}", Side(outputs))
        self.outconv = nn.Conv2d(6, 1, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        x = standardised(rgb / rgb.amax((1, 2, 3), keepdim=True).clamp(min=1e-6))
        skips = []
        for stage in range(1, 7):
            x = self.get_submodule(f"stage{stage}")(x if stage == 1 else _halve(x))
            skips.append(x)
        sides = [self.get_submodule("side6")(x)]
        skips.pop()
        for stage in range(5, 0, -1):
            x = self.get_submodule(f"stage{stage}d")(skips.pop(), x)
            sides.insert(0, self.get_submodule(f"side{stage}")(x))
        return self.outconv(torch.cat([_stretch(side, rgb) for side in sides], 1))[:, 0].sigmoid()


def u2net() -> U2Net:
    return U2Net(
        encoder=[(32, 64), (32, 128), (64, 256), (128, 512), (256, 512), (256, 512)],
        decoder=[(16, 64), (32, 64), (64, 128), (128, 256), (256, 512)],
    )


def u2netp() -> U2Net:
    return U2Net(encoder=[(16, 64)] * 6, decoder=[(16, 64)] * 5)
