"""DINOv2-small (Oquab et al., 2023), which describes what each patch of a photo shows."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .hiera import linears
from .imagenet import standardised

PATCH = 14
WIDTH, HEADS, DEPTH = 384, 6, 12
TRAINED_GRID = 37


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.layer_scale1, self.layer_scale2 = (
            nn.ParameterDict({"lambda1": torch.ones(WIDTH)}) for _ in range(2)
        )
        square = (WIDTH, WIDTH)
        projections = linears(query=square, key=square, value=square)
        self.attention = nn.ModuleDict({"attention": projections, "output": linears(dense=square)})
        self.mlp = linears(fc1=(WIDTH, 4 * WIDTH), fc2=(4 * WIDTH, WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        normed, projections = self.norm1(x), self.attention["attention"].children()
        heads = (each(normed).unflatten(2, (HEADS, -1)).transpose(1, 2) for each in projections)
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        x = x + self.layer_scale1.lambda1 * self.attention.get_submodule("output.dense")(attended)
        hidden = F.gelu(self.mlp["fc1"](self.norm2(x)))
        return x.addcmul(self.layer_scale2.lambda1, self.mlp["fc2"](hidden))


class Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.mask_token = nn.Parameter(torch.zeros(1, WIDTH))  # Published, but only for training.
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + TRAINED_GRID**2, WIDTH))
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, WIDTH, PATCH, PATCH)})

    def forward(self, x: Tensor) -> Tensor:
        patches = self.patch_embeddings["projection"](x)
        first, places = self.position_embeddings.tensor_split([1], 1)
        places = places.mT.unflatten(2, (TRAINED_GRID, TRAINED_GRID))
        patches = patches + F.interpolate(places, patches.shape[2:], mode="bicubic")
        whole = (self.cls_token + first).expand(len(x), -1, -1)
        return torch.cat([whole, patches.flatten(2).mT], 1)


class DINOv2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embeddings, self.layernorm = Embeddings(), nn.LayerNorm(WIDTH, 1e-6)
        self.encoder = nn.ModuleDict({"layer": nn.Sequential(*(Block() for _ in range(DEPTH)))})

    def forward(self, rgb: Tensor) -> Tensor:
        """[batch, rows, columns, channels], for sides that are a multiple of the patch."""
        tokens: Tensor = self.layernorm(self.encoder["layer"](self.embeddings(standardised(rgb))))
        return tokens[:, 1:].reshape(len(rgb), rgb.shape[2] // PATCH, -1, WIDTH)
