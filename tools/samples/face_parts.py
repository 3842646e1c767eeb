"""Fits the linear map from DINOv2's patches to a face's parts, fur and grass, on sample photos."""

from __future__ import annotations

import cv2
import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from comfyui_mixsa.mixsa_core.finishing.colouring.faces import PARTS, PROBE
from comfyui_mixsa.mixsa_core.lines.meaning import DESCRIBER, meanings_of
from comfyui_mixsa.mixsa_core.lines.networks.dino import PATCH
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS

from ..harness.environment import model_folders
from . import photo

# Model-labelled ellipses: x, y, the two radii, and degrees. The first is the whole face.
FACES = {
    "astronaut": [
        ("person", 224, 120, 42, 50, 3),
        ("eye", 203, 101, 9, 5, 0),
        ("eye", 247, 104, 9, 5, 0),
        ("nose", 224, 127, 12, 7, 0),
        ("mouth", 224, 146, 21, 8, 3),
        ("hair", 222, 45, 52, 24, 0),
        ("hair", 165, 85, 14, 30, 0),
        ("hair", 282, 85, 14, 30, 0),
    ],
    "camera": [
        ("person", 228, 162, 22, 33, 15),
        ("eye", 235, 148, 6, 3, 5),
        ("nose", 247, 166, 7, 5, 0),
        ("mouth", 238, 180, 8, 5, -10),
    ],
    "chelsea": [
        ("animal", 235, 165, 140, 125, 10),
        ("eye", 171, 116, 34, 28, 25),
        ("eye", 318, 136, 23, 26, 10),
        ("nose", 263, 244, 28, 18, 5),
        ("fur", 200, 150, 190, 150, 0),
    ],
}
LAWNS = {
    "camera": [
        ("grass", 440, 420, 70, 100, 0),
        ("grass", 200, 470, 50, 45, 0),
        ("grass", 450, 290, 60, 35, 0),
    ],
    "grass": [("grass", 256, 256, 400, 400, 0)],
}
LAYERS = (*PARTS, "fur", "hair", "grass")
FACELESS = ("coffee", "rocket", "coins", "grass", "gravel", "brick", "clock")
# Views of each photo, their side in patches, and the width of a face in them, in pixels.
VIEWS, FACELESS_VIEWS, SIDE, FACE_WIDTHS = 80, 10, 16, (40, 300)
RIDGE = 0.5


def _view(name: str, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Zoomed, turned and toned at random, with the map of each part."""
    image, side = photo(name)[0].numpy().copy(), SIDE * PATCH
    parts = np.zeros((len(LAYERS), *image.shape[:2]), np.float32)
    middle, zoom = rng.uniform(0.2, 0.8, 2) * image.shape[1::-1], rng.uniform(0.4, 1.5)
    for part, x, y, across, down, turn in FACES.get(name, []) + LAWNS.get(name, []):
        cv2.ellipse(parts[LAYERS.index(part)], (x, y), (across, down), turn, 0, 360, (1,), -1)
        if part in ("person", "animal") and rng.random() < 0.75:
            middle, zoom = np.array([x, y]), np.exp(rng.uniform(*np.log(FACE_WIDTHS))) / 2 / across
    place = cv2.getRotationMatrix2D(middle.tolist(), rng.normal(0, 18), zoom)
    place[:, 2] = place[:, 2] + side / 2 - middle + rng.normal(0, side / 10, 2)
    sharp = cv2.GaussianBlur(image, (0, 0), 0.4 / zoom)
    seen = torch.tensor(
        cv2.warpAffine(sharp, place, (side, side), borderValue=rng.random(3).tolist())
    )
    maps = torch.tensor(np.stack([cv2.warpAffine(each, place, (side, side)) for each in parts]))
    seen = seen.mean(2, keepdim=True).lerp(seen, rng.random()).clamp(0, 1) ** rng.lognormal(0, 0.5)
    return (seen.flip(1), maps.flip(2)) if rng.random() < 0.5 else (seen, maps)


def examples() -> tuple[Tensor, Tensor]:
    published, folders = NETWORKS[DESCRIBER], model_folders()
    describer = published.load(published.weights.find(folders) or published.download(folders[0]))
    rng = np.random.default_rng(0)
    views = [_view(name, rng) for name in [*FACES] * VIEWS + [*FACELESS] * FACELESS_VIEWS]
    x = torch.cat([meanings_of(seen[None], describer, SIDE).flatten(0, 1) for seen, _ in views])
    # A patch that is a third eye is an eye.
    y = torch.cat([F.avg_pool2d(maps, PATCH).flatten(1).T for _, maps in views]).mul(3).clamp(max=1)
    return x, y


def fit(x: Tensor, y: Tensor) -> dict[str, Tensor]:
    """A strong ridge keeps to what any face shares with these three."""
    spread = x.T.cov()
    spread += RIDGE * spread.diag().mean() * torch.eye(len(spread))
    weight = torch.linalg.solve(spread, (x - x.mean(0)).T @ y / len(x)).T.contiguous()
    return {"weight": weight, "bias": y.mean(0) - weight @ x.mean(0)}


if __name__ == "__main__":
    safetensors.torch.save_file(fit(*examples()), PROBE)
