"""Tufts and whiskers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from comfyui_mixsa.mixsa_core.finishing.colouring.animals import draw_whiskers
from comfyui_mixsa.mixsa_core.finishing.colouring.calming import flowing, middles_of
from comfyui_mixsa.mixsa_core.finishing.colouring.faces import Surfaces, faces_in, surfaces_in
from comfyui_mixsa.mixsa_core.finishing.colouring.features import Features
from comfyui_mixsa.mixsa_core.finishing.colouring.fur import Pelt
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import LOOK
from comfyui_mixsa.mixsa_core.finishing.vector.paths import inked
from comfyui_mixsa.mixsa_core.lines.meaning import meanings_of
from comfyui_mixsa.mixsa_core.pictures.filters import depth
from comfyui_mixsa.mixsa_core.pictures.tensors import size_of
from comfyui_mixsa.tests.core.drawing import network
from comfyui_mixsa.tests.core.finishing.rendering import drawn
from comfyui_mixsa.tests.core.finishing.scenes import scene_with
from tools import samples

SIZE, MM = (800, 800), 4
BODY = (100, 150, 700, 650)


def body_in_three_shapes(pen):
    pen.ellipse(BODY, outline=0, width=3)
    pen.line((400, 150, 400, 650), 0, 3)
    pen.line((400, 400, 700, 400), 0, 3)


INSIDE = drawn(lambda pen: pen.ellipse(BODY, 0), SIZE) < 0.5
LINES = drawn(body_in_three_shapes, SIZE) < 0.5
FURRY = Surfaces(fur=torch.full(SIZE, 0.3), hair=torch.full(SIZE, 0.1), grass=None)


def pelt_of(coat, noses=((130.0, 300),)):
    features = Features(MM, depth(INSIDE), noses=list(np.array(noses)))
    scene = scene_with(torch.zeros(1, *SIZE, 3), surfaces=coat)
    return Pelt.of(scene, INSIDE, LINES, features, 15 * MM)


def ink_of(coat):
    pelt = pelt_of(coat)
    return inked(pelt.tufted(flowing(middles_of(LINES))), 3, SIZE)


def test_tufts_stand_out_of_the_belly_and_not_the_back_and_every_shape_stays_closed():
    ink = ink_of(FURRY)
    standing_out = ink & (depth(~INSIDE) > 2 * MM)
    assert standing_out[500:].sum() > 200
    assert not standing_out[:200].any()
    cells, _ = ndimage.label(~ink.numpy())
    assert len({*cells[[5, 400, 300, 500], [5, 250, 500, 500]]}) == 4


def test_hairs_are_strewn_clear_of_the_lines():
    hairs = ink_of(FURRY) & (depth(INSIDE & ~LINES) > 3)
    assert ndimage.label(hairs.numpy(), np.ones((3, 3)))[1] in (9, 12, 15)
    assert depth(~LINES)[hairs].min() > 7 * MM


def test_a_jacket_stays_smooth():
    ink = ink_of(replace(FURRY, fur=FURRY.fur * (torch.arange(800) < 350)))
    added = ink & (depth(~LINES) > 3)
    assert added[:, :350].any()
    assert not added[:, 400:].any()


def test_a_short_coat_has_no_tufts_nor_has_what_lacks_a_nose():
    assert pelt_of(replace(FURRY, hair=FURRY.hair / 10)) is None
    assert pelt_of(FURRY, noses=()) is None


@pytest.mark.parametrize(("name", "count"), [("chelsea", 6), ("astronaut", 0)])
def test_a_cat_has_whiskers_and_a_woman_has_none(weights, name, count):
    weights("dinov2")
    photo, describer = samples.photo(name), network("dinov2")
    meanings, features = (
        meanings_of(photo, describer, LOOK),
        Features(2, torch.ones(size_of(photo))),
    )
    (face,) = faces_in(photo, meanings, describer, None)
    draw_whiskers(face, surfaces_in(photo, meanings).fur, features)
    assert len(features.strokes) == count
    assert sum(whisker[-1, 0] < face.nose.middle[0] for whisker in features.strokes) == count / 2


def test_a_tuft_does_not_lift_a_line_off_another_that_ends_on_it():
    pelt = Pelt(torch.ones(SIZE, dtype=torch.bool), depth(INSIDE), [], [np.zeros(2)], MM)
    side = np.linspace((120.0, 300), (120, 500), 201)
    for y in range(350, 450, 10):
        ink = inked(pelt.tufted([side, np.linspace((120.0, y), (150, y), 31)]), 3, SIZE)
        assert ink[:, :116].any()
        assert ndimage.label(ink.numpy(), np.ones((3, 3)))[1] == 1
