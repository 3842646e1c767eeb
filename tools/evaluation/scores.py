"""The paper's metrics, and ours."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor, nn
from torchmetrics.functional.image import (
    peak_signal_noise_ratio,
    structural_similarity_index_measure,
)
from torchmetrics.image import (
    FrechetInceptionDistance,
    KernelInceptionDistance,
)

from comfyui_mixsa.mixsa_core.errors import MixSAError

from .vgg import VGG, pen_gap
from .widths import inked

NEAR_PIXELS = 3
KID_SUBSET = 100

Distance = Callable[[Tensor, Tensor], Tensor]


def outline_agreement(sketch: Tensor, outline: Tensor) -> float:
    """The F-score of two drawings' centre lines, whatever their width and tone."""
    ours, theirs = (skeletonize(inked(1 - grey.numpy())) for grey in (sketch, outline))
    if not (ours.any() and theirs.any()):
        return 0.0
    precision, recall = (
        float((ndimage.distance_transform_edt(~other)[one] <= NEAR_PIXELS).mean())
        for one, other in ((ours, theirs), (theirs, ours))
    )
    return 2 * precision * recall / max(precision + recall, 1e-9)


def leak(sketch: Tensor, reference: Tensor, start: Tensor) -> float:
    """The partial correlation of sketch and reference, given the picture it started from."""
    blurs = [ndimage.gaussian_filter(start.numpy(), sigma).ravel() for sigma in (0, 1, 2, 4)]
    known = np.stack([np.ones(start.numel()), *blurs], 1)
    both = np.stack([sketch.numpy().ravel(), reference.numpy().ravel()], 1)
    ours, theirs = (both - known @ np.linalg.lstsq(known, both, rcond=None)[0]).T
    return float(np.corrcoef(ours, theirs)[0, 1]) if ours.std() > 1e-4 else 0.0


@dataclass(frozen=True)
class Networks:
    """Each is None where it cannot be downloaded."""

    lpips: Distance | None
    inception: nn.Module | None
    dino: Distance | None
    strokes: Callable[[Tensor, Tensor], float] | None = None

    @classmethod
    def downloaded(cls) -> Networks:
        vgg = _if_available(VGG)
        strokes = vgg and (lambda one, other: pen_gap(vgg.grams(one), vgg.grams(other)))
        return cls(vgg and vgg.lpips, _if_available(_inception), _if_available(_dino), strokes)


class Scores:
    """The running scores of one row of the table."""

    def __init__(self, networks: Networks, pairs: int) -> None:
        self._networks = networks
        self._values: dict[str, list[float]] = {}
        self._sets: dict[str, Any] = {}
        if networks.inception is not None:
            self._sets = {
                "FID": FrechetInceptionDistance(networks.inception),
                "KID": KernelInceptionDistance(
                    networks.inception, subset_size=min(pairs, KID_SUBSET)
                ),
            }

    def note(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self._values.setdefault(name, []).append(float(value))

    def add(self, sketch: Tensor, artists: Tensor) -> None:
        made, true = (grey.expand(1, 3, -1, -1) for grey in (sketch, artists))
        distances = {"LPIPS": self._networks.lpips, "DINOv2": self._networks.dino}
        values: dict[str, Any] = {
            "PSNR": peak_signal_noise_ratio(made, true, data_range=1.0),
            "SSIM": structural_similarity_index_measure(made, true, data_range=1.0),
            **{name: distance(made, true) for name, distance in distances.items() if distance},
        }
        self.note(values)
        for metric in self._sets.values():
            for picture, real in ((made, False), (true, True)):
                metric.update(picture.mul(255).round().byte(), real=real)

    def means(self) -> dict[str, float]:
        whole = {
            name: metric.compute() for name, metric in self._sets.items() if "PSNR" in self._values
        }
        sets = {name: float(v[0] if isinstance(v, tuple) else v) for name, v in whole.items()}
        return {name: math.fsum(each) / len(each) for name, each in self._values.items()} | sets


def _if_available(load: Callable[[], Any]) -> Any:
    try:
        return load()
    except (OSError, MixSAError) as error:
        name, cause = load.__name__.strip("_"), type(error).__name__
        print(f"Could not download {name} ({cause}), so its scores are left out.")
        return None


def _inception() -> nn.Module:
    return FrechetInceptionDistance().inception


def _dino() -> Distance:
    from transformers import AutoModel

    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    def distance(one: Tensor, other: Tensor) -> Tensor:
        pictures = F.interpolate(
            torch.cat([one, other]), (224, 224), mode="bicubic", antialias=True
        )
        first, second = network((pictures - 0.45) / 0.225).last_hidden_state
        return 1 - F.cosine_similarity(first, second).mean()

    return distance
