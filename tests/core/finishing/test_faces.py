"""Finding and drawing faces. The probe was fitted to the sample photos, and to none of LFW's."""

import math

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.finishing.colouring import faces
from comfyui_mixsa.mixsa_core.finishing.colouring.animals import draw_animal
from comfyui_mixsa.mixsa_core.finishing.colouring.features import Features
from comfyui_mixsa.mixsa_core.finishing.colouring.people import draw_person
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import LOOK, Viewer
from comfyui_mixsa.mixsa_core.lines.foreground import missed_by, subject_if_any
from comfyui_mixsa.mixsa_core.lines.meaning import meanings_of
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import resize, size_of, to_rgb
from comfyui_mixsa.tests.core.drawing import network
from tools import samples

pytestmark = pytest.mark.usefixtures("networks")


@pytest.fixture
def networks(weights):
    weights("dinov2"), weights("u2netp")


def faces_in(photo, size=None):
    photo, describer = resize(photo, size or size_of(photo)), network("dinov2")
    return faces.faces_in(photo, meanings_of(photo, describer, LOOK), describer, None)


def features_of(photo, mm):
    (face,), drawn = faces_in(photo), Features(mm, torch.full(size_of(photo), 99.0))
    (draw_person if face.is_person else draw_animal)(face, photo, drawn)
    drawn.set_dots(drawn.room < 0)
    return drawn


def middles(shapes):
    return np.array(sorted(shape[:-1].mean(0).tolist() for shape in shapes))


