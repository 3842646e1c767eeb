"""What the method and its controls do, on the trained miniature."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.attention import CaptureRefAttention
from comfyui_mixsa.nodes.contact_sheet import ContactSheet
from comfyui_mixsa.tests.graphs import outline_of
from comfyui_mixsa.tests.measures import correlation, face, psnr, relative_error
from tools import samples

SIDE = 96
STEPS = 8
LEFT = (torch.arange(SIDE) < SIDE // 2).float().expand(1, SIDE, SIDE)


class Studio:
    def __init__(self, rig):
        self.rig, self.outline = rig, outline_of(face(SIDE))
        self.drawings = {name: samples.drawing(name, SIDE, seed=3) for name in ("marker", "pencil")}
        self.bold, self.faint = map(self.invert, self.drawings.values())
        self.photo, self.start = self.invert(face(SIDE)), self.invert(self.outline)
        self.unmixed = rig.draw(rig.model, self.start)

    def invert(self, image):
        return self.rig.invert(image, STEPS, solver="retrace")

    def draw(self, *references, **settings):
        """Each reference is an inversion, or one with Capture Ref Attention's other inputs."""
        chain = ()
        for each in references:
            inversion, inputs = each if isinstance(each, tuple) else (each, {})
            chain = CaptureRefAttention.execute(inversion, references=chain, **inputs)[0]
        return self.rig.draw(self.rig.mix(chain, self.photo, **settings), self.start)

    def leak(self, **settings):
        change = self.draw(self.bold, **settings) - self.draw(self.bold, **{**settings, "zeta": 0})
        return correlation(change, self.drawings["marker"]) * float(change.std())


@pytest.fixture(scope="module")
def studio(miniature):
    with torch.inference_mode():
        return Studio(miniature)


def ink(picture):
    return float(1 - picture.mean())


