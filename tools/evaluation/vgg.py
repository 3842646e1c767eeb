"""Two measures on VGG16, a network that no part of the product knows."""

from __future__ import annotations

import safetensors.torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from torch import Tensor
from torchmetrics.functional.image.lpips import _LPIPS

INKED_BELOW = 0.8
GRAM_LAYERS = 3


class VGG:
    def __init__(self) -> None:
        # The class holds LPIPS's linear weights. timm's copy of torchvision's VGG16 fills the rest.
        self._lpips = _LPIPS(net="vgg", pnet_rand=True)
        state = safetensors.torch.load_file(
            hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors")
        )
        network = self._lpips.net
        network.load_state_dict(
            {key: state["features." + key.split(".", 1)[1]] for key in network.state_dict()}
        )

    def lpips(self, one: Tensor, other: Tensor) -> Tensor:
        """Between greys, or [1, 3, height, width] pictures."""
        return self._lpips(*(each.expand(1, 3, -1, -1) for each in (one, other)), normalize=True)

    def grams(self, grey: Tensor) -> list[Tensor]:
        """Of relu1_2, relu2_2 and relu3_3, over the part within two pixels of ink."""
        inked = F.max_pool2d((grey < INKED_BELOW).float()[None], 5, 1, 2)
        features = self._lpips.scaling_layer(2 * grey.expand(1, 3, -1, -1) - 1)
        grams = []
        for stage in list(self._lpips.net.children())[:GRAM_LAYERS]:
            features = stage(features)
            chosen = features[0][:, F.adaptive_avg_pool2d(inked, features.shape[2:])[0] > 0.5]
            grams.append(chosen @ chosen.T / max(1, chosen.shape[1]))
        return grams


def whose_pen(grams: list[Tensor], drawings: list[list[Tensor]]) -> int:
    """The index of the nearest drawing. Each layer counts alike."""
    gaps = [
        sum(
            float((a - b).norm() / (a.norm() + b.norm())) for a, b in zip(grams, other, strict=True)
        )
        for other in drawings
    ]
    return gaps.index(min(gaps))
