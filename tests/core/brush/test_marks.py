"""What the brush draws, measured with rulers that are not its own."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import ndimage

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.levelling import prepare_drawing
from comfyui_mixsa.mixsa_core.pictures.tensors import resize, to_rgb
from comfyui_mixsa.tests.core.drawing import instant, outline_of, transfer
from comfyui_mixsa.tests.measures import ruled
from tools import samples
from tools.evaluation.widths import measure_strokes

CAMERA, ASTRONAUT = samples.photo("camera"), samples.photo("astronaut")
PEN, PENCIL, BRUSH, HATCHING = map(samples.starter, samples.MEDIA)
COAT, SKY = (slice(260, 300), slice(50, 90)), (slice(0, 100), slice(330, 512))
FACE = ASTRONAUT[:, 20:220, 125:325]
# In FACE at 512².
PUPILS, CHEEK = ((207, 200), (212, 311)), (slice(250, 275), slice(305, 330))


def one_line():
    page = torch.ones(1, 512, 512, 3)
    page[:, 255:258, 100:400] = 0
    return page


@pytest.mark.parametrize(("width", "tone"), [(1.5, 1), (3, 0.4), (6, 0.7), (10, 1)])
def test_a_line_takes_the_references_width_and_darkness_and_tapers(width, tone):
    ink = transfer(one_line(), to_rgb(ruled(width, tone, side=512)[None]))
    across = ink.sum(0) / tone
    assert across[200:300].mean() == pytest.approx(width, rel=0.25, abs=0.5)
    assert ink[:, 200:300].amax(0).mean() == pytest.approx(tone, abs=0.15)
    assert 0 < across[103] < 0.8 * across[200:300].mean()
    assert (ink[:, 250] * torch.arange(512)).sum() / ink[:, 250].sum() == pytest.approx(
        256, abs=0.6
    )
    assert ink[:245].max() == ink[:, :90].max() == 0


def test_lines_take_each_real_drawings_width(real_drawings):
    assert len(real_drawings) == 9
    outline = outline_of(CAMERA)
    for name, scan in real_drawings.items():
        if "lin_liang" in name:
            continue  # The ruler takes its washes for broad strokes. The brush shades with them.
        wanted = measure_strokes(prepare_drawing(scan, 512, "scale", True)[0, ..., 0])
        drawn = measure_strokes(1 - transfer(outline, scan))
        assert drawn.width == pytest.approx(wanted.width, rel=0.25, abs=1), name


@pytest.mark.parametrize("detector", ["teed", "flow"])
@pytest.mark.parametrize("width", [2, 4])
def test_an_illustrations_ink_is_found_once(detector, width, weights):
    weights("teed")
    page = torch.tensor([0.95, 0.8, 0.5]).repeat(1, 512, 512, 1)
    page[:, 60:450, 250 : 250 + width] = 0.05
    ink = instant(page, PEN, detector=detector)[100:400]
    assert {ndimage.label(row > 0.3)[1] for row in ink} == {1}
    assert abs(ink.sum(0).argmax() - (249.5 + width / 2)) <= 1


def test_each_medium_shades_a_black_surfaces_in_its_own_way():
    pen, pencil, brush, hatching = (
        instant(CAMERA, each) for each in (PEN, PENCIL, BRUSH, HATCHING)
    )
    assert all(ink[SKY].max() == 0 for ink in (pen, pencil, brush, hatching))
    assert (pen[COAT] == 0).float().mean() > 0.8
    assert brush[COAT].min() > 0.9
    # Grain is greys that vary. Hatching is ink with paper between, running one way.
    assert 0.2 < pencil[COAT].quantile(0.05) < pencil[COAT].quantile(0.95) - 0.15 < 0.75
    assert hatching[COAT].quantile(0.1) < 0.15 < 0.85 < hatching[COAT].quantile(0.9)
    gradients = np.stack(np.gradient(hatching[COAT][:20, :20].numpy())).reshape(2, -1)
    along, across = np.linalg.eigvalsh(gradients @ gradients.T)
    assert across > 2.5 * along


def test_beta_brings_in_tone_and_zeta_the_references_grain():
    tones = [instant(CAMERA, PENCIL, beta=beta)[COAT].mean() for beta in (0, 0.2, 0.5)]
    assert tones[0] < 0.06 < tones[1] < tones[2] - 0.1
    clean, grainy = (transfer(one_line(), PENCIL, zeta=z).sum(0)[150:350] for z in (0, 0.4))
    assert clean.std() < 0.01 < 0.03 < grainy.std()
    drawings = [instant(FACE, HATCHING, zeta=zeta) for zeta in (0, 0.4, 1)]
    assert 0 < (drawings[1] - drawings[0]).norm() < (drawings[2] - drawings[0]).norm()


@pytest.mark.parametrize("skin", [(1, 1, 1), (0.5, 0.38, 0.3)], ids=["light", "dark"])
@pytest.mark.parametrize("medium", samples.MEDIA)
def test_a_face_has_dark_eyes_and_clear_cheeks_on_any_skin(medium, skin):
    ink = instant(resize(FACE, (512, 512)) * torch.tensor(skin), samples.starter(medium))
    for y, x in PUPILS:
        assert F.avg_pool2d(ink[None, y - 8 : y + 9, x - 8 : x + 9], 5, 1).max() > 0.6
    assert ink[CHEEK].mean() < 0.2


def test_a_dark_backdrop_and_a_letterbox_are_paper():
    y, x = torch.meshgrid(*[torch.arange(512.0)] * 2, indexing="ij")
    ball = torch.where(torch.hypot(y - 256, x - 256) < 120, (1.45 - x / 330).clamp(0, 1), 0.1)
    ink = instant(to_rgb(ball[None]), PENCIL)
    assert ink[torch.hypot(y - 256, x - 256) > 128].max() == 0
    assert ink[240:270, 320:350].mean() > 0.1
    boxed = instant(F.pad(CAMERA, (0, 0, 30, 30, 40, 40)), PENCIL)
    assert boxed[:130, 360:].max() == boxed[:, :30].max() == 0
    assert boxed[300:340, 80:120].mean() > 0.3


def test_an_outline_serves_in_either_polarity_and_keeps_its_solids():
    outline = one_line()
    outline[:, 100:140, 100:160] = 0
    ink = transfer(outline, PEN)
    assert torch.equal(transfer(1 - outline, PEN), ink)
    assert ink[104:136, 104:156].min() > 0.8
    with pytest.raises(MixSAError, match="differ in shape"):
        transfer(outline, PEN, samples.photo("coffee"))


def test_a_large_photo_is_drawn_sharp_and_not_enlarged():
    ink = transfer(resize(one_line(), (2048, 2048)), to_rgb(ruled(4, 1, side=512)[None]))[:, 1000]
    assert ink.sum() == pytest.approx(16, rel=0.25)
    assert ((ink > 0.15) & (ink < 0.7)).sum() <= 3


@pytest.mark.parametrize(
    "odd",
    [lambda: 1 - HATCHING, lambda: resize(HATCHING, (4000, 4000)), lambda: 0.7 * HATCHING],
    ids=["inverted", "huge", "grey paper"],
)
def test_a_reference_as_people_save_it_draws_as_the_clean_one(odd):
    ours, clean = (F.avg_pool2d(instant(CAMERA, each)[None], 16) for each in (odd(), HATCHING))
    assert (ours - clean).abs().mean() < 0.015


@pytest.mark.parametrize(
    "reference", [resize(HATCHING, (48, 48)), ASTRONAUT], ids=["tiny", "photo"]
)
def test_a_poor_reference_still_draws_the_photo(reference):
    ink = instant(CAMERA, reference)
    assert ink[SKY].max() == 0
    assert ink[COAT].mean() > 0.15


def test_a_reference_with_nothing_to_learn_is_named():
    dot = torch.ones(1, 512, 512, 3)
    dot[:, 9:11, 9:11] = 0
    for reference, cause in (
        (torch.ones(1, 99, 99, 3), "blank"),
        (resize(PEN, (16, 16)), "16×16 pixels, too small"),
        (dot, "no strokes"),
    ):
        with pytest.raises(MixSAError, match=cause):
            instant(CAMERA, reference)
