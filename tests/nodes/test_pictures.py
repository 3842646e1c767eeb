"""Load Picture and the nodes that prepare pictures."""

import nodes as stock
import pytest
import torch
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.nodes.pictures import LoadPicture, PrepareDrawing
from tools import samples

GREY = to_pillow(samples.drawing("pencil", 96)[0, :64, :, 0])


def as_ink_layer(grey):
    layer = Image.new("RGBA", grey.size)
    layer.putalpha(grey.point(lambda value: 255 - value))
    return layer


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


def test_paint_from_the_mask_editor_is_a_mask_over_the_whole_photo(folders):
    photo = samples.photo("coffee", (40, 60))
    painted, alpha = to_pillow(photo[0]), Image.new("L", (60, 40), 255)
    alpha.paste(0, (0, 0, 30, 40))
    painted.putalpha(alpha)
    (folders / "input/clipspace").mkdir()
    painted.save(folders / "input/clipspace/clipspace-painted-masked-1.png")
    image, mask = LoadPicture.execute("clipspace/clipspace-painted-masked-1.png [input]").args
    assert torch.allclose(image, photo, atol=1 / 255)
    assert mask[0, 0].tolist() == [1] * 30 + [0] * 30


@pytest.mark.parametrize("ground", ["white", "black"])
def test_paint_over_a_transparent_drawings_hidden_colour_is_named_unless_that_is_white(
    folders, ground
):
    painted = Image.new("RGB", (90, 90), ground)
    painted.putalpha(0)
    painted.paste(GREY.crop((0, 0, 60, 60)), (15, 15))
    painted.save(folders / "input/clipspace-painted-masked-1.png")
    if ground == "white":
        assert LoadPicture.execute("clipspace-painted-masked-1.png")[0][0, 0].min() == 1
    else:
        with pytest.raises(MixSAError, match=r"transparent.*Save it on white"):
            LoadPicture.execute("clipspace-painted-masked-1.png")