def test_each_stranger_in_a_crowd_gets_a_face_of_their_own():
    crowd = np.block([list(row) for row in skimage.data.lfw_subset()[:6].reshape(2, 3, 25, 25)])
    faces = faces_in(to_rgb(torch.tensor(crowd).float()[None]), (400, 600))
    assert len({tuple(face.nose.middle // 200) for face in faces}) == len(faces) == 6
    for face in faces:
        assert face.is_person and face.eyes
        for eye in face.eyes:
            assert (eye.middle // 200 == face.mouth.middle // 200).all()
            assert eye.middle[1] < face.nose.middle[1] < face.mouth.middle[1]


def test_a_woman_and_a_cat_cheek_to_cheek_keep_their_own_eyes():
    woman = resize(samples.photo("astronaut")[:, 20:200, 150:268], (450, 295))
    cat = resize(samples.photo("chelsea")[:, :, 130:400], (450, 405))
    hers, its = sorted(faces_in(torch.cat([woman, cat], 2)), key=lambda face: not face.is_person)
    assert hers.is_person and not its.is_person
    assert [eye.middle[0] < 295 for eye in hers.eyes + its.eyes] == [True, True, False, False]


def test_an_eye_on_the_outline_or_a_line_steps_clear_of_it_and_another_stays():
    drawn = Features(4, (torch.arange(200.0) - 50).clamp(min=0).expand(200, -1))
    drawn.dots.extend((np.array([x, 100.0]), 6) for x in (49, 120, 162))
    drawn.set_dots((torch.arange(200) == 160).expand(200, -1))
    assert middles(drawn.black) == pytest.approx(np.c_[[62.5, 120, 172.5], [100] * 3], abs=1)


def test_two_eyes_that_would_run_together_are_one():
    drawn = Features(4, torch.full((200, 200), 99.0))
    drawn.dots.extend((np.array([x, 100.0]), 4) for x in (100, 108))
    drawn.set_dots(drawn.room < 0)
    assert len(drawn.black) == 1


def test_a_profile_has_a_brow_and_a_smile_that_ends_at_its_outline():
    def spot(x, y, radius=6):
        return faces.Spot(np.array([x, y], float), radius * np.eye(2))

    drawn = Features(4, (torch.arange(300.0) - 100).clamp(min=0).expand(300, -1))
    face = faces.Face(True, spot(125, 140, 30), [spot(125, 100)], None, spot(102, 180))
    draw_person(face, torch.full((1, 300, 300, 3), 0.5), drawn)
    brow, smile = drawn.strokes
    assert brow[:, 1].max() < 90
    assert 99 < smile[:, 0].min() < 106 and np.ptp(smile[:, 0]) > 25


def test_a_cats_jaw_runs_from_beside_one_eye_under_its_nose_to_beside_the_other():
    (jaw,) = features_of(samples.photo("chelsea"), 2).chins
    left, right = sorted(jaw[[0, -1]].tolist())
    assert left[0] < 137 and right[0] > 341
    assert max(left[1], right[1]) < 160
    assert 262 < jaw[:, 1].max() < 350


def test_wheels_and_lamps_are_no_eyes():
    assert not faces_in(from_pillow(Image.fromarray(skimage.data.stereo_motorcycle()[0])))


@pytest.mark.parametrize(("mm", "glints", "strokes"), [(2, 2, 11), (6, 0, 2)])
def test_a_large_face_is_a_portrait_and_a_small_one_dots_and_a_smile(mm, glints, strokes):
    drawn = features_of(samples.photo("astronaut"), mm)
    assert middles(drawn.black) == pytest.approx(np.array([[203, 101], [247, 104]]), abs=2.5)
    assert (len(drawn.glints), len(drawn.strokes)) == (glints, strokes)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_someone_lying_down_smiles_the_right_way_up(turns):
    drawn = features_of(samples.photo("astronaut").rot90(turns, (1, 2)), 2)
    smile, eyes = drawn.strokes[-2], middles(drawn.black).mean(0)
    corners = (smile[0] + smile[-1]) / 2
    assert math.dist(corners, eyes) + 1 < math.dist(smile[len(smile) // 2], eyes)


def test_glasses_are_drawn_only_on_those_who_wear_them():
    def rings(photo):
        return [s for s in features_of(photo, 2).strokes if math.dist(s[0], s[-1]) < 0.1]

    wearing = Image.fromarray(skimage.data.astronaut())
    pen = ImageDraw.Draw(wearing)
    for x, y in ((203, 101), (247, 104)):
        pen.rounded_rectangle((x - 17, y - 10, x + 17, y + 15), 7, outline="black", width=2)
    pen.line((220, 98, 230, 99), "black", 2)
    assert middles(rings(from_pillow(wearing))) == pytest.approx(
        np.array([[203, 104], [247, 107]]), abs=3
    )
    assert not rings(samples.photo("astronaut"))


def test_a_cat_has_irises_to_colour_a_black_nose_and_a_muzzle():
    drawn = features_of(samples.photo("chelsea"), 2)
    assert middles(drawn.outlined) == pytest.approx(np.array([[171, 116], [318, 136]]), abs=5)
    assert middles(drawn.black)[1] == pytest.approx([264, 246], abs=8)
    assert len(drawn.strokes) == 2 and all(curl[1:, 1].min() > 255 for curl in drawn.strokes)


def test_a_nose_that_is_as_black_as_its_face_is_drawn_all_the_same():
    eyes = [faces.Spot(np.array([x, 80.0]), 10 * np.eye(2)) for x in (100, 200)]
    nose, drawn = faces.Spot(np.array([150, 150.0]), 20 * np.eye(2)), Features(4, torch.ones(1, 1))
    draw_animal(faces.Face(False, None, eyes, nose, None), torch.full((1, 300, 300, 3), 0.1), drawn)
    assert middles(drawn.black) == pytest.approx(nose.middle[None], abs=1)


def test_a_mask_of_half_a_thing_is_made_whole_and_a_whole_one_is_left():
    photo = samples.photo("coffee")
    whole = subject_if_any(photo, network("u2netp"))
    meanings, half = meanings_of(photo, network("dinov2"), 36), whole.clone()
    half[:, 290:] = 0
    missed, lost = missed_by(half, meanings, photo), whole - half > 0.5
    assert missed[lost].float().mean() > 0.8 and missed[whole < 0.5].float().mean() < 0.1
    assert not missed_by(whole, meanings, photo).any()


def test_a_small_subject_is_enlarged_and_a_large_one_keeps_its_photo():
    viewer = Viewer(network("dinov2"), None, network("u2netp"))
    portrait, wide = samples.photo("astronaut"), torch.full((1, 500, 1500, 3), 0.7)
    wide[:, 150:350, 900:1200] = samples.photo("coffee", (200, 300))
    assert (viewer.framed(wide)[0].std(-1) > 0.02).float().mean() > 0.4
    assert torch.equal(viewer.framed(portrait), samples.photo("astronaut", (800, 800)))
