"""Levelling scans, and giving an outline a drawing's line width and tone."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.pictures.levelling import level_paper, strokes_of
from comfyui_mixsa.mixsa_core.pictures.strokes import measure_strokes
from comfyui_mixsa.mixsa_core.pictures.tensors import to_rgb
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.pictures import PrepareDrawing
from tools import samples


def ruled(width, tone, angle=0.3):
    y, x = torch.meshgrid(torch.arange(200.0), torch.arange(200.0), indexing="ij")
    across = x * torch.tensor(angle).cos() + y * torch.tensor(angle).sin()
    return 1 - tone * (width / 2 + 0.5 - (across % 50 - 25).abs()).clamp(0, 1)


def near(width):
    return pytest.approx(width, rel=0.25, abs=1)


@pytest.mark.parametrize("angle", [0, 0.3, 0.785])
@pytest.mark.parametrize("width", [2, 3, 5, 9, 14])
def test_lines_of_known_width_are_measured(width, angle):
    strokes = measure_strokes(ruled(width, 0.6, angle))
    assert strokes.width == pytest.approx(width, rel=0.12, abs=0.5)
    assert strokes.tone == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize(("width", "tone"), [(1.5, 1), (3, 0.4), (6, 0.7), (12, 1)])
def test_a_matched_line_has_the_known_width_by_its_ink(width, tone):
    step = torch.zeros(1, 100, 100, 3)
    step[:, :, 50:] = torch.linspace(0.6, 1, 50)[:, None]
    line = EdgeInit.execute(step, "canny", 0.55, reference=to_rgb(ruled(width, tone)[None]))[0]
    ink = 1 - line[0, 50, :, 0]
    assert ink.sum() / tone == near(width)
    assert ink.max() == pytest.approx(tone, abs=0.15)


def test_a_grainy_stroke_is_measured_whole():
    for seed in range(3):
        assert strokes_of(samples.drawing("charcoal", 320, seed)[0, ..., 0]).width == near(6)


def test_the_outline_takes_each_real_drawings_strokes(real_drawings, weights):
    weights("teed")
    photo = samples.photo("camera", (256, 256))
    assert len(real_drawings) == 9
    for name, scan in real_drawings.items():
        reference = PrepareDrawing.execute(scan, 512, "scale", True)[0]
        wanted = measure_strokes(reference[0, ..., 0])
        matched = measure_strokes(
            EdgeInit.execute(photo, "teed", 0.55, reference=reference)[0][0, ..., 0]
        )
        assert matched.width == near(wanted.width), name
        assert matched.tone == pytest.approx(wanted.tone, abs=0.15), name


def test_real_scans_come_out_as_dark_strokes_on_white(real_drawings):
    for name, scan in real_drawings.items():
        grey = PrepareDrawing.execute(scan, 256, "scale", True)[0]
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
    levelled = PrepareDrawing.execute(scan, 128, "scale", True)[0]
    assert (levelled - CLEAN).abs().mean() < 0.01
    assert strokes_of(scan[0].mean(-1)).width == pytest.approx(
        strokes_of(CLEAN[0, ..., 0]).width, rel=0.1
    )


def test_faint_pencil_is_strengthened_but_stays_faint():
    assert 0.3 < measure_strokes(level_paper(ruled(3, 0.08))).tone < 0.45
