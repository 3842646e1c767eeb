"""Files as people save them, working sizes, and the finish."""

import nodes as stock
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import masks_for, working_size
from comfyui_mixsa.nodes.finishing import SketchBinarize
from comfyui_mixsa.nodes.pictures import LoadPicture, PrepareDrawing, PreparePhoto
from tools import samples

GREY = to_pillow(samples.drawing("pencil", 96)[0, :64, :, 0])
DEEP = np.asarray(GREY).astype(np.uint16) * 257


def as_ink_layer(grey):
    layer = Image.new("RGBA", grey.size)
    layer.putalpha(grey.point(lambda value: 255 - value))
    return layer


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return GREY.rotate(90, expand=True), {"exif": exif, "quality": 100}


SAVED_FORMS = {
    "grey.png": (GREY, {}),
    "rgb.PNG": (GREY.convert("RGB"), {}),
    "palette.png": (GREY.convert("P"), {}),
    "palette.gif": (GREY, {}),
    "deep.png": (Image.fromarray(DEEP), {}),
    "deep.tif": (Image.fromarray(DEEP), {}),
    "big-endian.tif": (Image.fromarray(DEEP.astype(">u2")), {}),
    "float.tif": (Image.fromarray(np.asarray(GREY, np.float32) / 255), {}),
    "cmyk.tif": (GREY.convert("CMYK"), {}),
    "cmyk.jpg": (GREY.convert("CMYK"), {"quality": 100}),
    "layer.png": (as_ink_layer(GREY), {}),
    "layer.webp": (as_ink_layer(GREY), {"lossless": True}),
    "grey-layer.png": (as_ink_layer(GREY).convert("LA"), {}),
    "phone.JPG": turned_by_exif(),
    "turned.tif": (turned_by_exif()[0], {"exif": turned_by_exif()[1]["exif"]}),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_way_of_saving_gives_the_same_picture(folders, name):
    picture, options = SAVED_FORMS[name]
    picture.save(folders / "input" / name, **options)
    expected = torch.tensor(np.array(GREY.convert("RGB")))[None] / 255
    assert torch.allclose(LoadPicture.execute(name)[0], expected, atol=2.1 / 255)


def test_one_bit_files_and_colour_keys(folders):
    bits = GREY.point(lambda value: 255 * (value > 200))
    bits.convert("1").save(folders / "input" / "bits.png")
    bits.point(lambda value: min(value, 7)).save(folders / "input" / "keyed.png", transparency=7)
    for name in ("bits.png", "keyed.png"):
        assert torch.equal(
            LoadPicture.execute(name)[0][0, ..., 0], torch.tensor(np.array(bits)) / 255
        )


@pytest.mark.parametrize(
    "name", ["../secret.png", "ABSOLUTE", "link.png", "../secret.png [output]", "C:\\x.png"]
)
def test_load_picture_stays_inside_the_hosts_folders(folders, name):
    GREY.save(folders / "secret.png")
    (folders / "input" / "link.png").symlink_to(folders / "secret.png")
    name = name.replace("ABSOLUTE", str(folders / "secret.png"))
    assert "outside" in LoadPicture.validate_inputs(name)
    with pytest.raises(MixSAError, match="outside"):
        LoadPicture.execute(name)


def test_an_ink_layer_from_load_image_is_flattened_or_refused_with_a_hint(folders):
    as_ink_layer(GREY).save(folders / "input" / "layer.png")
    image, mask = stock.LoadImage().load_image("layer.png")
    with pytest.raises(MixSAError, match=r"blank.*transparent"):
        PrepareDrawing.execute(image, 80, "scale", True)
    clean = PrepareDrawing.execute(samples.drawing("pencil", 96)[:, :64], 80, "scale", False)[0]
    four_channels = torch.cat([image, 1 - mask[..., None]], -1)
    for flat in (
        PrepareDrawing.execute(image, 80, "scale", False, mask)[0],
        PrepareDrawing.execute(four_channels, 80, "scale", False)[0],
    ):
        assert torch.allclose(flat, clean, atol=0.01)


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.sampled_from([64, 512, 1024]))
def test_a_working_size_suits_the_vae_and_is_bounded(height, width, side):
    rows, columns = working_size((height, width), side)
    assert rows % 8 == columns % 8 == 0
    assert 0.8 * side**2 <= rows * columns <= 1.2 * side**2


@given(st.integers(1, 4), st.integers(1, 40), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_any_mask_fits_any_batch(batch, height, width, mask_side, shared):
    masks = masks_for(
        torch.ones(batch, height, width, 3), torch.ones(1 if shared else batch, mask_side, 7)
    )
    assert torch.allclose(masks, torch.ones(batch, height, width))


def test_to_the_working_size_and_back_shifts_nothing():
    photo = torch.ones(1, 667, 1001, 3)
    photo[:, 600:640, 900:950] = 0
    working = PreparePhoto.execute(photo, 512)[0]
    _, ink = SketchBinarize.execute(working, "two_level", 128, photo).args
    assert ink.shape == (1, 667, 1001)
    assert torch.allclose(ink[0].nonzero().float().mean(0), torch.tensor([619.5, 924.5]), atol=0.5)


def test_cropping_keeps_a_scans_own_strokes():
    scan = torch.ones(1, 900, 1200, 3)
    scan[:, :, :100] = 0
    scan[:, 600:728, 800:928] = drawing = samples.drawing("engraving", 128, seed=2)
    crop = PrepareDrawing.execute(scan, 128, "crop", False)[0]
    assert crop.shape == drawing.shape
    assert 0.9 < (1 - crop).sum() / (1 - drawing).sum() < 1.1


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
