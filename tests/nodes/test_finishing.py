"""The finishing nodes, and the files that they write."""

import threading
import time
from xml.etree import ElementTree

import comfy.model_management
import numpy as np
import pypdfium2
import pytest
import torch
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.nodes.colouring import ColouringBook, ColouringPage
from comfyui_mixsa.nodes.concepts.sketches import TracedSketch
from comfyui_mixsa.nodes.finishing import InkLayer, SketchBinarize
from comfyui_mixsa.nodes.pictures import PreparePhoto
from comfyui_mixsa.nodes.saving import SavePDF, SaveSVG
from comfyui_mixsa.tests.core.finishing.rendering import ink_of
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
        lambda page: ColouringPage.execute(page, paper="A3"),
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


def test_a_plot_fits_its_sheet_inside_the_margin(folders):
    boxed = torch.nn.functional.pad(torch.ones(96, 196), (2,) * 4)
    SaveSVG.execute(as_image(boxed), "centerline", "plot", sheet="A4", margin_mm=20)
    svg = next((folders / "output").iterdir()).read_bytes()
    assert b'width="297mm" height="210mm"' in svg
    y, x = np.nonzero(ink_of(svg, (840, 1188)) > 0.5)
    assert [x.min(), x.max(), y.min() + y.max()] == pytest.approx([80, 1108, 840], abs=6)
    with pytest.raises(MixSAError, match="leaves no room"):
        SaveSVG.execute(as_image(boxed), "centerline", "plot", sheet="A5", margin_mm=80)


def test_a_blank_picture_is_said_and_costs_no_other_page_or_plot(folders, caplog):
    both = torch.cat([as_image(torch.ones_like(DRAWING)), as_image(DRAWING)])
    blank, page = ColouringPage.execute(both, dpi=72)[0]
    SaveSVG.execute(both, "centerline", "plot")
    assert page.min() == 0 and blank.min() == 1
    assert len(list((folders / "output").iterdir())) == 2
    assert "1 of 2 pictures are blank" in caplog.text and "Picture 1 has no ink" in caplog.text


def test_batches_of_any_sizes_become_one_pdf(folders):
    batches = [torch.rand(2, 30, 60, 3), torch.rand(1, 90, 60, 4)]
    name = SavePDF.execute(batches, ["a/b"], [120])[0]
    sizes = [page.get_size() for page in pypdfium2.PdfDocument(folders / name)]
    assert sizes == [(36, 18), (36, 18), (36, 54)]
    with pytest.raises(MixSAError, match="outside"):
        SavePDF.execute(batches, ["../b"], [120])


def test_a_folder_becomes_an_a4_book_whatever_else_is_in_it(folders, weights):
    weights("dinov2"), weights("sam2")
    (photos := folders / "input/photos").mkdir()
    Image.new("L", (64, 64), 90).save(photos / "1.png")
    (photos / "3.jpg").write_bytes(b"no picture")
    settings = {"paper": "A4", "detector": "flow", "foreground": "off"}
    with pytest.raises(MixSAError, match=r"None of the 2 files .* 1\.png: No line"):
        ColouringBook.execute("photos", "book", **settings)
    assert not list((folders / "output").iterdir())
    for number, name in ((2, "coffee"), (10, "camera")):
        to_pillow(samples.photo(name)[0]).save(photos / f"{number}.png")
    first, *others = ColouringBook.execute("photos", "book", **settings)[0].splitlines()
    assert first == "2 pages in output/book_00001_.pdf"
    assert [line.partition(":")[0] for line in others] == ["1.png", "3.jpg"]
    wide, tall = pypdfium2.PdfDocument(folders / "output/book_00001_.pdf")
    assert (*wide.get_size(), *tall.get_size()) == pytest.approx((842, 595, 595, 842), abs=0.5)
    assert 0.005 < (tall.render().to_numpy() < 128).mean() < 0.1


@pytest.mark.parametrize("colour", ["#000080", "000080", " Navy ", "rgb(0, 0, 128)"])
def test_ink_takes_a_hex_code_or_a_name(colour):
    layer = InkLayer.execute(as_image(DRAWING), colour)[0][0]
    assert (255 * layer[..., :3]).round().flatten(0, 1).unique(dim=0).tolist() == [[0, 0, 128]]
    assert torch.allclose(layer[..., 3], 1 - DRAWING, atol=1e-6)


def test_an_unknown_colour_is_named():
    with pytest.raises(MixSAError, match="'blurple' is not a colour"):
        InkLayer.execute(as_image(DRAWING), "blurple")
