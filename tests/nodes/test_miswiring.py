"""Wires in the wrong place are named, and never give a plausible picture."""

import re

import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.supported_models
import pytest
import torch
from comfy_api.torch_helpers import set_torch_compile_wrapper
from comfy_execution.graph_utils import ExecutionBlocker

from comfyui_mixsa.mixsa_core.concepts.sketch import DualSketch
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.attention import CaptureRefAttention, MixQueries, Options
from comfyui_mixsa.nodes.brush import BrushTransfer
from comfyui_mixsa.nodes.colouring import ColouringPage
from comfyui_mixsa.nodes.concepts.redrawing import RedrawSketch
from comfyui_mixsa.nodes.detection import U2NetMask
from comfyui_mixsa.nodes.pictures import PrepareDrawing
from comfyui_mixsa.nodes.sampling import DDIMInvert, Sampler
from comfyui_mixsa.tests.graphs import Rig, hollow, hollow_sd15, outline_of
from comfyui_mixsa.tests.measures import face, relative_error
from tools import samples

DRAWING = samples.drawing("marker", 64)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: hollow(comfy.supported_models.SDXL), "this model is SDXL"),
        (lambda: hollow(comfy.supported_models.Flux), "this model is Flux"),
        (lambda: hollow_sd15(in_channels=9), "inpainting"),
    ],
)
def test_other_kinds_of_model_are_named(rig, inverted, model, cause):
    rig.model = model()
    for step in (
        lambda: rig.invert(face()),
        lambda: rig.mix(inverted[0]),
        lambda: rig.sketch(face(), DRAWING),
    ):
        with pytest.raises(MixSAError, match=cause):
            step()


def test_features_from_another_checkpoint_are_refused(inverted):
    other = Rig.miniature()
    other.mix(*inverted[:2])  # A second load of the same one is fine.
    for parameter in other.model.model.parameters():
        parameter.mul_(1.01)
    with pytest.raises(MixSAError, match="another checkpoint"):
        other.mix(*inverted[:2])
    with pytest.raises(MixSAError, match="another checkpoint"):
        other.sample(other.model, inverted[2])


def test_miswiring_is_named(rig, inverted):
    reference, photo, start = inverted
    mixed = rig.mix(reference, photo)
    three, two = (rig.invert(face(32).repeat(count, 1, 1, 1), 2) for count in (3, 2))
    nan = {"samples": torch.full((1, 4, 8, 8), torch.nan)}
    faults = {
        "'2' is not a layer with self-attention": lambda: rig.invert(face(), layers="2, 11"),
        "recorded no layers": lambda: CaptureRefAttention.execute(start),
        r"photo did not record layers \[10\]": lambda: rig.mix(
            reference, rig.invert(face(), 2, "11")
        ),
        "needs the photo": lambda: MixQueries.execute(rig.model, reference, 0.4, 0.5),
        "through Mix Queries already": lambda: MixQueries.execute(mixed, reference, 0.4, 0),
        "2 photos cannot be paired with 3": lambda: rig.sample(rig.mix(reference, two), three),
        "DDIM Invert holds NaN": lambda: DDIMInvert.execute(rig.model, rig.empty, nan, 2, ""),
        "not from an SD1.x VAE": lambda: DDIMInvert.execute(
            rig.model, rig.empty, {"samples": torch.ones(1, 16, 8, 8)}, 2, ""
        ),
    }
    for message, fault in faults.items():
        with pytest.raises(MixSAError, match=message):
            fault()


def test_nan_while_sampling_names_the_stage(rig, inverted):
    rig.model.set_model_attn2_output_patch(lambda n, _: n * torch.nan)
    with pytest.raises(MixSAError, match="The sampled latent holds NaN"):
        rig.sample(rig.model, inverted[2])
    with pytest.raises(MixSAError, match="The inversion holds NaN"):
        rig.invert(face())


def test_a_batch_that_cannot_fit_is_refused_at_once_with_its_size(rig):
    latent = {"samples": torch.ones(1, 4, 128, 128).expand(1000, -1, -1, -1)}
    with pytest.raises(MixSAError, match=r"takes 1048\.6 GB.*MixSA Sketch"):
        DDIMInvert.execute(hollow_sd15(), rig.empty, latent, 50, "10, 11")


UNPAINTED = torch.zeros(1, 64, 64)


class Wires:
    def __init__(self, rig):
        self.rig, self.drawing, self.photo = rig, rig.invert(DRAWING), rig.invert(face())
        self.start = rig.invert(outline_of(face()), layers="none")
        self.reference = CaptureRefAttention.execute(self.drawing)[0]
        self.mixed = rig.mix(self.reference, self.photo)


@pytest.fixture(scope="module")
def wires(miniature):
    with torch.inference_mode():
        return Wires(miniature)


