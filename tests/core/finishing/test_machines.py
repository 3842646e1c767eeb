"""Wheels, windows and keys on a colouring page."""

import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from comfyui_mixsa.mixsa_core.finishing.colouring.faces import Face, Spot
from comfyui_mixsa.mixsa_core.finishing.colouring.features import CIRCLE
from comfyui_mixsa.mixsa_core.finishing.colouring.fittings import fittings_in
from comfyui_mixsa.mixsa_core.finishing.colouring.machines import Machinery, lifeless
from comfyui_mixsa.mixsa_core.finishing.colouring.ovals import Fitting
from comfyui_mixsa.mixsa_core.finishing.colouring.page import colouring_page
from comfyui_mixsa.mixsa_core.finishing.colouring.shapes import Design
from comfyui_mixsa.mixsa_core.finishing.vector.paths import enclosed
from comfyui_mixsa.mixsa_core.pictures.filters import blurred, borders_of, depth, outlines_of
from comfyui_mixsa.mixsa_core.pictures.tensors import resize, to_rgb
from comfyui_mixsa.tests.core.finishing.rendering import drawn
from comfyui_mixsa.tests.core.finishing.scenes import scene_with
from tools import samples

SQUARE = 0.9 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
ALL = torch.ones(800, 800, dtype=torch.bool)


def fitted(shape):
    return Fitting.along(outlines_of(enclosed([200 + shape], (400, 400)))[0], 10)


@given(st.booleans(), st.floats(15, 35), st.floats(-0.5, 0.5), st.floats(0, 3))
def test_a_wheel_or_a_window_is_known_from_any_side(is_oval, height, skew, turn):
    turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    shape = (CIRCLE if is_oval else SQUARE) @ [[30, 0], [skew * height, height]] @ turned
    found = fitted(shape)
    assert found.is_oval == is_oval
    areas = [enclosed([each], (400, 400)) for each in (found.outline(), 200 + shape)]
    assert (areas[0] != areas[1]).sum() < 0.1 * areas[1].sum()


def test_a_triangle_and_a_sliver_are_neither():
    assert not fitted(np.array([[0, -40], [40, 30], [-40, 30], [0, -40.0]]))
    assert not fitted(CIRCLE * (60, 3))


def test_real_coins_are_found_and_grass_gravel_and_fur_have_no_rows():
    def found_in(photo):
        return fittings_in(resize(photo, (800, 800)), [], ALL, 11, has_wheels=False)

    coins = to_rgb(torch.tensor(skimage.data.coins() / 255).float()[None])
    ovals = [each.middle for each in found_in(coins) if each.is_oval and each.width > 65]
    assert 20 <= len(ovals) <= 24
    assert (cdist(ovals, ovals) < 70).sum() == len(ovals)
    for name in ("grass", "gravel", "chelsea"):
        assert all(each.row == 1 for each in found_in(samples.photo(name)))


@pytest.mark.parametrize("side", [20, 50])
def test_a_checked_cloth_has_no_fittings(side):
    squares = torch.arange(18 * side) // side
    cloth = to_rgb(((squares[:, None] + squares) % 2).float()[None])
    assert not fittings_in(cloth, [], cloth[0, ..., 0] >= 0, 11, has_wheels=False)


def van(pen):
    pen.rectangle((80, 150, 720, 600), 170)
    pen.rectangle((110, 500, 690, 515), 90)
    for x in range(130, 680, 45):
        for y in (200, 260):
            pen.rectangle((x, y, x + 20, y + 20), 220)
    for x in (150, 540):
        pen.ellipse((x, 550, x + 110, 660), 20)


def scene_of(grey, faces=()):
    subject, none = (grey < 0.9).float(), torch.zeros(800, 800)
    contours = (3 * blurred(borders_of(subject).float(), 2)).clamp(max=1)
    photo = to_rgb(grey[None])
    return scene_with(photo, subject=subject, contours=contours, change=none, faces=faces)


@pytest.mark.parametrize(("difficulty", "windows"), [(0.5, 26), (0, 0)])
def test_each_small_window_is_a_shape_unless_the_crayon_is_too_thick(difficulty, windows):
    grey = drawn(van, (800, 800))
    design = Design(dpi=100, difficulty=difficulty, line_mm=1.6)
    page = colouring_page(1 - borders_of(grey).float(), design, scene_of(grey))
    areas = np.bincount(ndimage.label(page == 1)[0].ravel())
    assert (areas < 500).sum() == windows


def test_a_wheel_gets_a_hub_and_a_wavy_line_on_a_van_is_doubted():
    scene = scene_of(drawn(van, (800, 800)))
    thing = scene.subject > 0.5
    machinery = Machinery.of(scene, thing, depth(thing), 4, 11)
    hubs = [each[:-1].mean(0) for each in machinery.fittings if np.ptp(each[:, 1]) > 40]
    assert np.sort(hubs, 0) == pytest.approx(np.array([[205, 605], [595, 605]]), abs=4)
    assert machinery.doubt[400, 400] > 0.3 and machinery.doubt[500, 400] == 0


@pytest.mark.parametrize(("radius", "is_thing"), [(15, True), (60, False)])
def test_a_passenger_leaves_a_van_a_thing_and_a_large_face_does_not(radius, is_thing):
    face = Face(True, Spot(np.array([400, 400.0]), radius * np.eye(2)), [], None, None)
    scene = scene_of(drawn(van, (800, 800)), [face])
    assert bool(lifeless(scene, scene.subject.long()).any()) == is_thing
