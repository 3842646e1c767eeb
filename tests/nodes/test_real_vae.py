"""Stable Diffusion's own VAE round the miniature's UNet, with the mixing off.

The retrace solver then gives the start's latent back, so these show what the VAE and the finish do.
"""

from dataclasses import replace

import comfy.sd
import comfy.utils
import pytest
import torch
from huggingface_hub import hf_hub_download

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.tensors import to_grey, to_rgb
from comfyui_mixsa.tests.graphs import instant, options
from comfyui_mixsa.tests.measures import correlation
from tools import samples

UNMIXED = options(start=0.9999, end=1)
HATCHING = samples.starter("hatching")


@pytest.fixture(scope="module")
def real(miniature):
    try:
        file = hf_hub_download("stabilityai/sd-vae-ft-mse", "diffusion_pytorch_model.safetensors")
    except OSError as error:
        pytest.skip(f"The VAE cannot be downloaded: {error}")
    return replace(miniature, vae=comfy.sd.VAE(comfy.utils.load_torch_file(file)))


def redrawn(real, photo, reference=HATCHING, **settings):
    settings = {"detector": "flow", "beta": 0, "options": UNMIXED, **settings}
    return 1 - real.sketch(photo, reference, **settings)[0, ..., 0]


@pytest.mark.parametrize(
    ("size", "settings"),
    [((67, 101), {"size": 76}), ((23, 300), {}), ((90, 131), {"size": 76, "page_size": 512})],
)
def test_a_photo_of_any_size_comes_back_in_place_on_white_paper(real, size, settings):
    photo, middle = torch.ones(1, *size, 3), round(0.7 * size[1])
    photo[:, :, middle:] = 0.2
    ink = redrawn(real, photo, **settings)
    assert ink.shape == size
    profile = ink.mean(0)
    assert abs((profile * torch.arange(0.5, size[1])).sum() / profile.sum() - middle) < 1.5
    assert ink[:, : size[1] // 2].max() == 0


def test_fine_hatching_keeps_its_ink_and_its_lines_and_paper_stays_white(real):
    photo = samples.photo("camera")[:, 40:296, 0:256]
    settings = {"size": 256, "beta": 0.5, "reference_fit": "crop"}
    start = instant(photo, HATCHING, **settings)
    ink = redrawn(real, photo, match_strokes=True, **settings)
    assert 0.95 < ink.sum() / start.sum() < 1.05
    coat = (slice(190, 250), slice(50, 110))
    # The VAE alone takes a good part of the contrast of lines four pixels apart.
    decoded = 1 - to_grey(real.vae.decode(real.vae.encode(to_rgb(1 - start[None]))))[0]
    assert correlation(ink[coat], start[coat]) > 0.98 * correlation(decoded[coat], start[coat])
    assert ink[coat].std() > 0.98 * decoded[coat].std() > 0.5 * start[coat].std()
    assert ink[:50, :100].max() == start[:50, :100].max() == 0


def test_a_blank_reference_is_told_from_a_faint_one(real):
    page = torch.ones(1, 128, 128, 3)
    with pytest.raises(MixSAError, match="blank"):
        real.reference(page, 2)
    page[:, 64, 40:90] = 0.8
    assert real.reference(page, 2)
