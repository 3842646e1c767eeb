"""Where each detector puts its lines."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.lines.detectors import DETECTORS, Detector
from comfyui_mixsa.mixsa_core.lines.outline import draw_outline
from comfyui_mixsa.mixsa_core.pictures.tensors import to_rgb
from comfyui_mixsa.tests.core.drawing import network, outline_of
from tools import samples


@pytest.fixture(params=DETECTORS)
def edges(request, weights):
    if request.param in ("teed", "hed"):
        weights(request.param)
    return lambda image, **inputs: outline_of(image, request.param, **inputs)


@pytest.mark.parametrize("resolution", [512, 136])
def test_lines_are_centred_on_a_squares_border(edges, resolution):
    image = torch.full((1, 161, 187, 3), 0.9)
    image[:, 41:122, 50:131] = 0.1
    ink = 1 - edges(image, resolution=resolution)[0, ..., 0]
    for profile, borders in ((ink[:, 70:110].mean(1), (41, 122)), (ink[60:100].mean(0), (50, 131))):
        for border in borders:
            near = profile[border - 12 : border + 12]
            assert near.max() > 0.9
            assert abs((near * torch.arange(-11.5, 12)).sum() / near.sum()) <= 1


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (1, 0), (0.5, 0), (0.04, 0.01)])
def test_a_flat_or_night_picture_gets_no_lines(edges, level, noise):
    grain = noise * torch.randn(1, 96, 120, 3, generator=torch.Generator().manual_seed(0))
    assert edges((level + grain).clamp(0, 1)).min() == 1


def test_a_higher_threshold_keeps_fewer_lines(weights):
    weights("teed")
    for detector in ("teed", "canny", "flow"):
        photo = samples.photo("coffee", (128, 192))
        ink = [1 - outline_of(photo, detector, t).mean() for t in (0.2, 0.55, 0.9)]
        assert 0.5 > ink[0] > ink[1] > ink[2] > 0


def test_a_subject_keeps_the_outline_that_straddles_its_mask():
    mask = torch.zeros(1, 96, 96)
    mask[:, 30:60, 30:60] = 1
    photo, canny = to_rgb(0.9 - 0.8 * mask), Detector("canny", 0.55, network)
    assert torch.equal(draw_outline(photo, canny, 96, mask), draw_outline(photo, canny, 96, None))
