"""The networks against independent implementations."""

import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from controlnet_aux.hed import ControlNetHED_Apache2
from controlnet_aux.teed.ted import TED
from transformers import AutoModel, Sam2Model
from u2net_fast.model import U2NET

from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS
from tools import samples

IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)


def rgb(size):
    return samples.photo("astronaut", size).movedim(-1, 1)


def like_imagenet(x):
    return (x / x.max() - IMAGENET[0]) / IMAGENET[1]


def test_teed_matches_controlnet_aux(weights):
    ours, theirs, x = NETWORKS["teed"].load(weights("teed")), TED(), rgb((120, 160))
    theirs.load_state_dict(ours.state_dict())
    bgr = 255 * x[:, [2, 1, 0]] - torch.tensor([104.007, 116.669, 122.679]).view(3, 1, 1)
    assert torch.allclose(ours(x), theirs(bgr)[-1][:, 0].sigmoid(), atol=1e-4)


def test_hed_matches_controlnet_aux(weights):
    ours, theirs, x = NETWORKS["hed"].load(weights("hed")), ControlNetHED_Apache2(), rgb((120, 104))
    theirs.load_state_dict(ours.state_dict())
    sides = [F.interpolate(side, x.shape[2:], mode="bilinear") for side in theirs(255 * x)]
    assert torch.allclose(ours(x), torch.cat(sides, 1).mean(1).sigmoid(), atol=1e-4)


def test_u2netp_matches_rembgs_export(weights, test_data):
    session, x = onnxruntime.InferenceSession(test_data / "models" / "u2netp.onnx"), rgb((320, 320))
    theirs = session.run(
        None, {session.get_inputs()[0].name: like_imagenet(x).contiguous().numpy()}
    )[0]
    ours = NETWORKS["u2netp"].load(weights("u2netp"))(x)
    assert torch.allclose(ours, torch.from_numpy(theirs[:, 0]), atol=1e-3)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "camera"])
def test_u2netp_partly_in_bf16_marks_the_same_subject(weights, name):
    x = samples.photo(name, (320, 320)).movedim(-1, 1)
    exact, quick = (NETWORKS["u2netp"].load(weights("u2netp"), bf16)(x) for bf16 in (False, True))
    assert quick.dtype == torch.float32
    assert 0 < (quick - exact).abs().max() < 0.1
    assert ((quick > 0.5) != (exact > 0.5)).float().mean() < 0.005


def test_the_full_u2net_loads_the_published_keys_and_matches(tmp_path):
    torch.manual_seed(0)
    theirs, x = U2NET(3, 1), rgb((72, 88))
    theirs(like_imagenet(torch.cat([x, x.flip(2)])))  # Gives batch norm statistics of its own.
    torch.save(theirs.eval().state_dict(), tmp_path / "u2net.pth")
    expected = theirs(like_imagenet(x))[0].reshape(1, 72, 88)
    assert expected.std() > 1e-4
    assert torch.allclose(NETWORKS["u2net"].load(tmp_path / "u2net.pth")(x), expected, atol=1e-5)


def test_dinov2_matches_transformers(weights):
    ours, x = NETWORKS["dinov2"].load(weights("dinov2")), rgb((126, 182))
    theirs = AutoModel.from_pretrained("facebook/dinov2-small")((x - IMAGENET[0]) / IMAGENET[1])
    assert torch.allclose(ours(x), theirs.last_hidden_state[:, 1:].view(1, 9, 13, -1), atol=1e-3)


def test_sam_matches_transformers(weights):
    x = samples.photo("coffee", (1024, 1024)).movedim(-1, 1)
    points = torch.tensor([[500.0, 300], [100, 900], [700, 560], [520, 800], [900, 90]])
    theirs = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny")(
        (x - IMAGENET[0]) / IMAGENET[1],
        points[None, :, None],
        torch.ones(1, 5, 1, dtype=torch.long),
    )
    ours = NETWORKS["sam2"].load(weights("sam2"))(x, (points + 0.5) / 1024)
    assert torch.allclose(ours[:, 1:], theirs.pred_masks[0], atol=1e-2)
