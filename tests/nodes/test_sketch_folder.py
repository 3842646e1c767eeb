"""MixSA Sketch Folder."""

import json

import pytest
import torch
from comfy_execution.graph import DynamicPrompt
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture
from comfyui_mixsa.nodes.folder import SketchFolder
from comfyui_mixsa.nodes.host.graph import describe_input
from comfyui_mixsa.tests.graphs import instant
from tools import samples


@pytest.mark.parametrize("spelling", ["photos", "input/photos", "{input}/photos"])
def test_the_node_finds_its_folder_and_reports_a_photo_with_no_line(folders, spelling):
    (folders / "input/photos").mkdir()
    Image.new("L", (8, 8), 90).save(folders / "input/photos/flat.png")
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


def test_each_reference_gets_a_subfolder_of_white_lines_on_black(folders):
    (folders / "input/photos").mkdir()
    Image.open(samples.STARTERS / "photo.jpg").save(folders / "input/photos/a.jpg")
    references = torch.cat([samples.starter("pen"), samples.starter("brush")])
    values = {"preset": "instant", "detector": "flow", "size": 128}
    SketchFolder.execute("photos", "out", 0, 1, references, white_on_black=True, **values)
    photo = read_picture(folders / "input/photos/a.jpg")
    for number, reference in enumerate(references.split(1), 1):
        lines = read_picture(folders / f"output/out/reference-{number}/a.png")[0, ..., 0]
        assert torch.allclose(lines, instant(photo, reference, **values), atol=1 / 255)
    with pytest.raises(MixSAError, match=r"other settings \(white_on_black\)"):
        SketchFolder.execute("photos", "out", 0, 1, references, **values)
