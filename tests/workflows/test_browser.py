"""The workflows in ComfyUI's own page."""

import io
import itertools
import json
import re

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, shipped
from comfyui_mixsa.tests.graphs import RELEASED, SMALL
from tools.harness.browser import (
    BY_TITLE,
    comfy_page,
    find_chromium,
    open_template,
    paint,
    run_page,
    set_widgets,
    swap_in_miniature,
)
from tools.workflows.files import WORKFLOWS

pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no Chromium on the PATH")


@pytest.fixture(scope="module")
def page(server, weights):
    weights("teed"), weights("u2netp"), weights("dinov2"), weights("sam2")
    with comfy_page(server) as opened:
        yield opened


def shrink(page, name):
    """Only a template with a checkpoint is changed: to the miniature, at a size that suits it."""
    graph = shipped(name)
    if any(node["class_type"] == "CheckpointLoaderSimple" for node in graph.values()):
        swap_in_miniature(page)
        for node in graph.values():
            sizes = SMALL | {"MixSAPreparePhoto": {"size": 192 if "concept" in name else 96}}
            if values := sizes.get(node["class_type"]):
                set_widgets(page, node["_meta"]["title"], **values)


def picture(server, shown):
    return np.array(Image.open(io.BytesIO(server.get("view", **shown["images"][0]).content)), int)


def assert_queues(page, twin):
    queued = page.evaluate("app.graphToPrompt().then(made => made.output)")
    assert queued.keys() == twin.keys()
    for key, node in twin.items():
        assert queued[key]["class_type"] == node["class_type"]
        assert {name: queued[key]["inputs"].get(name) for name in node["inputs"]} == node["inputs"]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_template_opens_whole_and_tidy_and_runs_on_the_first_click(page, server, name):
    open_template(page, name)
    assert_queues(page, shipped(name))
    # A node grows when its picture comes.
    page.wait_for_function(
        "app.graph.nodes.every(n => n.type !== 'MixSALoadPicture' || n.imgs?.[0]?.naturalWidth)"
    )
    boxes = page.evaluate(
        "app.graph.nodes.map(n => [n.pos[0], n.pos[1] - 30, n.size[0], n.size[1] + 30])"
    )
    for one, other in itertools.combinations(boxes, 2):
        assert any(a[i] + a[i + 2] <= b[i] for a, b in ((one, other), (other, one)) for i in (0, 1))
    assert page.evaluate(
        """[...app.graph.links.values()].every(link => {
            const from = app.graph.getNodeById(link.origin_id);
            const [x, y] = app.graph.getNodeById(link.target_id).pos;
            return from.pos[0] + from.size[0] < x || (from.pos[0] === x && from.pos[1] < y);
        })"""
    )
    assert page.evaluate("app.canvas.ds.scale") >= 0.6  # Below it, no text is drawn.
    shrink(page, name)
    shown = run_page(page, server)
    assert shown
    for title, each in shown.items():
        if "images" in each:
            content = server.get("view", **each["images"][0]).content
            assert len(content) > 2000, title
        else:
            assert re.match(r"3 (made|pages)|output/MixSA/pages|cup", each["text"][0]), title


@pytest.mark.parametrize(
    "name", sorted({f.name.split(".")[0] for f in RELEASED.glob("workflows/*")})
)
def test_a_workflow_saved_by_0_1_0_opens_with_its_wires_and_values(page, name):
    saved, twin = (
        json.loads((RELEASED / "workflows" / f"{name}{suffix}").read_bytes())
        for suffix in (".json", ".api.json")
    )
    page.evaluate("workflow => app.loadGraphData(workflow)", saved)
    assert_queues(page, twin)


def assert_refused(page, server, message):
    with pytest.raises(WorkflowError, match=message):
        run_page(page, server)
    # Newer pages keep the message behind a button.
    said, details = page.get_by_text(message), page.get_by_test_id("error-overlay-see-errors")
    said.or_(details).first.wait_for()
    if details.is_visible():
        details.click()
    said.first.wait_for()
    if (close := page.get_by_role("dialog").get_by_role("button", name="Close")).is_visible():
        close.click()


def zigzag(left, right):
    return [
        (x, y)
        for step in np.arange(left, right, 0.04)
        for x, y in ((step, 0.02), (step + 0.02, 0.98))
    ]


def test_a_part_painted_in_the_mask_editor_gets_its_own_style(page, server):
    open_template(page, "mixsa_two_styles")
    set_widgets(page, "Photo", image="mixsa/photos/camera.jpg")
    first = picture(server, run_page(page, server)["Save sketch"])
    paint(
        page, "Photo", [("mask", [(0.07, 0.55), (0.2, 0.55)]), ("mask", [(0.7, 0.1), (0.9, 0.1)])]
    )
    both = picture(server, run_page(page, server)["Save sketch"])
    # On the coat, which the brush fills and the pencil shades.
    assert both[279:285, 45:95].mean() < 30 < 50 < first[279:285, 45:95].mean()
    # The sky is whole under its paint, and so stays paper.
    assert np.abs(both - first)[:230].max() <= 1


def test_the_stages_take_a_painted_region_and_name_two_swapped_inversions(page, server):
    open_template(page, "mixsa_stages")
    shrink(page, "mixsa_stages")
    set_widgets(page, "Photo", image="mixsa/photos/camera.jpg")
    assert_refused(page, server, "Open in MaskEditor")
    paint(page, "Photo", [("mask", zigzag(0.1, 0.3))])
    assert picture(server, run_page(page, server)["Save sketch"]).std() > 10
    page.evaluate(
        f"""() => {{
            const node = {BY_TITLE};
            node("Invert photo").connect(0, node("Capture reference"), "inversion");
            node("Invert reference").connect(0, node("Mix Queries"), "photo");
        }}"""
    )
    assert_refused(page, server, "The photo and the reference are swapped")


def test_a_concept_is_edited_in_the_mask_editor_and_not_trained_again(page, server):
    open_template(page, "mixsa_concept_edit")
    shrink(page, "mixsa_concept_edit")
    set_widgets(page, "Save Concept", name="edited")
    photo = np.array(Image.open(server.input / "mixsa/photos/coffee.jpg"), int)

    def repainted():
        return np.abs(picture(server, run_page(page, server)["Save photo"]) - photo).max(-1) > 2

    before = repainted()
    shows = f"({BY_TITLE})('File for Load Concept').widgets.map(widget => widget.value)"
    page.wait_for_function(f"{shows}.includes('edited.safetensors')")
    # A handle to the right of the saucer.
    paint(
        page, "Redraw Sketch", [("#000000", [(0.76, 0.45), (0.95, 0.45), (0.95, 0.7), (0.76, 0.7)])]
    )
    after = repainted()
    assert after[200:260, 520:560].mean() > 0.9 and not before[200:260, 520:560].any()
    # A second visit keeps the first one's strokes.
    paint(
        page,
        "Redraw Sketch",
        [("#ff0000", [(0.85, 0.5), (0.85, 0.65)]), ("mask", [(0.4, 0.3), (0.55, 0.3)])],
    )
    assert repainted()[200:260, 520:560].mean() > 0.9
    assert [file.name for file in server.output.glob("mixsa_concepts/edited*")] == [
        "edited.safetensors"
    ]
