"""Edge Init and U2-Net Mask."""

import comfy.model_management
import folder_paths
import pytest
import safetensors.torch
import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.detectors import DETECTORS
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS, HubFile
from comfyui_mixsa.nodes.detection import EdgeInit, U2NetMask
from comfyui_mixsa.nodes.host import detectors
from tools import samples


@pytest.fixture(params=DETECTORS)
def edges(request, weights):
    if request.param in ("teed", "hed"):
        weights(request.param)
    return lambda image, **inputs: EdgeInit.execute(image, request.param, 0.55, **inputs)[0]


@pytest.mark.parametrize("size", [(512, 683), (912, 1632), (900, 17), (1, 1), (667, 1001)])
def test_the_outline_has_the_inputs_size(edges, size):
    assert edges(samples.photo("coffee", size), resolution=128).shape == (1, *size, 3)


def test_masks_are_paired_or_broadcast_or_refused():
    photos = samples.photo("camera", (96, 96)).repeat(3, 1, 1, 1)
    masks = torch.zeros(3, 48, 48)
    masks[0, :, :24] = masks[1, :, 24:] = 1

    def run(mask):
        return EdgeInit.execute(photos, "canny", 0.55, mask)[0]

    paired, whole = run(masks), run(None)
    assert torch.equal(paired[0, :, :48], whole[0, :, :48])
    assert paired[0, :, 52:].min() == paired[1, :, :44].min() == paired[2].min() == 1
    assert torch.equal(run(masks[0]), paired[:1].expand(3, -1, -1, -1))
    assert torch.equal(run(torch.zeros(1, 64, 64)), whole)
    with pytest.raises(MixSAError, match="2 masks cannot be paired with 3"):
        run(masks[:2])


def test_cancel_stops_a_long_batch_within_a_picture(cancel, monkeypatch):
    calls = []

    def cancel_on_third(image, detector):
        calls.append(1)
        cancel(len(calls) == 3)
        return image[0, ..., 0]

    monkeypatch.setitem(DETECTORS, "canny", cancel_on_third)
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        EdgeInit.execute(torch.ones(100, 8, 8, 3), "canny", 0.55)
    assert len(calls) == 3


def test_the_subject_is_kept_and_the_rest_is_white(weights):
    weights("u2netp")
    photo = samples.photo("coffee")
    mask, subject = U2NetMask.execute(photo, "u2netp").args
    assert mask.shape == photo.shape[:3]
    assert torch.allclose(subject[0, 150, 290], photo[0, 150, 290], atol=0.02)
    assert subject[0, :40, :40].min() > 0.98


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_no_subject_is_a_message(weights, level):
    weights("u2netp")
    with pytest.raises(MixSAError, match="no subject"):
        U2NetMask.execute(torch.full((1, 64, 80, 3), level), "u2netp")


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("mixsa", "7_model.safetensors"),
        (
            "custom_nodes",
            "comfyui_controlnet_aux/ckpts/bdsqlsz/qinglong_controlnet-lllite/Annotators/7_model.pth",
        ),
    ],
)
def test_weights_on_disk_are_found_and_loaded_once(tmp_path, monkeypatch, kind, place):
    file = tmp_path / place
    file.parent.mkdir(parents=True, exist_ok=True)
    save = safetensors.torch.save_file if file.suffix == ".safetensors" else torch.save
    save(NETWORKS["teed"].build().state_dict(), file)
    monkeypatch.setitem(
        folder_paths.folder_names_and_paths, "mixsa", ([str(tmp_path / "empty")], set())
    )
    monkeypatch.setitem(folder_paths.folder_names_and_paths, kind, ([str(tmp_path)], set()))
    monkeypatch.setattr(HubFile, "download", lambda *_: pytest.fail("used the network"))
    loads = detectors._load.cache_info().misses
    for _ in range(2):
        EdgeInit.execute(samples.photo("camera", (32, 32)), "teed", 0.55)
    assert detectors._load.cache_info().misses == loads + 1
