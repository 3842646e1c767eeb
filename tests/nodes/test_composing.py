"""MixSA beside other nodes."""

import copy

import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.supported_models
import nodes as stock
import pytest
import torch
from comfy.ldm.modules.attention import optimized_attention
from comfy_extras.nodes_hypertile import HyperTile
from comfy_extras.nodes_model_downscale import PatchModelAddDownscale
from comfy_extras.nodes_tomesd import TomePatchModel

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.attention import CaptureRefAttention
from comfyui_mixsa.nodes.host.room import feature_bytes
from comfyui_mixsa.tests.graphs import Rig, hollow_sd15, outline_of
from comfyui_mixsa.tests.measures import face, relative_error
from tools import samples
from tools.miniature import text

DRAWING = samples.drawing("marker", 64)


def test_a_stock_sampler_is_unchanged_by_a_run_a_cancel_and_an_error(rig, inverted, cancel):
    reference, photo, start = inverted
    before = rig.ksample()
    rig.sample(rig.mix(reference, photo), start)
    cancelled = rig.counted(on_call=lambda count: cancel(count == 2))
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        cancelled.invert(face(), steps=20)
    assert cancelled.spent() == 2
    with pytest.raises(MixSAError, match="differ in shape"):
        rig.ksample(rig.mix(reference, photo), size=(8, 24))
    assert torch.equal(rig.ksample(), before)
    assert not rig.model.model_options["transformer_options"]


