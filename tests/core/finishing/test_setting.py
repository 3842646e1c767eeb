"""What a colouring page shows round its subject."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from comfyui_mixsa.mixsa_core.finishing.colouring.background import setting_round
from comfyui_mixsa.mixsa_core.finishing.colouring.faces import surfaces_in
from comfyui_mixsa.mixsa_core.finishing.colouring.ground import GRASSY, Ground
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import LOOK, Viewer
from comfyui_mixsa.mixsa_core.finishing.colouring.setting import Divide, divides_in
from comfyui_mixsa.mixsa_core.finishing.vector.paths import inked
from comfyui_mixsa.mixsa_core.lines.meaning import meanings_of
from comfyui_mixsa.mixsa_core.lines.parts import Parts
from comfyui_mixsa.mixsa_core.pictures.filters import blurred, borders_of, depth, rescaled
from comfyui_mixsa.tests.core.drawing import network
from comfyui_mixsa.tests.core.finishing.rendering import drawn
from comfyui_mixsa.tests.core.finishing.scenes import scene_with
from tools import samples

SIZE, MM = (800, 800), 4


def painted(shape, *place):
    return drawn(lambda pen: getattr(pen, shape)(place, 0), SIZE) < 0.5


BALL = painted("ellipse", 250, 200, 550, 600)
OUTLINE = depth(~borders_of(BALL)) < 1.5


def worth_of(thing, is_other_kind=True):
    """Of the best divide, when SAM has one sure mask of a thing that lies behind the ball."""
    mask = thing & ~BALL
    logits = rescaled((depth(mask) - depth(~mask)).clamp(-16, 16) / 2, (200, 200))
    kinds = (rescaled(mask.float(), (LOOK, LOOK)) > 0.3) & is_other_kind
    photo = (0.9 - 0.6 * mask)[None, ..., None].expand(1, -1, -1, 3)
    parts = Parts(logits[None], (slice(0, 800),) * 2, SIZE)
    found = divides_in(parts, photo, torch.eye(2)[kinds.long()], BALL.float())
    return found[0].worth if found else 0


@pytest.mark.parametrize(
    ("thing", "is_drawn"),
    [
        pytest.param(painted("rectangle", 0, 450, 800, 800), True, id="field"),
        pytest.param(painted("polygon", 380, 585, 400, 565, 730, 730, 715, 752), True, id="ski"),
        pytest.param(painted("ellipse", 500, 330, 700, 530), False, id="blob on the subject"),
        pytest.param(painted("ellipse", 40, 600, 200, 760), False, id="blob by itself"),
        pytest.param(painted("rectangle", 620, 620, 800, 800), False, id="corner"),
        pytest.param(painted("ellipse", 280, 220, 574, 600), False, id="halo"),
    ],
)
def test_a_sweeping_line_and_a_ski_are_drawn_and_a_blob_is_not(thing, is_drawn):
    assert (worth_of(thing) > 0.55) == is_drawn


def test_a_shadows_edge_across_one_lawn_is_left_out():
    assert worth_of(painted("rectangle", 0, 450, 800, 800), is_other_kind=False) < 0.55


def across(y, stop=800):
    return np.stack([np.arange(-5.0, stop + 5), np.full(stop + 10, y)], 1)


def test_a_divide_goes_behind_the_subject_once_and_one_that_closes_nothing_is_left_out():
    divides = [Divide(across(400), 1), Divide(across(406), 1), Divide(across(700, 300), 1)]
    added = setting_round(BALL, OUTLINE, [*divides, Divide(across(100), 0.4)], 0.5, 18)
    assert not (added & BALL).any()
    assert added[395:405].sum() == added.sum()
    assert ndimage.label(~(added | OUTLINE))[1] == 3


def test_a_portrait_takes_only_the_clearest_divides():
    bust = painted("ellipse", 100, 200, 700, 1400)
    added = setting_round(bust, borders_of(bust), [Divide(across(100), 0.7)], 0.5, 18)
    assert not added.any()
    assert setting_round(BALL, OUTLINE, [Divide(across(100), 0.7)], 0.5, 18).any()


def ground_of(colour, streaks=0.0, grass=0.0, inside=BALL):
    noise = torch.randn(200, 20, generator=torch.Generator().manual_seed(0))
    photo = torch.tensor(colour) + streaks * blurred(rescaled(noise, SIZE), 1)[None, ..., None]
    return Ground.of(scene_with(photo.clamp(0, 1), grass=grass), inside, MM)


BLUE, SAND = (0.2, 0.4, 0.7), (0.8, 0.65, 0.45)


@pytest.mark.parametrize(
    ("ground", "has_horizon", "stroke_mm"),
    [
        pytest.param({"colour": SAND, "grass": 0.4}, True, (0.8, 10), id="dry grass"),
        pytest.param({"colour": BLUE, "streaks": 0.05}, True, (26, 1.8), id="water"),
        pytest.param({"colour": SAND, "streaks": 0.05}, True, None, id="sand"),
        pytest.param({"colour": (0.3, 0.5, 0.25), "streaks": 0.05}, True, None, id="mown lawn"),
        pytest.param({"colour": BLUE}, False, None, id="sky"),
    ],
)
def test_grass_gets_tufts_water_ripples_and_the_sky_no_ground(ground, has_horizon, stroke_mm):
    ground = ground_of(**ground)
    lines = OUTLINE | inked(horizon := ground.horizon(OUTLINE), 3, SIZE) & ~BALL
    signs = ground.signs(lines)
    assert (bool(horizon), bool(signs)) == (has_horizon, bool(stroke_mm))
    if signs:
        assert np.ptp(signs[1], axis=0) / MM == pytest.approx(stroke_mm, abs=0.1)
        assert depth(~(lines | BALL))[inked(signs, 3, SIZE)].min() > MM


def test_there_is_no_second_horizon_and_no_ground_round_a_bust():
    for skyline in (across(300), across(150), across(400, 250)):
        assert not ground_of(SAND, grass=0.4).horizon(OUTLINE | inked([skyline], 3, SIZE))
    bust = painted("ellipse", 200, 200, 600, 1400)
    ground = ground_of(SAND, grass=0.4, inside=bust)
    assert not ground.horizon(borders_of(bust)) + ground.signs(borders_of(bust))


def test_a_lawn_is_grass_and_a_wooden_table_is_not():
    def score(name, rows, columns):
        photo = samples.photo(name, SIZE)
        grass = surfaces_in(photo, meanings_of(photo, network("dinov2"), LOOK)).grass
        return grass[rows, columns].median()

    assert score("camera", slice(550, 780), slice(650, 790)) > GRASSY
    assert score("coffee", slice(650, 790), slice(650, 790)) < GRASSY / 2


def test_the_edge_of_a_real_field_is_found():
    viewer = Viewer(network("dinov2"), network("sam2"), network("u2netp"))
    setting = viewer.scene_of(samples.photo("camera"), SIZE).setting
    ink = inked([each.path for each in setting if each.worth > 0.55], 3, SIZE)
    assert ink[270:400, 620:780].any(0).all()
    assert not ink[:150].any()
