"""What release 0.1.0 stored, in `released/`, as it wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def resume(server):
    for name, folder in (("input", server.input), ("output", server.output)):
        shutil.copytree(RELEASED / name, folder / "released", dirs_exist_ok=True)

    def run(folder, **values):
        graph = json.loads((RELEASED / "folder_job.json").read_bytes())
        set_inputs(graph, "Reference", image="released/drawing.png")
        folders = {"input_folder": "released/photos", "output_folder": f"released/{folder}"}
        set_inputs(graph, "MixSA Sketch Folder", **folders, **values)
        return server.wait(server.queue(graph))[node_id(graph, "Report")]["text"][0]

    return run


def test_a_half_done_folder_resumes_in_its_own_look(resume, server):
    (redrawn := server.output / "released/plain/a.png").unlink()
    assert resume("plain", match_strokes=False) == "2 made, 1 already done, 0 passed over"
    ours, theirs = (
        np.array(Image.open(f), int) for f in (redrawn, RELEASED / "output/plain/a.png")
    )
    # Another CPU rounds otherwise, which can tip a pixel over the finish's threshold.
    assert (np.abs(ours - theirs) > 1).mean() < 0.002


def test_one_begun_with_the_old_stroke_matching_is_not_finished_in_another_look(resume, server):
    with pytest.raises(WorkflowError, match="brush_version"):
        resume("matched", match_strokes=True)
    assert not (server.output / "released/matched/c.png").exists()
