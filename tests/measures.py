"""Small measures and pictures that every room's tests use."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.pictures.tensors import resize
from tools import samples

needs_no_gpu = pytest.mark.skipif(torch.accelerator.is_available(), reason="a real GPU is in use")


def relative_error(ours, theirs):
    return float((ours - theirs).norm() / theirs.norm())


def psnr(ours, theirs):
    return float(-10 * (ours - theirs).square().mean().log10())


def correlation(one, other):
    return float(torch.corrcoef(torch.stack([one.flatten(), other.flatten()]))[0, 1])


def face(side=64):
    return resize(samples.photo("astronaut")[:, 60:200, 155:295], (side, side))


def ruled(width, tone, angle=0.3, side=200):
    y, x = torch.meshgrid(*[torch.arange(float(side))] * 2, indexing="ij")
    across = x * torch.tensor(angle).cos() + y * torch.tensor(angle).sin()
    return 1 - tone * (width / 2 + 0.5 - (across % 50 - 25).abs()).clamp(0, 1)