def by_half(one, other):
    """The mean difference in the left third and in the right third."""
    difference = (one - other).abs()
    return difference[:, :, : SIDE // 3].mean(), difference[:, :, -SIDE // 3 :].mean()


# DDIM's own error is large on a real photo, a kind of picture that the miniature barely knows.
@pytest.mark.parametrize(
    ("solver", "steps", "floors"), [("ddim", 50, (40, 20)), ("retrace", 3, (60, 60))]
)
def test_invert_then_sample_restores_the_picture(rig, solver, steps, floors):
    pictures = torch.cat([outline_of(face()), face()])
    restored = rig.draw(rig.model, rig.invert(pictures, steps, "none", solver))
    for ours, encoded, decibels in zip(
        restored, rig.vae.decode(rig.vae.encode(pictures)), floors, strict=True
    ):
        assert psnr(ours, encoded) > decibels


def test_a_nearly_white_page_stays_white(rig):
    page = torch.ones(1, 64, 64, 3)
    page[:, 8:10, 8:24] = 0
    assert rig.draw(rig.model, rig.invert(page, 25, "none"))[:, 24:].min() > 231 / 255


def test_a_faint_reference_gives_fainter_ink_than_a_bold_one(studio):
    assert ink(studio.draw(studio.faint)) < 0.8 * ink(studio.draw(studio.bold))


def test_a_higher_zeta_brings_more_of_the_reference(studio):
    assert 0 < studio.leak(zeta=0.4) < studio.leak(zeta=0.9)


def test_a_higher_beta_brings_more_of_the_photo(studio):
    change = studio.draw(studio.bold, zeta=0, beta=1) - studio.draw(studio.bold, zeta=0, beta=0)
    assert correlation(change, face(SIDE).mean(-1, keepdim=True).expand_as(change)) > 0.1


def test_best_match_halves_the_leak(studio):
    assert abs(studio.leak(zeta=0.6, reference_queries="best_match")) < studio.leak(zeta=0.6) / 2


def test_blending_lies_between_the_styles_and_meets_each_at_its_end(studio):
    bold, faint = studio.draw(studio.bold), studio.draw(studio.faint)

    def blend(weight):
        return studio.draw(
            (studio.faint, {"weight": 1 - weight}), (studio.bold, {"weight": weight})
        )

    assert torch.equal(blend(0), faint)
    assert torch.equal(blend(1), bold)
    assert relative_error(blend(0.999), bold) < 0.02 * relative_error(faint, bold)
    assert ink(faint) < ink(blend(0.3)) < ink(blend(0.7)) < ink(bold)
    with pytest.raises(MixSAError, match="weight 0"):
        studio.draw((studio.bold, {"weight": 0}))


def test_a_mask_picks_the_strokes_to_learn_from(studio):
    halves = torch.where(LEFT[..., None] > 0, *studio.drawings.values())
    both = studio.invert(halves)
    bold, faint = (studio.draw((both, {"mask": mask})) for mask in (LEFT, 1 - LEFT))
    assert ink(faint) < 0.9 * ink(bold)
    with pytest.raises(MixSAError, match="mark some of the reference"):
        studio.draw((both, {"mask": 0 * LEFT}))


def test_a_region_picks_where_a_style_applies(studio):
    bold, faint = studio.draw(studio.bold), studio.draw(studio.faint)
    two = studio.draw(studio.faint, (studio.bold, {"region": LEFT}))
    assert by_half(two, bold)[0] < by_half(two, faint)[0] / 2
    assert by_half(two, faint)[1] < by_half(two, bold)[1] / 2
    alone = studio.draw((studio.faint, {"region": LEFT}))
    styled, untouched = by_half(alone, studio.unmixed)
    assert untouched < styled / 3


def test_zeta_and_beta_by_region(studio):
    inside, outside = (
        studio.draw(studio.bold, zeta=0.1, beta=1),
        studio.draw(studio.bold, zeta=0.9, beta=0),
    )
    both = studio.draw(studio.bold, zeta=0.9, beta=0, region=LEFT, region_zeta=0.1, region_beta=1)
    assert by_half(both, inside)[0] < by_half(both, outside)[0] / 2
    assert by_half(both, outside)[1] < by_half(both, inside)[1] / 2


def test_a_shorter_span_has_less_effect(studio):
    spans = ({}, {"start": 0.4}, {"start": 0.4, "end": 0.7}, {"start": 0.999})
    effects = [relative_error(studio.draw(studio.faint, **span), studio.unmixed) for span in spans]
    assert effects[0] > effects[1] > effects[2] > 1e-3 > effects[3]
    with pytest.raises(MixSAError, match="start before"):
        studio.draw(studio.faint, start=0.6, end=0.4)


def test_guidance_steps_past_the_mixed_prediction(studio):
    inks = [ink(studio.draw(studio.faint, guidance=scale)) for scale in (0.5, 1, 1.5)]
    assert inks[0] > inks[1] > inks[2]
    assert relative_error(studio.draw(studio.faint, guidance=0), studio.unmixed) < 1e-4


def test_contrast_scales_the_attention_logits(studio, rig):
    def sharpen(q, k, v, block):
        return (1.5 * q if block["block"] in (("output", 10), ("output", 11)) else q), k, v

    by_hand = rig.mix(CaptureRefAttention.execute(studio.bold)[0], studio.photo)
    by_hand.set_model_attn1_patch(sharpen)
    sharpened = studio.draw(studio.bold, contrast=1.5)
    assert relative_error(sharpened, rig.draw(by_hand, studio.start)) < 1e-4
    assert relative_error(sharpened, studio.draw(studio.bold)) > 1e-2


def test_the_contact_sheet_inverts_nothing(studio, rig):
    reference = CaptureRefAttention.execute(studio.bold)[0]
    sheet = ContactSheet.execute(
        rig.model, rig.vae, reference, studio.photo, studio.start, "0, 0.8", "0.5"
    )[0]
    assert rig.spent() == 2 * STEPS
    assert sheet.shape[1] // SIDE == 1
    assert sheet.shape[2] // SIDE == 2
