"""MixSA Sketch: its presets, its cache, long batches and large pages."""

import gc
import os

import comfy.model_management
import comfy.utils
import psutil
import pytest
import torch
from comfy.cli_args import LatentPreviewMethod, args

from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.mixsa_core.diffusion.solvers import SOLVERS
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.cache import CACHE
from comfyui_mixsa.nodes.attention import CaptureRefAttention
from comfyui_mixsa.nodes.finishing import SketchBinarize
from comfyui_mixsa.nodes.pictures import PrepareDrawing, PreparePhoto
from comfyui_mixsa.tests.graphs import instant, options, outline_of
from comfyui_mixsa.tests.measures import correlation, face, psnr
from tools import samples
from tools.harness.server import peak_memory

DRAWING = samples.drawing("marker", 64, seed=3)
COFFEE = samples.photo("coffee", (64, 64))
FAST = PRESETS["fast"]
NEXT_PHOTO = FAST.photo_steps + 2 * FAST.outline_steps


def test_it_equals_the_separate_nodes(rig):
    original, scan = samples.photo("coffee", (101, 153)), 0.8 * samples.drawing("pencil", 90)
    photo, drawing = (
        PreparePhoto.execute(original, 80)[0],
        PrepareDrawing.execute(scan, 80, "scale", True)[0],
    )
    mixed = rig.mix(
        rig.reference(drawing, FAST.reference_steps, FAST.solver),
        rig.invert(photo, FAST.photo_steps, solver=FAST.solver),
    )
    start = rig.invert(outline_of(photo), FAST.outline_steps, "none", FAST.solver)
    separate = SketchBinarize.execute(rig.draw(mixed, start), "paper", 230, original)[0]
    assert torch.equal(rig.sketch(original, scan, size=80), separate)


def test_the_presets_cost_and_closeness(miniature):
    sketches = {}
    for preset, evaluations in (("paper", 200), ("balanced", 40), ("fast", 14)):
        rig = miniature.counted()
        sketches[preset] = rig.sketch(face(), DRAWING, preset=preset)
        assert 0.9 * evaluations < rig.spent() <= evaluations
    bare = psnr(outline_of(face()), sketches["paper"])
    assert psnr(sketches["balanced"], sketches["paper"]) > bare + 16
    assert psnr(sketches["fast"], sketches["paper"]) > bare + 4


def test_only_what_changed_runs_again(rig):
    first = rig.sketch(face(), DRAWING, zeta=0.4)
    assert rig.spent() == FAST.reference_steps + NEXT_PHOTO
    rig.sketch(face(), DRAWING, zeta=0.7, beta=0.2)
    assert rig.spent() == FAST.outline_steps
    rig.sketch(COFFEE, DRAWING, beta=0)
    assert rig.spent() == 2 * FAST.outline_steps
    assert torch.equal(rig.sketch(face(), DRAWING, zeta=0.4), first)
    assert rig.spent() == FAST.outline_steps


def test_a_new_lora_or_vae_is_not_served_from_the_cache(rig):
    before = rig.sketch(face(), DRAWING)
    rig.model = rig.model.clone()
    rig.model.add_patches({"diffusion_model.out.2.bias": ("diff", (torch.full((4,), 0.05),))})
    rig.spent()
    assert not torch.equal(rig.sketch(face(), DRAWING), before)
    rig.vae = type(rig.vae)()
    rig.sketch(face(), DRAWING)
    assert rig.spent() == 2 * (FAST.reference_steps + NEXT_PHOTO)


def test_the_cache_is_freed_with_the_model(miniature):
    rig = miniature.counted()
    rig.sketch(face(), DRAWING)
    gc.collect()
    held = CACHE.nbytes
    del rig
    gc.collect()
    assert CACHE.nbytes < held - 100_000


def test_nothing_half_made_is_cached(miniature, cancel):
    rig = miniature.counted(on_call=lambda count: cancel(count == 2))
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        rig.sketch(face(), DRAWING)
    assert torch.equal(rig.sketch(face(), DRAWING), miniature.counted().sketch(face(), DRAWING))


def test_frames_do_not_depend_on_their_neighbours_and_share_one_reference(
    rig, miniature, monkeypatch
):
    alone = miniature.counted().sketch(face(), DRAWING)[0]
    monkeypatch.setattr(CACHE, "budget", 0)
    frames = rig.sketch(torch.cat([face(), 0.3 * COFFEE, face()]), DRAWING)
    assert psnr(frames[0], alone) > 80
    assert torch.equal(frames[2], frames[0])
    # Equal frames are inverted once.
    assert rig.spent() == FAST.reference_steps + 2 * NEXT_PHOTO + FAST.outline_steps


def test_a_long_batch_keeps_only_the_reference(rig, monkeypatch):
    monkeypatch.setattr(CACHE, "budget", 600_000)
    rig.sketch(torch.cat([face(), COFFEE, face().flip(2)]), DRAWING)
    rig.spent()
    rig.sketch(face(), DRAWING)
    assert rig.spent() == NEXT_PHOTO


def test_one_progress_bar_runs_to_its_end_with_previews(rig, monkeypatch):
    updates = []
    monkeypatch.setattr(args, "preview_method", LatentPreviewMethod.Latent2RGB)
    monkeypatch.setattr(
        comfy.utils, "PROGRESS_BAR_HOOK", lambda *update, **_: updates.append(update)
    )
    rig.sketch(torch.cat([face(), COFFEE]), DRAWING)
    shares = [done / total for done, total, _ in updates]
    assert shares == sorted(shares)
    assert shares[0] < 0.1 < shares[-1] == 1
    assert all(preview[1].size == (16, 16) for *_, preview in updates)


