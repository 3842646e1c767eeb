"""Edge Init and U2-Net Mask."""

import comfy.model_management
import pytest
import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.detectors import DETECTORS
from comfyui_mixsa.nodes.detection import EdgeInit, U2NetMask
from tools import samples


@pytest.fixture(params=DETECTORS)
def edges(request, weights):
    if request.param in ("teed", "hed"):
        weights(request.param)
    return lambda image, **inputs: EdgeInit.execute(image, request.param, 0.55, **inputs)[0]


@pytest.mark.parametrize("size", [(512, 683), (912, 1632), (900, 17), (1, 1), (667, 1001)])
def test_the_outline_has_the_inputs_size(edges, size):
    assert edges(samples.photo("coffee", size), resolution=128).shape == (1, *size, 3)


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
        ink = [1 - EdgeInit.execute(photo, detector, t)[0].mean() for t in (0.2, 0.55, 0.9)]
        assert 0.5 > ink[0] > ink[1] > ink[2] > 0


def test_masks_are_paired_or_broadcast_or_refused():
    photos = samples.photo("camera", (96, 96)).repeat(3, 1, 1, 1)
    masks = torch.zeros(3, 48, 48)
    masks[0, :, :24] = masks[1, :, 24:] = 1

    def run(mask):
        return EdgeInit.execute(photos, "canny", 0.55, mask)[0]

    paired, whole = run(masks), run(None)
    assert torch.equal(paired[0, :, :48], whole[0, :, :48])
    assert paired[0, :, 52:].min() == paired[1, :, :44].min() == paired[2].min() == 1
    assert torch.equal(run(masks[0]), paired[:1].expand(3, -1, -1, -1))
    assert torch.equal(run(torch.zeros(1, 64, 64)), whole)
    with pytest.raises(MixSAError, match="2 masks cannot be paired with 3"):
        run(masks[:2])


def test_cancel_stops_a_long_batch_within_a_picture(cancel, monkeypatch):
    calls = []

    def cancel_on_third(image, detector):
        calls.append(1)
        cancel(len(calls) == 3)
        return image[0, ..., 0]

    monkeypatch.setitem(DETECTORS, "canny", cancel_on_third)
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        EdgeInit.execute(torch.ones(100, 8, 8, 3), "canny", 0.55)
    assert len(calls) == 3


def test_the_subject_is_kept_and_the_rest_is_white(weights):
    weights("u2netp")
    photo = samples.photo("coffee")
    mask, subject = U2NetMask.execute(photo, "u2netp").args
    assert mask.shape == photo.shape[:3]
    assert torch.allclose(subject[0, 150, 290], photo[0, 150, 290], atol=0.02)
    assert subject[0, :40, :40].min() > 0.98


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_no_subject_is_a_message(weights, level):
    weights("u2netp")
    with pytest.raises(MixSAError, match="no subject"):
        U2NetMask.execute(torch.full((1, 64, 80, 3), level), "u2netp")
