"""Our nodes against the paper's procedure on diffusers, on the same weights."""

import comfy.model_base
import comfy.samplers
import pytest
import torch
from comfy_extras.nodes_custom_sampler import SamplerCustom

from comfyui_mixsa.nodes.attention import CaptureRefAttention
from comfyui_mixsa.tests.graphs import Rig, outline_of, prompt
from comfyui_mixsa.tests.measures import face, relative_error
from tools import samples
from tools.benchmark.literal import LiteralMixSA, diffusers_unet
from tools.miniature import text

STEPS = 5
TOLERANCE = 1e-3


class Both:
    """The miniature with text, whose prompts matter, in both implementations."""

    def __init__(self, prediction="V_PREDICTION", layers=(10, 11), precision=torch.float32):
        model, clip, vae, _ = text.load(precision=precision)
        base = model.model
        base.model_sampling = comfy.model_base.model_sampling(
            base.model_config, comfy.model_base.ModelType[prediction]
        )
        self.rig = rig = Rig(model, clip, vae)
        self.literal = LiteralMixSA(
            diffusers_unet(base).float(), STEPS, layers, prediction != "EPS"
        )
        pictures = (face(), outline_of(face()), samples.drawing("marker", 64))
        self.photo, self.outline, reference = (rig.invert(picture, STEPS) for picture in pictures)
        self.reference = CaptureRefAttention.execute(reference)[0]
        latents = (base.process_latent_in(vae.encode(picture)) for picture in pictures)
        self.inverted = [self.literal.invert(latent, rig.empty[0][0], True) for latent in latents]

    def ours(self, zeta, beta, positive=None):
        mixed = self.rig.mix(self.reference, self.photo, zeta, beta)
        return self.rig.model.model.process_latent_in(
            self.rig.sample(mixed, self.outline, positive=positive)
        )

    def theirs(self, zeta, beta, positive=None):
        (_, photo), (start, _), (_, reference) = self.inverted
        prompts = torch.cat([self.rig.empty[0][0], (positive or self.rig.empty)[0][0]])
        return self.literal.sample(start, prompts, reference, photo, zeta, beta)


@pytest.fixture(scope="module")
def both():
    with torch.inference_mode():
        return Both()


@pytest.mark.parametrize(("zeta", "beta"), [(0.4, 0.5), (0, 0), (1, 0.5), (0.6, 1), (0.2, 0)])
def test_agrees_with_the_paper(both, zeta, beta):
    assert relative_error(both.ours(zeta, beta), both.theirs(zeta, beta)) < TOLERANCE


def test_agrees_under_guidance_by_a_real_prompt(both):
    guided = both.ours(0.4, 0.5, prompt(1, 77))
    assert relative_error(guided, both.theirs(0.4, 0.5, prompt(1, 77))) < TOLERANCE
    assert relative_error(guided, both.ours(0.4, 0.5)) > 10 * TOLERANCE


def test_agrees_on_an_epsilon_model():
    both = Both("EPS")
    assert relative_error(both.ours(0.4, 0.5), both.theirs(0.4, 0.5)) < TOLERANCE


def test_half_precision_stays_far_nearer_than_another_zeta(both):
    half = Both(precision=torch.float16).ours(0.4, 0.5)
    right, other = (relative_error(half, both.theirs(zeta, 0.5)) for zeta in (0.4, 0.6))
    assert right < other / 4


def test_the_comparison_notices_a_flipped_zeta(both):
    assert relative_error(both.ours(0.4, 0.5), both.theirs(0.6, 0.5)) > 3 * TOLERANCE


def test_the_comparison_notices_a_layer_off_by_one():
    both = Both(layers=(9, 10))
    assert relative_error(both.ours(0.4, 0.5), both.theirs(0.4, 0.5)) > 3 * TOLERANCE


def test_a_stock_sampler_gives_the_same_latent(both):
    rig, outline = both.rig, both.outline
    mixed, euler = rig.mix(both.reference, both.photo), comfy.samplers.sampler_object("euler")
    sample = getattr(SamplerCustom(), SamplerCustom.FUNCTION)
    theirs = sample(
        mixed, False, 0, 1, rig.empty, rig.empty, euler, outline.sigmas, {"samples": outline.latent}
    )
    assert relative_error(rig.sample(mixed, outline), theirs[0]["samples"]) < 1e-4


@pytest.mark.parametrize(
    "guidance",
    [
        {"cfg": 1.0},
        {"cfg": 7.5, "positive": prompt(1, 77)},
        {"cfg": 7.5, "positive": prompt(1, 154)},
        # Lengths that the host cannot batch, so that it runs the two prompts apart.
        {"cfg": 7.5, "positive": prompt(1, 13)},
    ],
)
def test_each_picture_of_a_batch_equals_its_single_run(both, guidance):
    rig = both.rig
    photos = torch.cat(
        [face(48), samples.photo("coffee", (48, 48)), samples.photo("camera", (48, 48))]
    )

    def run(batch):
        mixed = rig.mix(both.reference, rig.invert(batch, 2))
        return rig.sample(mixed, rig.invert(outline_of(batch), 2, "none"), **guidance)

    for together, alone in zip(run(photos), photos.split(1), strict=True):
        assert relative_error(together, run(alone)[0]) < TOLERANCE
