"""Levelling scans, and the ruler that the tests measure strokes with."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.pictures.levelling import level_paper
from comfyui_mixsa.nodes.pictures import PrepareDrawing
from comfyui_mixsa.tests.graphs import ruled
from tools import samples
from tools.evaluation.widths import measure_strokes


def near(width):
    return pytest.approx(width, rel=0.25, abs=1)


@pytest.mark.parametrize("angle", [0, 0.3, 0.785])
@pytest.mark.parametrize("width", [2, 3, 5, 9, 14])
def test_lines_of_known_width_are_measured(width, angle):
    strokes = measure_strokes(ruled(width, 0.6, angle))
    assert strokes.width == pytest.approx(width, rel=0.12, abs=0.5)
    assert strokes.tone == pytest.approx(0.6, abs=0.08)


def test_a_grainy_stroke_is_measured_whole():
    for seed in range(3):
        assert measure_strokes(samples.drawing("charcoal", 320, seed)[0, ..., 0]).width == near(6)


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
    assert measure_strokes(levelled[0, ..., 0]).width == pytest.approx(
        measure_strokes(CLEAN[0, ..., 0]).width, rel=0.1
    )


def test_faint_pencil_is_strengthened_but_stays_faint():
    assert 0.3 < measure_strokes(level_paper(ruled(3, 0.08))).tone < 0.45
