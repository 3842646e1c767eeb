"""Devices and VAEs that the machine running the tests may not have."""

import comfy.model_management
import torch
import torch.nn.functional as F

from comfyui_mixsa.mixsa_core.concepts import losses
from comfyui_mixsa.mixsa_core.concepts.guidance import merged_guidance
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.host import detectors
from comfyui_mixsa.tests import graphs
from comfyui_mixsa.tests.measures import needs_no_gpu
from comfyui_mixsa.tests.nodes.second_device import DEVICE, SecondDevice
from tools import samples

PHOTO = samples.photo("camera", (128, 128))


@needs_no_gpu
def test_a_detector_runs_where_novram_leaves_its_weights_behind(weights, monkeypatch):
    expected = EdgeInit.execute(PHOTO, "teed", 0.55)[0]
    patcher = detectors._load("teed", weights("teed"))
    monkeypatch.setattr(patcher, "load_device", DEVICE)
    monkeypatch.setattr(comfy.model_management, "load_models_gpu", lambda *_, **__: None)
    with SecondDevice() as device:
        assert torch.equal(EdgeInit.execute(PHOTO, "teed", 0.55)[0], expected)
    assert "conv2d" in device.ran


@needs_no_gpu
def test_the_brush_makes_its_marks_on_the_hosts_device(monkeypatch):
    reference = samples.starter("pencil")
    expected = graphs.instant(PHOTO, reference, size=96)
    monkeypatch.setattr(comfy.model_management, "get_torch_device", lambda: DEVICE)
    with SecondDevice() as device:
        assert torch.equal(graphs.instant(PHOTO, reference, size=96), expected)
    assert {"addmm", "grid_sample", "scatter_reduce_"} <= device.ran


def test_concepts_pool_as_before_in_sizes_that_do_not_divide():
    masks = (torch.rand(1, 1, 56 * 8, 74 * 8, generator=torch.manual_seed(0)) > 0.4).float()
    features, maps = torch.ones(1, 2, 14, 19), torch.rand(1, 1, 28, 37)
    pooled, few = (F.interpolate(masks, size, mode="area") for size in ((14, 19), (16, 16)))
    small = F.interpolate(maps, (16, 16), mode="area")
    with SecondDevice():
        masks, features, maps = (each.to(DEVICE) for each in (masks, features, maps))
        (guided,) = merged_guidance(lambda _: {"input": [features]}, masks.expand(-1, 3, -1, -1))
        found = (
            guided[:, :1],
            losses.reconstruction(features, 0 * features, masks),
            losses.shape([maps], masks),
        )
        found = [each.cpu() for each in found]
    expected = [pooled, pooled.square().mean(), F.mse_loss(small / small.max(), few)]
    torch.testing.assert_close(found, expected)


def test_tiles_suit_a_vae_that_crops_to_eight(rig):
    class EightFold(type(rig.vae)):
        def encode(self, images):
            return super().encode(images[:, : images.shape[1] // 8 * 8, : images.shape[2] // 8 * 8])

    rig.vae = EightFold()
    sketch = rig.sketch(PHOTO, samples.drawing("marker", 64), size=76, page_size=128)
    assert sketch.shape == PHOTO.shape
    assert sketch.min() < 0.5
