"""What release 0.1.0 stored, in `released/`, as it wrote it."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs
from comfyui_mixsa.tests.graphs import on_the_miniature
from tools.harness.server import use_miniature

RELEASED = Path(__file__).with_name("released")


def assert_same(*files):
    ours, theirs = (np.array(Image.open(file).convert("L"), int) for file in files)
    # Another CPU rounds otherwise, which can tip a pixel over the finish's threshold.
    assert (np.abs(ours - theirs) > 1).mean() < 0.002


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
    (redrawn := server.output / "released/paper/a.png").unlink()
    assert (
        resume("paper", preset="paper", match_strokes=False)
        == "2 made, 1 already done, 0 passed over"
    )
    assert_same(redrawn, RELEASED / "output/paper/a.png")


def test_without_its_manifest_it_is_known_by_its_stamps(resume, server):
    shutil.copytree(RELEASED / "output/paper", server.output / "released/bare")
    (server.output / "released/bare/mixsa-manifest.json").unlink()
    assert resume("bare", preset="paper", match_strokes=False).startswith("1 made, 2 already done")


@pytest.mark.parametrize(("folder", "cause"), [("matched", "brush"), ("fast", "solver")])
def test_one_begun_with_the_old_brush_or_solver_is_not_finished_in_another_look(
    resume, server, folder, cause
):
    with pytest.raises(WorkflowError, match=f"{cause}_version"):
        resume(folder, match_strokes=folder == "matched")
    assert not (server.output / f"released/{folder}/c.png").exists()


def test_a_concept_file_opens_and_draws(server):
    (folder := server.output / "mixsa_concepts").mkdir(exist_ok=True)
    shutil.copy(RELEASED / "concept.safetensors", folder / "released.safetensors")
    graph = on_the_miniature(server, "mixsa_concept_style_variation")
    set_inputs(graph, "Concept", name="released.safetensors")
    set_inputs(graph, "Sketch", image="drawing.png")
    assert np.array(Image.open(io.BytesIO(server.run(graph)["Save photo"][0]))).std() > 3


def test_a_saved_workflow_runs_with_the_same_result(server):
    graph = use_miniature(json.loads((RELEASED / "workflows/mixsa_sketch.api.json").read_bytes()))
    for title, file in (("Photo", "photos/b.png"), ("Reference", "drawing.png")):
        set_inputs(graph, title, image=server.upload(RELEASED / "input" / file))
    set_inputs(graph, "MixSA Sketch", preset="paper", size=64, detector="canny")
    assert_same(io.BytesIO(server.run(graph)["Save sketch"][0]), RELEASED / "output/paper/b.png")