def test_inputs_are_unchanged_and_order_does_not_matter(rig, inverted):
    reference, photo, start = inverted
    latent, features = start.latent.clone(), copy.deepcopy(photo.features.maps)
    first, other, again = (
        rig.sample(rig.mix(reference, photo, zeta), start) for zeta in (0.4, 0.7, 0.4)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(start.latent, latent)
    torch.testing.assert_close(photo.features.maps, features, rtol=0, atol=0)


def test_cloning_the_model_copies_no_features(rig, inverted):
    mixed = rig.mix(*inverted[:2])
    ours, clones = (
        m.model_options["transformer_options"]["patches"] for m in (mixed, mixed.clone())
    )
    assert ours["attn1_patch"][0] is clones["attn1_patch"][0]
    assert not hasattr(ours["attn1_patch"][0], "to")


def test_a_lora_composes(rig, inverted):
    reference, photo, start = inverted
    plain = rig.sample(rig.mix(reference, photo), start)
    key = "diffusion_model.output_blocks.11.1.transformer_blocks.0.attn1.to_k.weight"
    rig.model.add_patches({key: ("diff", (0.2 * torch.eye(64),))})
    for _ in range(2):  # The second time, the host holds the patched weights.
        assert 1e-4 < relative_error(rig.sample(rig.mix(reference, photo), start), plain) < 0.5


def test_a_control_for_half_of_the_steps_composes():
    model, clip, vae, adapter = text.load()
    rig = Rig(model, clip, vae)
    start, mixed = rig.invert(outline_of(face()), layers="none"), rig.mix(rig.reference(DRAWING))
    positive, negative = stock.ControlNetApplyAdvanced().apply_controlnet(
        rig.empty, rig.empty, adapter, 1 - DRAWING, 1, 0, 0.5
    )
    both = rig.sample(mixed, start, positive=positive, negative=negative)
    assert relative_error(both, rig.sample(mixed, start)) > 1e-2
    assert (
        relative_error(both, rig.sample(model, start, positive=positive, negative=negative)) > 1e-2
    )


def test_another_attention_patch_still_runs(rig, inverted):
    blocks = set()
    rig.model.set_model_attn1_patch(lambda q, k, v, block: blocks.add(block["block"]) or (q, k, v))
    rig.sample(rig.mix(*inverted[:2]), inverted[2])
    assert len(blocks) == 16


@pytest.mark.parametrize(
    ("regroup", "comes_first"),
    [
        (lambda model: TomePatchModel.execute(model, 0.3)[0], True),
        (lambda model: HyperTile.execute(model, 32, 1, 0, False)[0], True),
        (lambda model: HyperTile.execute(model, 32, 1, 0, False)[0], False),
    ],
)
def test_a_patch_that_regroups_tokens_is_named(rig, inverted, regroup, comes_first):
    if comes_first:
        rig.model = regroup(rig.model)
    mixed = rig.mix(inverted[0])
    with pytest.raises(MixSAError, match=r"ToMe.*HyperTile"):
        rig.ksample(mixed if comes_first else regroup(mixed), size=(16, 16))


def test_a_replaced_attention_composes_with_one_reference_and_clashes_with_a_blend(rig, inverted):
    reference, photo, start = inverted
    plain = rig.sample(rig.mix(reference, photo), start)
    rig.model.set_model_attn1_replace(
        lambda q, k, v, block: optimized_attention(q, k, v, block["n_heads"]), "output", 11
    )
    assert torch.equal(rig.sample(rig.mix(reference, photo), start), plain)
    with pytest.raises(MixSAError, match="replaced the self-attention of decoder block 11"):
        rig.mix(reference * 2, photo)


@pytest.mark.parametrize("size", [(48, 72), (128, 44)])
def test_any_shapes_of_photo_and_reference(rig, size):
    photo, reference = (
        samples.photo("coffee", size),
        rig.reference(samples.drawing("marker", 72)[:, :, :48]),
    )
    mixed = rig.mix(reference, rig.invert(photo))
    assert rig.draw(mixed, rig.invert(outline_of(photo), layers="none")).shape == photo.shape


def test_deep_shrink_upstream(rig):
    rig.model = PatchModelAddDownscale.execute(
        rig.model, 3, 2, 0, 0.35, True, "bicubic", "bicubic"
    )[0]
    drawing, start = (
        rig.invert(DRAWING, layers="6, 10, 11"),
        rig.invert(outline_of(face()), layers="none"),
    )
    assert len({kept.shape for (kept,) in drawing.features.maps[6].values()}) == 2
    mixed = rig.mix(CaptureRefAttention.execute(drawing)[0])
    blended = rig.mix(CaptureRefAttention.execute(drawing)[0] * 2)
    assert relative_error(rig.sample(blended, start), rig.sample(mixed, start)) < 1e-4
    # A stock schedule falls between recorded sigmas, some of whose grids differ.
    assert rig.ksample(mixed, steps=8).isfinite().all()
    assert relative_error(rig.sample(mixed, start), rig.sample(rig.model, start)) > 1e-2


def test_inversions_may_differ_in_steps(rig):
    start = rig.invert(outline_of(face()), 10, "none")
    same, other = (rig.sample(rig.mix(rig.reference(DRAWING, steps)), start) for steps in (10, 7))
    assert relative_error(other, same) < 0.3 * relative_error(rig.sample(rig.model, start), same)


def test_features_serve_a_model_in_another_precision(rig, inverted):
    half = Rig.miniature()
    half.model.model.manual_cast_dtype = torch.float16
    half.model.model.diffusion_model.half()
    reference, photo, start = inverted
    ours, theirs = (each.sample(each.mix(reference, photo), start) for each in (half, rig))
    assert relative_error(ours, theirs) < 0.02


def test_recorded_features_are_small_and_in_main_memory(rig):
    features = rig.invert(samples.photo("coffee", (44, 72)), 3, "3, 7, 11").features
    assert features.nbytes == feature_bytes(rig.model, (11, 18), 3, (3, 7, 11))
    assert {kept.device.type for track in features.maps.values() for (kept,) in track.values()} == {
        "cpu"
    }
    assert feature_bytes(hollow_sd15(), (64, 64), 50, (10, 11)) <= 270e6


def test_equal_prompts_cost_one_branch(rig, inverted):
    rig.sample(rig.model, inverted[2], positive=rig.empty, negative=rig.empty, cfg=7.5)
    assert rig.spent() == 4
