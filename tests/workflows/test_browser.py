"""The workflows in ComfyUI's own page."""

import itertools
import json
from pathlib import Path

import pytest

from comfyui_mixsa.cli.client import node_id, shipped
from comfyui_mixsa.tests.graphs import with_pictures
from tools.harness.browser import comfy_page, find_chromium, open_template
from tools.workflows.files import WORKFLOWS

pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no Chromium on the PATH")

RELEASED = Path(__file__).with_name("released")
SHOWN = "id => app.nodeOutputs[id]?.images && app.graph.getNodeById(id).imgs?.[0]?.naturalWidth"


@pytest.fixture(scope="module")
def page(server):
    with comfy_page(server) as opened:
        yield opened


def assert_queues(page, twin):
    queued = page.evaluate("app.graphToPrompt().then(made => made.output)")
    assert queued.keys() == twin.keys()
    for key, node in twin.items():
        assert queued[key]["class_type"] == node["class_type"]
        assert {name: queued[key]["inputs"].get(name) for name in node["inputs"]} == node["inputs"]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_template_opens_whole_and_tidy_with_its_twins_values(page, name):
    open_template(page, name)
    assert_queues(page, shipped(name))
    boxes = page.evaluate(
        "app.graph.nodes.map(n => [n.pos[0], n.pos[1] - 30, n.size[0], n.size[1] + 30])"
    )
    for one, other in itertools.combinations(boxes, 2):
        assert any(a[i] + a[i + 2] <= b[i] for a, b in ((one, other), (other, one)) for i in (0, 1))


@pytest.mark.parametrize("name", ["mixsa_sketch", "mixsa_folder"])
def test_a_workflow_saved_by_0_1_0_opens_with_its_wires_and_values(page, name):
    saved, twin = (
        json.loads((RELEASED / "workflows" / f"{name}{suffix}").read_bytes())
        for suffix in (".json", ".api.json")
    )
    page.evaluate("workflow => app.loadGraphData(workflow)", saved)
    assert_queues(page, twin)


def test_the_instant_template_draws_on_the_first_click(page):
    open_template(page, "mixsa_instant")
    page.keyboard.press("Control+Enter")
    assert (
        page.wait_for_function(
            SHOWN, arg=int(node_id(shipped("mixsa_instant"), "Save sketch"))
        ).json_value()
        == 512
    )
    assert page.evaluate("app.graph.nodes.filter(node => node.imgs?.length).length") == 3


def test_the_main_workflow_queues_and_shows_a_sketch(page, server, weights):
    weights("teed")
    graph = with_pictures(server, "mixsa_sketch", {})
    ids = [
        int(node_id(graph, title))
        for title in ("Checkpoint", "Photo", "Reference", "MixSA Sketch", "Save sketch")
    ]
    open_template(page, "mixsa_sketch")
    page.evaluate(
        """ids => {
            const nodes = ids.map(id => app.graph.getNodeById(id));
            const [checkpoint, photo, reference, sketch] = nodes;
            const set = (node, name, to) => node.widgets.find(w => w.name === name).value = to;
            const miniature = app.graph.add(LiteGraph.createNode("MixSAMiniatureLoader"));
            app.graph.remove(checkpoint);
            ["model", "clip", "vae"].forEach((name, slot) => miniature.connect(slot, sketch, name));
            set(photo, "image", "photo.png");
            set(reference, "image", "drawing.png");
            set(sketch, "size", 96);
            set(sketch, "preset", "fast");
        }""",
        ids,
    )
    page.keyboard.press("Control+Enter")
    assert page.wait_for_function(SHOWN, arg=ids[-1]).json_value() == 151
