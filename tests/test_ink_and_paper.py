"""Specks, blots, washes, solids, shadows and light-on-dark, through every node that reads ink."""

import io
import threading
import time
from xml.etree import ElementTree

import comfy.model_management
import numpy as np
import pytest
import resvg_py
import torch
from PIL import Image

from comfyui_mixsa.nodes.concepts.sketches import TracedSketch
from comfyui_mixsa.nodes.finishing import ColouringPage, SaveSVG, SketchBinarize
from comfyui_mixsa.nodes.pictures import PrepareDrawing
from tools import samples

SIDE = 512
Y, X = torch.meshgrid(*[torch.arange(float(SIDE))] * 2, indexing="ij")


def disc(y, x, radius):
    return torch.hypot(Y - y, X - x) < radius


def as_image(grey):
    return grey.float()[None, ..., None].repeat(1, 1, 1, 3)


RING = disc(256, 256, 181) & ~disc(256, 256, 178)
EYES = disc(210, 190, 16) | disc(210, 320, 16)
DRAWING = samples.drawing("fine_pen", SIDE, seed=4)[0, ..., 0]


def levelled(grey):
    return PrepareDrawing.execute(as_image(grey), SIDE, "scale", True)[0][0, ..., 0]


@pytest.fixture
def plot(folders):
    def run(grey):
        SaveSVG.execute(as_image(grey), "centerline", "plot", 190)
        text = max((folders / "output").iterdir()).read_text()
        png = resvg_py.svg_to_bytes(text, width=SIDE, height=SIDE, dpi=96, background="white")
        drawn = np.array(Image.open(io.BytesIO(bytes(png))).convert("L")) < 128
        return torch.from_numpy(drawn), float(ElementTree.fromstring(text)[0].get("stroke-width"))

    return run


def colouring(grey):
    """At 72 dpi the picture covers the 539 dots between the margins."""
    page = ColouringPage.execute(as_image(grey), "A4", 72, 1, 3, 0)[0][0, 152:691, 28:567, 0]
    return torch.nn.functional.interpolate(page[None, None], (SIDE, SIDE))[0, 0] == 0


@pytest.mark.parametrize("flaw", [disc(20, 20, 1), disc(40, 40, 30)], ids=["speck", "blot"])
def test_a_speck_or_a_blot_erases_no_pencil_line(plot, flaw):
    pencil = 1 - 0.25 * RING
    flawed = pencil * ~flaw
    for draw in (lambda grey: plot(grey)[0], colouring):
        ours, clean = draw(flawed)[80:], draw(pencil)[80:]
        assert clean.sum() > 2000
        assert (ours != clean).sum() < 0.1 * clean.sum()


def test_solids_are_kept_and_do_not_widen_the_pen(plot):
    face = ~(RING | EYES | ((Y > 450) & (X > 100)))
    drawn, pen = plot(face)
    assert pen == pytest.approx(3 * 190 / SIDE, rel=0.25)
    assert drawn[~face].float().mean() > 0.93 > 0.01 > drawn[face].float().mean()
    page = colouring(face)
    assert page[EYES].float().mean() > 0.9
    assert not page[470:490, 150:450].any()


def test_light_on_dark_is_traced_as_its_lines(plot):
    assert torch.equal(plot(RING)[0], plot(~RING)[0])
    assert torch.equal(colouring(RING), colouring(~RING))
    drawn, pen = plot(torch.zeros(SIDE, SIDE))
    assert not drawn.any() and pen < 1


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
            plain, level = (
                PrepareDrawing.execute(scan, side, "scale", on)[0] for on in (False, True)
            )
            inverted = ((plain - plain.mean()) * level).mean() < 0
            assert inverted == ("white_on_black" in name), (name, side)


def test_binarize_cuts_at_its_threshold():
    ramp = as_image(torch.arange(256).expand(8, 256) / 255)
    for threshold in (20, 128, 230):
        assert SketchBinarize.execute(ramp, "two_level", threshold)[1][0, 4].sum() == threshold + 1


@pytest.mark.parametrize(
    "node",
    [
        lambda page: SaveSVG.execute(page, "centerline", "plot"),
        lambda page: ColouringPage.execute(page, "A3", 300, 1, 3, 3),
        lambda page: TracedSketch.execute(page, torch.ones(1, 8, 8)),
    ],
    ids=["svg", "colouring", "dual sketch"],
)
def test_a_cancel_is_heard_within_one_picture(node, folders, cancel):
    page, others = as_image(DRAWING.repeat(4, 4)), threading.active_count()
    threading.Timer(0.1, cancel).start()
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        node(page)
    while threading.active_count() > others:
        time.sleep(0.05)
    assert not list((folders / "output").iterdir())
