"""The detectors against independent implementations, and getting their weights."""

import dataclasses
import hashlib
import http.server
import re
import threading

import folder_paths
import huggingface_hub.constants
import onnxruntime
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from controlnet_aux.hed import ControlNetHED_Apache2
from controlnet_aux.teed.ted import TED
from u2net_fast.model import U2NET

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS, HubFile
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.host import detectors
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


def test_the_full_u2net_loads_the_published_keys_and_matches(tmp_path):
    torch.manual_seed(0)
    theirs, x = U2NET(3, 1), rgb((72, 88))
    theirs(like_imagenet(torch.cat([x, x.flip(2)])))  # Gives batch norm statistics of its own.
    torch.save(theirs.eval().state_dict(), tmp_path / "u2net.pth")
    expected = theirs(like_imagenet(x))[0].reshape(1, 72, 88)
    assert expected.std() > 1e-4
    assert torch.allclose(NETWORKS["u2net"].load(tmp_path / "u2net.pth")(x), expected, atol=1e-5)


@pytest.mark.parametrize("fault", ["cut short", "another network"])
def test_bad_weights_name_file_folder_and_address(tmp_path, fault):
    file = tmp_path / "7_model.pth"
    torch.save(
        NETWORKS["u2netp" if fault == "another network" else "teed"].build().state_dict(), file
    )
    if fault == "cut short":
        file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(MixSAError) as error:
        NETWORKS["teed"].load(file)
    assert all(part in str(error.value) for part in (file.name, str(tmp_path), "huggingface.co"))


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


CONTENT = bytes(range(256)) * 40
FILE = HubFile("net.pth", "owner/repo", "deep/weights.pth", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for the hub on loopback. It breaks off every file whose path says so."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404 if "missing" in self.path else 200)
            for name, value in {
                "ETag": "1",
                "X-Repo-Commit": "0" * 40,
                "Content-Length": len(CONTENT),
            }.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(CONTENT[:100] if "broken" in self.path else CONTENT)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        template = (
            f"http://127.0.0.1:{listener.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("time.sleep", lambda _: None)  # The hub's client waits between tries.
        yield
        listener.shutdown()


def test_a_download_is_checked_and_put_in_place(hub, tmp_path):
    assert FILE.download(tmp_path).read_bytes() == CONTENT
    assert [file.name for file in tmp_path.iterdir()] == ["net.pth"]


@pytest.mark.parametrize("fault", [{"sha256": "0" * 64}, {"path": "missing"}, {"path": "broken"}])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(hub, tmp_path, fault):
    file = dataclasses.replace(FILE, **fault)
    with pytest.raises(MixSAError) as error:
        file.download(tmp_path)
    assert all(part in str(error.value) for part in (file.name, str(tmp_path), file.url))
    # Newer pages blank out addresses and absolute paths.
    redacted = re.sub(r"(https?:|\s/)\S+", "", str(error.value))
    assert all(part in redacted for part in (file.repo, f"models/{tmp_path.name}"))
    assert not list(tmp_path.iterdir())
