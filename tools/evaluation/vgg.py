"""Two measures on VGG16, a network that no part of the product knows."""

from __future__ import annotations

import safetensors.torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from torch import Tensor
from torchmetrics.functional.image.lpips import _LPIPS

from comfyui_mixsa.mixsa_core.errors import MixSAError

REPOSITORY = "timm/vgg16.tv_in1k"
INKED_BELOW = 0.8
GRAM_LAYERS = 3


class VGG:
    def __init__(self) -> None:
        # The class holds LPIPS's linear weights. timm's copy of torchvision's VGG16 fills the rest.
        self._lpips = _LPIPS(net="vgg", pnet_rand=True)
        try:
            state = safetensors.torch.load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
        except OSError as error:
            raise MixSAError(
                f"Could not download VGG16 from the Hugging Face repository {REPOSITORY} "
                f"({type(error).__name__}). Run this once on a machine that reaches it."
            ) from error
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


def pen_gap(one: list[Tensor], other: list[Tensor]) -> float:
    """How unlike two pictures' Gram matrices are, from 0 to 1. Each layer counts alike."""
    gaps = ((a - b).norm() / (a.norm() + b.norm()) for a, b in zip(one, other, strict=True))
    return float(sum(gaps)) / len(one)


def whose_pen(grams: list[Tensor], drawings: list[list[Tensor]]) -> int:
    """The index of the nearest drawing."""
    return min(range(len(drawings)), key=lambda index: pen_gap(grams, drawings[index]))