FAULTS = {
    "Move the wire on `model` to Mix Queries": lambda w: Sampler.execute(w.rig.model, w.start),
    "from the photo's inversion. Move": lambda w: Sampler.execute(w.mixed, w.photo),
    "from the reference's inversion. Move": lambda w: Sampler.execute(w.mixed, w.drawing),
    "both the reference and the photo": lambda w: w.rig.mix(w.reference, w.drawing),
    "Move the wire on `inversion`": lambda w: CaptureRefAttention.execute(w.start),
    "on `photo` recorded no layers, as the outline's does. Move": lambda w: w.rig.mix(
        w.reference, w.start
    ),
    "photo and the reference are swapped": lambda w: Sampler.execute(
        w.rig.mix(CaptureRefAttention.execute(w.photo)[0], w.drawing), w.start
    ),
    "photo is all black.*Load Picture": lambda w: w.rig.sketch(0 * DRAWING, DRAWING),
    "outline is all black.*Load Picture": lambda w: BrushTransfer.execute(
        0 * DRAWING, DRAWING, 0, 0
    ),
    "sketch is all black.*Load Picture": lambda w: ColouringPage.execute(0 * DRAWING),
    "not on this ComfyUI. Clear": lambda w: RedrawSketch.execute(
        DualSketch(torch.ones(3, 8, 8).bool()), "clipspace/clipspace-painted-masked-1.png [input]"
    ),
    "drawing is blank": lambda w: w.rig.reference(torch.ones(1, 64, 64, 3)),
    "is blank": lambda w: w.rig.reference(torch.zeros(1, 64, 64, 3)),
    "Paint first": lambda w: CaptureRefAttention.execute(w.drawing, region=UNPAINTED),
    "`region` is empty": lambda w: Options.execute(region=UNPAINTED),
    "through Prepare Drawing": lambda w: CaptureRefAttention.execute(
        w.drawing, torch.ones(1, 90, 200)
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_wire_to_move_is_named(wires, message):
    with pytest.raises(MixSAError, match=message) as error:
        FAULTS[message](wires)
    # Newer pages blank out addresses, absolute paths and whatever looks like a secret.
    assert not re.search(r"://|(^|[\s(='\"])[/~]|(token|auth|private)\s*[:=]", str(error.value))
    assert len(str(error.value)) < 220


def test_a_drawing_of_the_same_scene_is_no_swap(wires):
    alike = wires.rig.reference(outline_of(face()) ** 2 * 0.9)
    assert Sampler.execute(wires.rig.mix(alike, wires.photo), wires.start)


@pytest.mark.parametrize("solver", ["stride", "retrace"])
def test_another_solvers_inversion_stops_a_stock_sampler_with_the_cure(rig, solver):
    latent = {"samples": rig.vae.encode(face())}
    for output in DDIMInvert.execute(rig.model, rig.empty, latent, 2, "none", solver).args[1:]:
        assert isinstance(output, ExecutionBlocker)
        assert "'ddim'" in output.message


def test_a_mask_is_cropped_with_its_drawing():
    scan = torch.ones(1, 300, 500, 3)
    scan[:, 200:264, 400:464] = DRAWING
    painted = (scan[..., 0] < 0.5).float()
    drawing, mask = PrepareDrawing.execute(scan, 64, "crop", False, mask=painted).args
    assert mask.sum() > 100
    assert torch.equal(mask > 0, drawing[..., 0] < 0.5)


def test_a_compiled_model_is_mixed(rig, wires):
    compiled = []
    rig.model = rig.model.clone()
    set_torch_compile_wrapper(rig.model, lambda graph, _: compiled.append(1) or graph.forward)
    start = rig.invert(outline_of(face()), layers="none")
    drawn = rig.sample(rig.mix(wires.reference, wires.photo), start)
    assert not compiled
    assert torch.equal(drawn, wires.rig.sample(wires.mixed, wires.start))


def test_an_upstream_patch_on_keys_and_values_acts_on_the_references(rig, wires):
    def in_mixed_blocks(q, k, v, block):
        return q, k, v * (0.5 if block["block"] in (("output", 10), ("output", 11)) else 1)

    after = wires.mixed.clone()
    for model in (rig.model, after):
        model.set_model_attn1_patch(in_mixed_blocks)
    before = rig.sample(rig.mix(wires.reference, wires.photo), wires.start)
    assert torch.equal(before, rig.sample(after, wires.start))
    assert relative_error(before, rig.sample(wires.mixed, wires.start)) > 0.01


def test_a_frame_with_no_subject_is_blank_and_costs_no_other(rig, weights):
    weights("u2netp")
    frames = torch.cat([samples.photo("coffee", (64, 96)), torch.zeros(1, 64, 96, 3)])
    sketches = rig.sketch(frames, DRAWING, foreground="u2netp")
    assert sketches[0].min() < 0.5 < sketches[1].min() == 1
    assert U2NetMask.execute(frames, "u2netp")[0].amax((1, 2)).round().tolist() == [1, 0]


def test_a_photo_with_no_line_is_said(rig):
    with pytest.raises(MixSAError, match="No line was found"):
        rig.sketch(torch.full((1, 64, 64, 3), 0.5), DRAWING)
