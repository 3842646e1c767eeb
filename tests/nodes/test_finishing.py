"""The finishing nodes, and the files that they write."""

import threading
import time
from xml.etree import ElementTree

import comfy.model_management
import pytest
import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.concepts.sketches import TracedSketch
from comfyui_mixsa.nodes.finishing import ColouringPage, SaveSVG, SketchBinarize
from comfyui_mixsa.nodes.pictures import PreparePhoto
from tools import samples

SIDE = 512


def as_image(grey):
    return grey.float()[None, ..., None].repeat(1, 1, 1, 3)


DRAWING = samples.drawing("fine_pen", SIDE, seed=4)[0, ..., 0]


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


def test_to_the_working_size_and_back_shifts_nothing():
    photo = torch.ones(1, 667, 1001, 3)
    photo[:, 600:640, 900:950] = 0
    working = PreparePhoto.execute(photo, 512)[0]
    _, ink = SketchBinarize.execute(working, "two_level", 128, photo).args
    assert ink.shape == (1, 667, 1001)
    assert torch.allclose(ink[0].nonzero().float().mean(0), torch.tensor([619.5, 924.5]), atol=0.5)


def test_the_papers_finish_keeps_greys_and_drops_tints():
    tones = torch.tensor([0.2, 0.6, 229 / 255, 232 / 255]).repeat_interleave(10)
    image = tones.view(1, 1, -1, 1).repeat(1, 10, 1, 3) + torch.tensor([0.01, -0.005, 0])
    sketch, ink = SketchBinarize.execute(image, "paper", 230).args
    dark, middle, light, paper = sketch[0, 5, 5::10, 0]
    assert 0 < dark < 0.2 < middle < 0.6 < light < paper == 1
    assert torch.equal(sketch[..., 0], sketch[..., 1])
    assert torch.equal(ink, 1 - sketch[..., 0])
    two_level = SketchBinarize.execute(image, "two_level", 128)[0]
    assert two_level[0, 5, 5::10, 0].tolist() == [0, 1, 1, 1]


def test_binarize_never_hides_nan():
    image = torch.ones(1, 16, 16, 3)
    image[0, 3, 3, 1] = torch.nan
    with pytest.raises(MixSAError, match="NaN"):
        SketchBinarize.execute(image, "two_level", 230)


def test_the_file_is_in_millimetres_with_unfilled_paths_and_overwrites_nothing(folders):
    sketches = samples.drawing("fine_pen", 100)[:, :50].repeat(2, 1, 1, 1)
    for _ in range(2):
        SaveSVG.execute(sketches, "centerline", "plots/<a & 'b'>", 150)
    files = list((folders / "output" / "plots").iterdir())
    assert len(files) == 4
    svg = ElementTree.parse(files[0]).getroot()
    assert (svg.get("width"), svg.get("height"), svg.get("viewBox")) == (
        "150mm",
        "75mm",
        "0 0 150 75",
    )
    assert svg[0].get("fill") == "none"


@pytest.mark.parametrize(
    "prefix", ["../escape", "ABSOLUTE/escape", "link/new/escape", "a/../../escape"]
)
def test_an_svg_stays_inside_the_output_folder(folders, prefix):
    (folders / "output" / "link").symlink_to(folders / "input")
    with pytest.raises(MixSAError, match="outside"):
        SaveSVG.execute(torch.ones(1, 8, 8, 3), "outline", prefix.replace("ABSOLUTE", str(folders)))
    assert sorted(path.name for path in folders.rglob("*")) == ["input", "link", "output"]


def test_a_date_is_filled_in_and_an_empty_name_overwrites_nothing(folders):
    for prefix in ("%date:yyyy-MM-dd%/a", "", ""):
        SaveSVG.execute(torch.ones(1, 8, 8, 3), "outline", prefix)
    found = {file.relative_to(folders / "output").as_posix() for file in folders.rglob("*.svg")}
    assert found == {
        time.strftime("%Y-%m-%d/a_00001_.svg"),
        "sketch_00001_.svg",
        "sketch_00002_.svg",
    }
