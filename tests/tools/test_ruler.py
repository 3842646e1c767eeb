"""The ruler that the tests measure strokes with."""

import pytest

from comfyui_mixsa.tests.measures import ruled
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
