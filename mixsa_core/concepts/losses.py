"""The three losses. The supplement names them; their forms and weights are our reading."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor

from ..pictures.tensors import area_mean

MAP_SIZE = (16, 16)


def reconstruction(target: Tensor, predicted: Tensor, masks: Tensor) -> Tensor:
    return (
        (area_mean(masks, (target.shape[2], target.shape[3])) * (target - predicted))
        .square()
        .mean()
    )


def shape(attention_maps: list[Tensor], masks: Tensor) -> Tensor:
    """The token should attend to the subject and to nothing else, as in Break-A-Scene."""
    resized = [area_mean(layer.float(), MAP_SIZE) for layer in attention_maps]
    mean = sum(resized[1:], resized[0]) / len(resized)
    scaled = mean / (mean.amax((2, 3), keepdim=True) + 1e-8)
    return F.mse_loss(scaled, area_mean(masks, MAP_SIZE))


def regularisation(token: Tensor) -> Tensor:
    return token.norm()
