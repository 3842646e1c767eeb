"""SAM 2's image encoder: Hiera-T (Ryali et al., 2023), with a pyramid of features on top."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH = 256
CELL = 32
"""A picture's sides must be multiples of this."""
HEAD_WIDTH = 96
# Each stage's width, and the side of each of its blocks' windows. 0 is the whole picture.
STAGES = {96: (8,), 192: (8, 4), 384: (4, 14, 0, 14, 0, 14, 0), 768: (14, 7)}


def linears(**shapes: tuple[int, int]) -> nn.ModuleDict:
    return nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})


class Block(nn.Module):
    """On [batch, rows, columns, channels]. One that widens them halves the rows and columns."""

    def __init__(self, given: int, width: int, window: int) -> None:
        super().__init__()
        self.window, self.heads = window, width // HEAD_WIDTH
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(given, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attn = linears(qkv=(given, 3 * width), proj=(width, width))
        self.mlp = linears(proj_in=(width, 4 * width), proj_out=(4 * width, width))
        self.proj = nn.Linear(given, width) if width > given else None

    def forward(self, x: Tensor) -> Tensor:
        normed = self.layer_norm1(x)
        if self.proj:
            x = _halved(self.proj(normed))
        x = x + self.attn["proj"](self._attend(normed)[:, : x.shape[1], : x.shape[2]])
        return x + self.mlp["proj_out"](F.gelu(self.mlp["proj_in"](self.layer_norm2(x))))

    def _attend(self, x: Tensor) -> Tensor:
        high, wide = (self.window or length for length in x.shape[1:3])
        x = F.pad(x, (0, 0, 0, -x.shape[2] % wide, 0, -x.shape[1] % high))
        windows = x.unflatten(2, (-1, wide)).unflatten(1, (-1, high)).transpose(2, 3)
        queries, keys, values = self.attn["qkv"](windows.flatten(0, 2)).chunk(3, -1)
        if self.proj:
            queries = _halved(queries)
        heads = (
            each.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for each in (queries, keys, values)
        )
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2)
        attended = attended.reshape(*windows.shape[:3], *queries.shape[1:])
        return attended.transpose(2, 3).flatten(3, 4).flatten(1, 2)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        given, self.blocks = HEAD_WIDTH, nn.ModuleList()
        self.patch_embed = nn.ModuleDict({"projection": nn.Conv2d(3, given, 7, 4, 3)})
        self.pos_embed = nn.Parameter(torch.zeros(1, given, 7, 7))
        self.pos_embed_window = nn.Parameter(torch.zeros(1, given, 8, 8))
        for width, windows in STAGES.items():
            for window in windows:
                self.blocks.append(Block(given, width, window))
                given = width

    def forward(self, x: Tensor) -> list[Tensor]:
        """What each stage ends with, the coarsest first."""
        x = self.patch_embed["projection"](x)
        x = x + F.interpolate(self.pos_embed, x.shape[2:], mode="bicubic")
        x = (x + self.pos_embed_window.tile(x.shape[2] // 8, x.shape[3] // 8)).movedim(1, -1)
        last_of_width = {}
        for block in self.blocks:
            x = block(x)
            last_of_width[x.shape[-1]] = x.movedim(-1, 1)
        return list(last_of_width.values())[::-1]


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        convs = nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in reversed(STAGES))
        self.backbone, self.neck = Backbone(), nn.ModuleDict({"convs": convs})

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """At a sixteenth, an eighth and a quarter of the picture's size."""
        stages = zip(self.neck["convs"].children(), self.backbone(x), strict=True)
        top, coarse, middle, fine = (conv(stage) for conv, stage in stages)
        return coarse + F.interpolate(top, scale_factor=2), middle, fine


def _halved(x: Tensor) -> Tensor:
    return F.max_pool2d(x.movedim(-1, 1), 2).movedim(1, -1)
