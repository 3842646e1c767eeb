"""Getting the networks' weights."""

import dataclasses
import hashlib
import http.server
import re
import threading

import huggingface_hub.constants
import pytest
import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS, HubFile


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
