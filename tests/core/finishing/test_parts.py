"""A photo's parts and markings, as a colouring page takes them."""

from dataclasses import replace

import pytest
import torch

from comfyui_mixsa.mixsa_core.finishing.colouring.faces import Face
from comfyui_mixsa.mixsa_core.finishing.colouring.markings import markings_of
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import Viewer
from comfyui_mixsa.mixsa_core.lines.foreground import subject_if_any
from comfyui_mixsa.mixsa_core.lines.meaning import kin_of, meanings_of
from comfyui_mixsa.mixsa_core.lines.parts import Parts
from comfyui_mixsa.mixsa_core.pictures.filters import borders_of, depth, peak_within
from comfyui_mixsa.mixsa_core.pictures.tensors import resize
from comfyui_mixsa.tests.core.drawing import network
from comfyui_mixsa.tests.core.finishing.rendering import drawn
from comfyui_mixsa.tests.core.finishing.scenes import scene_with
from tools import samples

SIZE = (800, 800)


@pytest.fixture(scope="module")
def cameraman(weights):
    weights("dinov2"), weights("sam2"), weights("u2netp")
    with torch.inference_mode():
        photo = samples.photo("camera", SIZE)
        return photo, subject_if_any(photo, network("u2netp"))


@pytest.fixture(scope="module")
def parts(cameraman):
    photo, subject = cameraman
    with torch.inference_mode():
        return Parts.of(photo, meanings_of(photo, network("dinov2"), 36), subject, network("sam2"))


def test_a_coat_has_a_contour_and_grass_has_none(cameraman, parts):
    contours, coat = parts.contours(), cameraman[1] > 0.5
    assert peak_within(contours, 4)[200:400, :200][borders_of(coat)[200:400, :200]].mean() > 0.7
    assert contours[600:, 300:][depth(~coat)[600:, 300:] > 25].mean() < 0.15


def test_a_mask_loses_a_piece_of_sky_gains_a_piece_of_coat_and_keeps_what_is_held(cameraman, parts):
    rough = cameraman[1].clone()
    sky, coat = (slice(60, 160), slice(40, 140)), (slice(400, 500), slice(60, 160))
    rough[sky], rough[coat] = 1, 0
    kin = kin_of(rough, meanings_of(cameraman[0], network("dinov2"), 36))
    whole = parts.completed(rough, kin) > 0.5
    assert whole[225:250, 430:490].float().mean() > 0.9  # The camera, which is no kin of his.
    assert whole[sky].float().mean() < 0.05
    assert whole[coat].float().mean() > 0.95


def test_two_people_side_by_side_are_two_things(cameraman):
    woman = resize(samples.photo("astronaut")[:, :, 100:340], (800, 400))
    pair = torch.cat([woman, woman.flip(2)], 2)
    scene = Viewer(network("dinov2"), network("sam2"), network("u2netp")).scene_of(pair, SIZE)
    left, right = (int(scene.things[500:700, x : x + 100].median()) for x in (50, 650))
    assert 0 != left != right != 0


def test_a_mask_with_two_heads_in_it_is_no_thing():
    left, right = (torch.where(side, 9.0, -9).expand(80, -1) for side in halves(80))
    logits = torch.stack([left] * 6 + [right] * 6 + [left.maximum(right)] * 20)
    parts, everywhere = Parts(logits, (slice(0, 800),) * 2, SIZE), torch.ones(SIZE)
    heads = [(ROWS < 50) & side for side in halves(800)]
    assert parts.things(everywhere, heads[:1]).unique().tolist() == [1]
    assert sorted(parts.things(everywhere, heads)[400, [200, 600]].tolist()) == [1, 2]


def halves(width):
    return torch.arange(width) < width / 2, torch.arange(width) >= width / 2


ROWS, COLUMNS = torch.arange(800)[:, None], torch.arange(800)
STRIPES = (COLUMNS + 8 * torch.sin(ROWS / 40)) % 30 < 10
SPOTS = torch.hypot(ROWS % 50 - 25.0, COLUMNS % 50 - 25.0) < 10


def markings_on(photo, coat):
    scene = Viewer(network("dinov2"), network("sam2"), network("u2netp")).scene_of(photo, SIZE)
    return markings_of(replace(scene, faces=[]), coat, 4)


@pytest.mark.parametrize("pattern", [STRIPES, SPOTS], ids=["stripes", "spots"])
def test_a_coats_pattern_is_inked(cameraman, pattern):
    photo, coat = cameraman[0], cameraman[1] > 0.5
    inked = markings_on(photo.where(~coat[..., None], (0.85 - 0.75 * pattern)[..., None]), coat)
    well_inside = depth(coat) > 15
    assert inked[well_inside & pattern].float().mean() > 0.85
    assert inked[well_inside & ~pattern].float().mean() < 0.05


def test_spots_in_the_shade_are_inked_with_the_rest(cameraman):
    photo, coat = cameraman[0], cameraman[1] > 0.5
    tone = torch.where(ROWS < 480, 0.85 - 0.75 * SPOTS, 0.3 - 0.1 * SPOTS)
    inked = markings_on(photo.where(~coat[..., None], tone[..., None]), coat)
    assert inked[(depth(coat) > 15) & SPOTS & (ROWS > 520)].float().mean() > 0.7


def test_a_persons_stripes_are_not_inked(cameraman):
    photo, coat = cameraman[0], cameraman[1] > 0.5
    scene = scene_with(photo.where(~coat[..., None], (0.85 - 0.75 * STRIPES)[..., None]))
    scene = replace(scene, change=0 * scene.change)
    assert markings_of(scene, coat, 4).any()
    assert not markings_of(replace(scene, faces=[Face(True, None, [], None, None)]), coat, 4).any()


def test_a_mask_of_a_face_alone_becomes_the_person():
    def face_only(_):
        return (drawn(lambda pen: pen.ellipse((114, 44, 166, 106), 0), (320, 320)) < 0.5)[
            None
        ] * 1.0

    viewer = Viewer(network("dinov2"), network("sam2"), face_only)
    subject = viewer.scene_of(samples.photo("astronaut"), SIZE).subject > 0.5
    assert subject[[70, 190], [350, 350]].all() and not subject[60, [60, 760]].any()


def test_folds_and_the_sheen_on_black_fur_are_not(cameraman):
    photo, coat = cameraman[0], cameraman[1] > 0.5
    assert not markings_on(photo, coat).any()
    sheen = (0.16 - 0.13 * (STRIPES & (ROWS % 60 < 25)))[..., None]
    assert not markings_on(photo.where(~coat[..., None], sheen), coat).any()


def test_a_photos_mount_is_no_part_of_its_page(cameraman):
    mounted = torch.nn.functional.pad(cameraman[0], (0, 0, 60, 60, 60, 60), value=1)
    framed = Viewer(network("dinov2"), network("sam2"), None).framed(mounted)[0]
    assert max(framed[:5].mean(), framed[:, :5].mean(), framed[-5:].mean()) < 0.9