def test_a_huge_page_is_drawn_at_the_working_size_in_bounded_memory(rig):
    page = torch.ones(1, 8600, 6000, 3)
    page[:, 2000:6000, 1500:4500] = 0.2
    before = psutil.Process().memory_info().rss
    with peak_memory(os.getpid()) as peak:
        sketch = rig.sketch(page, DRAWING)
    assert peak[0] - before < 3 * page.nbytes
    assert sketch.shape == page.shape
    assert sketch[0, 4000, 1300:1700].min() < 0.8
    assert rig.spent() == FAST.reference_steps + NEXT_PHOTO


def test_foreground_only_leaves_the_background_white(rig, weights):
    weights("u2netp")
    photo = samples.photo("coffee")
    whole, subject = (
        rig.sketch(photo, DRAWING, size=128, foreground=name, edge_threshold=0.2)
        for name in ("off", "u2netp")
    )
    assert subject[0, :, -80:].min() == 1 > whole[0, :, -80:].min()
    assert subject[0, :, 200:400].min() < 0.5


def test_blank_tiles_cost_nothing_and_a_line_crosses_tiles_evenly(rig):
    photo = torch.ones(1, 288, 232, 3)
    photo[:, :24] = 0.4
    instant(photo, DRAWING, size=64)  # The brush is cached, and is no part of the page.
    cached = CACHE.nbytes
    sketch = rig.sketch(photo, DRAWING, page_size=4096, match_strokes=True)
    assert 4 * FAST.outline_steps < rig.spent() <= FAST.reference_steps + 4 * NEXT_PHOTO
    assert CACHE.nbytes - cached < 400_000
    assert sketch[0, 64:].min() == 1
    weight = (1 - sketch[0, :64, 8:-8, 0]).sum(0)
    assert weight.min() > 0.7 * weight.median() > 1


def test_a_large_page_keeps_detail_that_one_pass_loses(rig):
    photo = samples.photo("camera")[:, 90:266, 180:356]
    detail = torch.nn.functional.avg_pool2d(outline_of(photo)[..., 0], 2)
    once, tiled = (
        correlation(
            torch.nn.functional.avg_pool2d(rig.sketch(photo, DRAWING, page_size=side)[..., 0], 2),
            detail,
        )
        for side in (0, 4096)
    )
    assert tiled > once + 0.2


def test_the_references_content_is_not_printed_on_each_tile(rig):
    stripes = (torch.arange(120) // 12 % 2).float().view(1, 1, 120, 1).expand(1, 120, 120, 3)
    alone = rig.sketch(stripes[:, :64, :64], DRAWING, zeta=0.8)[0, :56, :56]
    tiled = rig.sketch(stripes, DRAWING, zeta=0.8, page_size=4096)[0, :56, :56]
    # The stripes are the same on every row, so whatever differs between rows is the reference's.
    alone, tiled, drawing = (each - each.mean(0) for each in (alone, tiled, DRAWING[0, :56, :56]))
    assert abs((tiled * drawing).mean()) < (alone * drawing).mean() / 3


def test_input_past_the_limits_is_refused_before_any_memory_is_taken(rig):
    dot = torch.ones(1, 1, 1, 3)
    for shape, message in (
        ((1, 200_000, 200_000, 3), "megapixels"),
        ((10**6, 512, 512, 3), "batch of"),
        ((9000, 9000, 9000, 3), "GB are free"),
    ):
        with pytest.raises(MixSAError, match=message):
            rig.sketch(dot.expand(shape), samples.drawing("marker", 64))
        with pytest.raises(MixSAError, match=message):
            SketchBinarize.execute(dot.expand(shape), "paper", 230)


def test_the_blocks_that_mix_can_be_chosen(rig):
    steps, solver = FAST.reference_steps, FAST.solver
    start = rig.invert(outline_of(face()), FAST.outline_steps, "none", solver)
    recorded = CaptureRefAttention.execute(rig.invert(DRAWING, steps, "7, 10, 11", solver))[0]
    drawn = {}
    for layers in ("", "10, 11", "7, 11"):
        drawn[layers] = rig.sketch(face(), DRAWING, beta=0, options=options(layers=layers))
    separate = rig.draw(rig.mix(recorded, layers="7, 11"), start)
    assert psnr(drawn["7, 11"], SketchBinarize.execute(separate, "paper", 230)[0]) > 60
    assert torch.equal(drawn[""], drawn["10, 11"])
    assert psnr(drawn[""], drawn["7, 11"]) < 40
    with pytest.raises(MixSAError, match=r"did not record layers \[6\]"):
        rig.mix(recorded, layers="6")


@pytest.mark.parametrize("solver", SOLVERS)
def test_adain_starts_from_noise_with_the_references_mean_and_spread(rig, solver):
    drawing, start = (rig.invert(each, 5, solver=solver) for each in (DRAWING, outline_of(face())))
    seen = []

    def watch(apply, call):
        seen.append(torch.std_mean(call["input"].cpu(), (2, 3)))
        return apply(call["input"], call["timestep"], **call["c"])

    rig.model.set_model_unet_function_wrapper(watch)
    for adain, source in ((False, start), (True, drawing)):
        seen.clear()
        rig.sample(rig.mix(CaptureRefAttention.execute(drawing)[0], adain=adain), start)
        wanted = torch.std_mean(rig.model.model.process_latent_in(source.latent), (2, 3))
        torch.testing.assert_close(seen[0], wanted, atol=1e-4, rtol=1e-4)


def test_adain_changes_the_one_nodes_sketch(rig):
    plain, moved = (rig.sketch(face(), DRAWING, options=options(adain=on)) for on in (False, True))
    assert psnr(plain, moved) < 40
