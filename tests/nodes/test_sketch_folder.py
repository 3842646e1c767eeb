"""MixSA Sketch Folder."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from comfy_execution.graph import DynamicPrompt
from PIL import Image

from comfyui_mixsa.mixsa_core.jobs.folder import FolderJob
from comfyui_mixsa.nodes.host.graph import describe_input
from comfyui_mixsa.nodes.sketch import SketchFolder
from tools import samples


class Studio:
    """A photo is one grey. Its sketch shows that grey, and the ζ that it was drawn with."""

    def __init__(self, root):
        self.root, self.out = root, root / "out"

    def put(self, name, grey):
        (file := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), grey).save(file, "PNG")

    def run(self, folder="in", zeta=1, shard=(0, 1), before=lambda: None, **settings):
        def draw(photo):
            before()
            return torch.tensor([[float(photo[0, 0, 0, 0]), zeta / 255]])

        job = FolderJob(self.root / folder, self.out, {"zeta": zeta, **settings})
        return job.run(job.shard(*shard), draw, "0-of-1")

    def sketches(self):
        found = {}
        for file in filter(Path.is_file, self.out.rglob("*.png")):
            try:
                found[file.relative_to(self.out).as_posix()] = tuple(
                    np.array(Image.open(file))[0].tolist()
                )
            except OSError:
                continue
        return found


@pytest.mark.parametrize("spelling", ["photos", "input/photos", "{input}/photos"])
def test_the_node_finds_its_folder_and_reports_a_photo_with_no_line(folders, spelling):
    studio = Studio(folders)
    studio.put("input/photos/flat.png", 90)
    Image.open(samples.STARTERS / "photo.jpg").save(folders / "input/photos/a:b.jpg")
    photos = spelling.format(input=folders / "input")
    values = {"preset": "instant", "detector": "flow", "size": 64}
    report = SketchFolder.execute(photos, "out", 0, 1, samples.starter("pen"), **values)[0]
    assert report.startswith("1 made, 0 already done, 1 passed over\nflat.png: No line was found")


def test_the_manifest_tells_loras_apart_and_keeps_no_secret():
    def described(strength, token):
        graph = {
            "7": {"class_type": "Download", "inputs": {"token": token}},
            "8": {
                "class_type": "LoraLoader",
                "inputs": {"model": ["7", 0], "lora_name": "ink", "strength": strength},
            },
            "9": {"class_type": "MixSASketchFolder", "inputs": {"model": ["8", 0]}},
        }
        return json.dumps(describe_input(DynamicPrompt(graph), "9", "model"))

    assert len({described(1, "secret"), described(0.5, "secret"), described(1, "other")}) == 3
    assert "ink" in described(1, "secret")
    assert "secret" not in described(1, "secret")
