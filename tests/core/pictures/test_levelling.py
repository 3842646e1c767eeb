"""Scans and phone photos become dark strokes on white."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.pictures.levelling import level_paper, prepare_drawing
from comfyui_mixsa.tests.measures import ruled
from tools import samples
from tools.evaluation.widths import measure_strokes

SIDE = 512
Y, X = torch.meshgrid(*[torch.arange(float(SIDE))] * 2, indexing="ij")


def disc(y, x, radius):
    return torch.hypot(Y - y, X - x) < radius


def as_image(grey):
    return grey.float()[None, ..., None].repeat(1, 1, 1, 3)


DRAWING = samples.drawing("fine_pen", SIDE, seed=4)[0, ..., 0]


def levelled(grey):
    return prepare_drawing(as_image(grey), SIDE, "scale", True)[0, ..., 0]


@pytest.mark.parametrize("paper", [1, 0.85])
@pytest.mark.parametrize(
    "tone",
    [1 - (Y > 60) * (X > 130) / 3, 1 - disc(256, 256, 200) / 3, (Y > 0.57 * SIDE).float()],
    ids=["wash to the edge", "wash", "black sky"],
)
def test_a_wash_or_a_black_sky_is_left_as_it_is(tone, paper):
    assert (levelled(paper * DRAWING * tone) - DRAWING * tone).abs().mean() < 0.01


@pytest.mark.parametrize("flaw", ["shadow", "desk", "both"])
def test_a_phone_photo_gives_only_the_drawing(flaw):
    turned = ((X - 256) + 0.08 * (Y - 256), (Y - 256) - 0.08 * (X - 256))
    sheet = (turned[0].abs() < 205) & (turned[1].abs() < 220) | (flaw == "shadow")
    clean = DRAWING.where(disc(256, 256, 190), 1)
    noise = 0.01 * torch.randn(SIDE, SIDE, generator=torch.manual_seed(0))
    hand = torch.sigmoid((150 - torch.hypot((Y - 480) / 1.6, X - 330)) / 10) * (flaw != "desk")
    photo = (0.85 * clean).where(sheet, 0.3 + 0.04 * (X / 5).sin()) * (1 - 0.5 * hand) + noise
    result = levelled(photo.clamp(0, 1))
    assert (result[clean == 1] < 0.85).float().mean() < 0.005
    assert (result[clean < 0.3] < 0.5).float().mean() > 0.98


def test_of_the_real_drawings_only_the_white_on_black_is_inverted(real_drawings):
    for name, scan in real_drawings.items():
        for side in (64, 200, 1024):
            plain, level = (prepare_drawing(scan, side, "scale", on) for on in (False, True))
            inverted = ((plain - plain.mean()) * level).mean() < 0
            assert inverted == ("white_on_black" in name), (name, side)


def test_cropping_keeps_a_scans_own_strokes():
    scan = torch.ones(1, 900, 1200, 3)
    scan[:, :, :100] = 0
    scan[:, 600:728, 800:928] = drawing = samples.drawing("engraving", 128, seed=2)
    crop = prepare_drawing(scan, 128, "crop", False)
    assert crop.shape == drawing.shape
    assert 0.9 < (1 - crop).sum() / (1 - drawing).sum() < 1.1


def test_real_scans_come_out_as_dark_strokes_on_white(real_drawings):
    for name, scan in real_drawings.items():
        grey = prepare_drawing(scan, 256, "scale", True)
        assert (grey > 0.9).float().mean() > (0.2 if "piranesi" in name else 0.55), name
        assert grey.min() < 0.6, name


CLEAN = samples.drawing("charcoal", 128, seed=1)


@pytest.mark.parametrize(
    "scan",
    [
        CLEAN,
        1 - CLEAN,
        0.6 * CLEAN,
        CLEAN * torch.tensor([0.95, 0.85, 0.55]),
        CLEAN * torch.linspace(0.7, 0.95, 128)[:, None],
    ],
    ids=["clean", "white on black", "grey paper", "yellow paper", "uneven light"],
)
def test_a_scan_gives_the_clean_drawing(scan):
    levelled = prepare_drawing(scan, 128, "scale", True)
    assert (levelled - CLEAN).abs().mean() < 0.01
    assert measure_strokes(levelled[0, ..., 0]).width == pytest.approx(
        measure_strokes(CLEAN[0, ..., 0]).width, rel=0.1
    )


def test_faint_pencil_is_strengthened_but_stays_faint():
    assert 0.3 < measure_strokes(level_paper(ruled(3, 0.08))).tone < 0.45


def test_shading_that_runs_off_a_clean_page_is_no_shadow():
    shaded = DRAWING * (1 - 0.5 * torch.sigmoid((170 - torch.hypot(Y - 480, X - 400)) / 10))
    assert (levelled(shaded) - shaded).abs().mean() < 0.005
