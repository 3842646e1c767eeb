"""The dual sketch's nodes."""

import pytest
import torch
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.nodes.concepts.redrawing import RedrawSketch
from comfyui_mixsa.nodes.concepts.sketches import DrawnSketch, TracedSketch, TrainingPair
from comfyui_mixsa.nodes.detection import EdgeInit, U2NetMask
from comfyui_mixsa.tests.core.concepts.pictures import drawing, overlap, shapes
from tools import samples


def read(image, colour="red", **inputs):
    return DrawnSketch.execute(image, colour, **inputs)[0].layers


def test_pairs_must_match_and_are_limited():
    sketch, pairs = DrawnSketch.execute(drawing(), "red")[0], ()
    with pytest.raises(MixSAError, match="same shape"):
        TrainingPair.execute(torch.ones(1, 200, 160, 3), sketch)
    for _ in range(6):
        pairs = TrainingPair.execute(torch.ones(1, 80, 100, 3), sketch, pairs)[0]
    with pytest.raises(MixSAError, match="at most 6"):
        TrainingPair.execute(drawing(), sketch, pairs)


@pytest.mark.parametrize("name", ["astronaut", "camera", *shapes()])
def test_a_traced_sketch_gives_its_mask_back(name, weights):
    if name in shapes():
        mask, lines = shapes()[name][None].float(), torch.ones(1, 300, 300, 3)
    else:
        weights("u2netp")
        photo = samples.photo(name)
        mask, lines = (
            U2NetMask.execute(photo, "u2netp")[0],
            EdgeInit.execute(photo, "canny", 0.55)[0],
        )
    assert overlap(read(TracedSketch.execute(lines, mask)[2])[2], mask[0] > 0.5) > 0.95


def test_a_sketch_is_scaled_to_its_photo_or_refused():
    mask = DrawnSketch.execute(drawing(), "red", photo=torch.ones(1, 320, 400, 3))[1][0]
    assert mask.shape == (320, 400)
    assert torch.allclose(mask.nonzero().float().mean(0), torch.tensor([160.5, 200.5]), atol=1)
    with pytest.raises(MixSAError, match="same shape"):
        DrawnSketch.execute(drawing(), "red", photo=torch.ones(1, 400, 320, 3))


def test_an_edit_is_refused_on_another_sketch_than_it_was_drawn_on(folders):
    sketch, other = (
        DrawnSketch.execute(drawing(box=(n, 30, 160, 130)), "red")[0] for n in (40, 10)
    )
    to_pillow(sketch.picture()[0]).convert("RGBA").save(folders / "input/clipspace-mask-1.png")
    Image.new("RGBA", (200, 160)).save(folders / "input/clipspace-paint-1.png")
    name = "clipspace-painted-masked-1.png [input]"
    assert torch.equal(RedrawSketch.execute(sketch, name)[0].layers, sketch.layers)
    with pytest.raises(MixSAError, match="drawn on another sketch"):
        RedrawSketch.execute(other, name)
    with pytest.raises(MixSAError, match="outside"):
        RedrawSketch.execute(sketch, f"../{name}")
