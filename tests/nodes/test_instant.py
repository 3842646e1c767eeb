"""The preset `instant` in the nodes, and Stable Diffusion starting from its drawing."""

import comfy.model_management
import comfy.utils
import folder_paths
import huggingface_hub.constants
import pytest
import torch
import torch.nn.functional as F

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.cache import CACHE
from comfyui_mixsa.mixsa_core.pictures.tensors import resize
from comfyui_mixsa.nodes.brush import BrushTransfer
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.sketch import Sketch
from comfyui_mixsa.tests.graphs import instant, options, outline_of
from comfyui_mixsa.tests.measures import correlation, face
from tools import samples

PENCIL, HATCHING = samples.starter("pencil"), samples.starter("hatching")
CAMERA = samples.photo("camera", (256, 256))


@pytest.mark.parametrize("size", [(9, 9), (17, 900), (667, 1001)])
def test_the_sketch_has_the_photos_size(size):
    assert instant(samples.photo("coffee", size), PENCIL, size=128).shape == size


def test_a_batch_equals_its_single_pictures_also_with_a_brush_made_afresh(monkeypatch):
    photos = torch.cat([CAMERA, torch.zeros_like(CAMERA), face(256)])
    batch = Sketch.execute(photos, PENCIL, preset="instant", detector="flow", size=256)[0]
    monkeypatch.setattr(CACHE, "_entries", type(CACHE._entries)())
    assert batch[1].min() == 1
    assert torch.equal(1 - batch[2, ..., 0], instant(face(256), PENCIL, size=256))


def test_the_separate_nodes_draw_the_same():
    ink = instant(CAMERA, PENCIL, size=256)
    edges = EdgeInit.execute(CAMERA, "flow", 0.55, reference=PENCIL, resolution=256)[0]
    assert torch.equal(1 - edges[0, ..., 0], ink)
    outline = 1 - outline_of(CAMERA)
    brushed = BrushTransfer.execute(outline, PENCIL, 0.4, 0.5, CAMERA, 256)[0]
    given = instant(CAMERA, PENCIL, size=256, outline=outline)
    assert torch.equal(1 - brushed[0, ..., 0], given)
    assert not torch.equal(given, ink)


def test_a_region_has_its_own_beta():
    left = (torch.arange(64) < 12).float().expand(1, 64, 64)
    shaded, bare = (instant(CAMERA, PENCIL, size=256, beta=beta) for beta in (0.5, 0))
    mixed = instant(CAMERA, PENCIL, size=256, options=options(region=left, region_beta=0))
    assert (mixed - bare)[:, :40].abs().mean() < 0.01 < 0.1 < (shaded - bare)[:, :40].mean()
    assert (mixed - shaded)[:, 56:].abs().mean() < 0.01


def test_foreground_and_a_mask_leave_the_rest_as_paper(weights):
    weights("u2netp")
    photo = samples.photo("coffee")
    whole, subject = (instant(photo, PENCIL, foreground=name) for name in ("off", "u2netp"))
    assert subject[:, :50].max() == 0 < whole[:, :50].max()
    assert subject[:, 200:400].mean() > 0.1
    top = (torch.arange(256) < 128).float()[None, :, None].expand(1, 256, 256)
    masked = EdgeInit.execute(CAMERA, "flow", 0.55, top, PENCIL, 256)[0]
    assert masked[0, 140:].min() == 1 > 0.95 > masked[0, :120].mean()


def test_a_tiled_page_has_no_seams_and_shades_as_one_piece_does():
    photo = torch.ones(1, 640, 1400, 3)
    photo[:, 200:480, 100:1300] = 0.15
    ink = instant(photo, HATCHING, page_size=4096)
    assert ink[:190].max() == ink[490:].max() == 0
    tone = F.avg_pool1d(ink[230:450, 140:1260].mean(0)[None], 32)
    assert tone.max() - tone.min() < 0.06 < 0.3 < tone.min()
    # Two tiles whose hatching disagreed would fade into a grey.
    contrast = F.avg_pool1d(ink[280:400, 140:1260].std(0)[None], 32)
    assert contrast.min() > 0.85 * contrast.median()


def test_the_bar_runs_to_its_end_and_cancel_stops_a_page_within_a_tile(monkeypatch, cancel):
    shares = []
    monkeypatch.setattr(
        comfy.utils, "PROGRESS_BAR_HOOK", lambda done, total, *_, **__: shares.append(done / total)
    )
    Sketch.execute(CAMERA.repeat(2, 1, 1, 1), PENCIL, preset="instant", detector="flow", size=64)
    assert shares == [0.5, 1]
    monkeypatch.setattr(comfy.utils, "PROGRESS_BAR_HOOK", lambda *_, **__: cancel(True))
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        instant(resize(CAMERA, (1000, 1000)), PENCIL, page_size=1000)


def test_without_teed_the_message_offers_flow(monkeypatch, tmp_path):
    for kind in ("mixsa", "custom_nodes"):
        monkeypatch.setitem(folder_paths.folder_names_and_paths, kind, ([str(tmp_path)], set()))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(MixSAError, match=r"Could not download 7_model.*detector 'flow'"):
        instant(CAMERA, PENCIL, detector="teed")


def test_a_diffusion_preset_names_the_wires_that_it_lacks(rig):
    with pytest.raises(MixSAError, match=r"Connect clip, vae .* 'instant'"):
        Sketch.execute(CAMERA, PENCIL, preset="fast", model=rig.model)


def test_diffusion_starts_from_the_instant_drawing_by_default(rig):
    photo, reference = resize(CAMERA, (128, 128)), samples.drawing("engraving", 128)
    checkpoint = {"model": rig.model, "clip": rig.clip, "vae": rig.vae}

    def sketch(**settings):
        settings = {"preset": "fast", "detector": "flow", "size": 128, **checkpoint, **settings}
        return 1 - Sketch.execute(photo, reference, **settings)[0][0, ..., 0]

    start = instant(photo, reference, size=128)
    assert correlation(sketch(), start) > 0.8 > correlation(sketch(match_strokes=False), start)
    rig.spent()
    sketch(zeta=0.7, beta=0.2)
    assert rig.spent() == 4  # Only the sampling.
    assert correlation(sketch(beta=0), instant(photo, reference, size=128, beta=0)) > 0.8


def test_diffusion_takes_another_packs_outline(rig):
    drawing, outline = samples.drawing("marker", 64, seed=3), outline_of(face())
    given = rig.sketch(face(), drawing, outline=1 - outline, detector="never run")
    assert torch.equal(given, rig.sketch(face(), drawing))
