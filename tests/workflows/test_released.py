"""What release 0.1.0 stored, in `released/`, as it wrote it."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs
from comfyui_mixsa.tests.graphs import RELEASED, on_the_miniature
from tools.harness.server import serve, use_miniature

NAMES = sorted(
    file.name.removesuffix(".api.json") for file in RELEASED.glob("workflows/*.api.json")
)
STILLS = [name for name in NAMES if not any(w in name for w in ("concept", "folder", "video"))]


def opened(content):
    return Image.open(io.BytesIO(content))


def assert_same(*files):
    ours, theirs = (np.array(Image.open(file).convert("L"), int) for file in files)
    # Another CPU rounds otherwise, which can tip a pixel over the finish's threshold.
    assert (np.abs(ours - theirs) > 1).mean() < 0.002


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """In the precision that the stored pictures were drawn in."""
    with serve(tmp_path_factory.mktemp("comfyui"), "--fp32-unet") as running:
        yield running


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


@pytest.mark.parametrize("name", STILLS)
def test_a_saved_template_still_draws(server, weights, name):
    weights("teed"), weights("u2netp")
    (made,) = (
        files for files in server.run(on_the_miniature(server, name, old=True)).values() if files
    )
    if name == "mixsa_plotter":
        assert made[0].count(b"<path") > 5
        return
    picture = opened(made[0])
    assert picture.size == (151, 100) or name in ("mixsa_contact_sheet", "mixsa_colouring_page")
    ink = np.array(picture)[..., 3] if name == "mixsa_ink_layer" else 255 - np.array(picture)
    assert 0.005 < (ink > 60).mean() < 0.6


def test_the_saved_concept_templates_train_save_load_and_draw(server, weights):
    weights("teed"), weights("u2netp")
    graph = on_the_miniature(server, "mixsa_concept_train")
    trained = server.run(graph)
    assert opened(trained["Loss"][0]).width > 100
    (server.input / "traced.png").write_bytes(trained["Save drawing"][0])
    for name in (name for name in NAMES if "concept" in name and "train" not in name):
        graph = on_the_miniature(server, name)
        picture = np.array(opened(server.run(graph)["Save photo"][0]), int)
        assert picture.std() > 3, name
        if "Photo" in json.dumps(graph):  # An edit leaves the rest of the photo as it was.
            changed = np.abs(picture - np.array(Image.open(server.input / "photo.png"))).max(-1) > 1
            assert changed[40, 75] and not changed[:, -5:].any(), name
