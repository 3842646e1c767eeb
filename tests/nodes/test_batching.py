"""The UNet's batches, and what a step waits for."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.nodes.host import room
from comfyui_mixsa.tests.graphs import options
from comfyui_mixsa.tests.measures import face
from tools import samples

DRAWING = samples.drawing("marker", 64, seed=3)
FAST = PRESETS["fast"]
PHOTOS = torch.cat(
    [samples.photo("camera")[:, 60 + 4 * n :, 150 + n :][:, :64, :64] for n in range(32)]
)


def assert_same(ours, theirs):
    # Batches round otherwise, which can tip a pixel over the finish's threshold.
    assert ((ours - theirs).abs() > 1 / 255).float().mean() < 0.002


def test_32_photos_take_a_sixth_of_the_calls_and_equal_their_single_runs(rig, miniature):
    masks = torch.rand(32, 8, 8, generator=torch.manual_seed(0))
    together = rig.sketch(PHOTOS, DRAWING, options=options(region=masks, region_zeta=0.9))
    singly = miniature.counted()
    for photo, mask, sketch in zip(PHOTOS, masks, together, strict=True):
        alone = singly.sketch(photo[None], DRAWING, options=options(region=mask, region_zeta=0.9))
        assert_same(sketch, alone[0])
    assert len(rig.evaluations) <= len(singly.evaluations) / 6
    assert rig.spent() == singly.spent()


def test_one_pictures_three_inversions_share_their_calls(rig):
    rig.sketch(face(), DRAWING, preset="paper")
    assert rig.evaluations == [3] * 50 + [1] * 50


@pytest.mark.parametrize("pictures", [1, 3])
def test_a_batch_is_no_larger_than_free_memory_allows(rig, monkeypatch, pictures):
    each = 1.5 * rig.model.memory_required([1, 4, 16, 16])
    monkeypatch.setattr(room, "_free_beside", lambda _: (pictures + 0.5) * each / 0.8)
    rig.sketch(PHOTOS[:7], DRAWING)
    assert max(rig.evaluations) == pictures


def test_features_go_to_the_device_only_while_they_fit(rig, monkeypatch):
    monkeypatch.setattr(rig.model, "load_device", gpu := torch.device("cuda"))
    monkeypatch.setattr("comfy.model_management.get_free_memory", lambda _: 2e9)
    assert room.home_of(262_000_000, rig.model, (64, 64), 1) == gpu
    assert room.home_of(8 * 262_000_000, rig.model, (64, 64), 1) == room.CPU


def test_tiles_share_their_calls(rig):
    rig.sketch(samples.photo("camera", (176, 176)), DRAWING, page_size=4096, edge_threshold=0.2)
    assert rig.evaluations[-2 * FAST.outline_steps :].count(1) >= FAST.outline_steps
    assert rig.evaluations.count(8) >= FAST.outline_steps


def test_a_steps_sigma_is_never_read_in_our_sampler_and_once_in_a_stock_one(rig):
    reads = []

    class Watched(torch.Tensor):
        def __float__(self):
            reads.append(1)
            return super().__float__()

    def watch(apply, call):
        given = call["c"]["transformer_options"]
        given["sigmas"] = given["sigmas"].as_subclass(Watched)
        return apply(call["input"], call["timestep"], **call["c"])

    rig.model.set_model_unet_function_wrapper(watch)
    rig.sketch(face(), DRAWING)
    assert not reads
    rig.ksample(rig.mix(rig.reference(DRAWING)), steps=3)
    assert len(reads) == 3
