"""ComfyUI's own page in headless Chromium."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Page, sync_playwright

from comfyui_mixsa.cli.client import WorkflowError

from .server import Server

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "Comfy.Workflow.ShowMissingModelsWarning": False,
    "Comfy.Minimap.Visible": False,
}
BY_TITLE = "title => app.graph.nodes.find(node => node.title === title)"
IS_SHOWN = "([id, name]) => app.nodeOutputs[id]?.images?.[0].filename === name"
CANVAS = "#maskEditorCanvasContainer"


def find_chromium() -> str | None:
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@contextmanager
def comfy_page(server: Server) -> Iterator[Page]:
    server.post("settings", json=SETTINGS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        page.goto(server.url)
        page.wait_for_function(
            "window.app?.graph && !!window.LiteGraph?.registered_node_types.MixSASketch"
        )
        yield page
        browser.close()


def open_template(page: Page, name: str) -> None:
    """Clicks through the template browser, as a user does."""
    page.evaluate("void app.extensionManager.command.execute('Comfy.BrowseTemplates')")
    page.get_by_text("ComfyUI-MixSA", exact=True).click()
    card = page.get_by_test_id(f"template-workflow-{name}")
    card.click()
    card.wait_for(state="hidden")
    # Newer pages first offer to download a missing model.
    if (offer := page.get_by_role("button", name="Just open")).is_visible():
        offer.click()
    page.wait_for_function(
        "name => app.extensionManager.workflow.activeWorkflow?.filename.startsWith(name)", arg=name
    )


def set_widgets(page: Page, title: str, **values: object) -> None:
    page.evaluate(
        f"""([title, values]) => {{
            for (const widget of ({BY_TITLE})(title).widgets.filter(w => w.name in values)) {{
                widget.value = values[widget.name];
                widget.callback?.(widget.value);
            }}
        }}""",
        [title, values],
    )


def swap_in_miniature(page: Page) -> None:
    """Puts the miniature with text in the place of the checkpoint, and of any sketch adapter."""
    page.evaluate(
        f"""() => {{
            const miniature = app.graph.add(LiteGraph.createNode("MixSAMiniatureTextLoader"));
            for (const [title, first] of [["Checkpoint", 0], ["Sketch adapter", 3]]) {{
                const loader = ({BY_TITLE})(title);
                for (const id of loader?.outputs.flatMap(each => [...each.links ?? []]) ?? []) {{
                    const {{ origin_slot, target_id, target_slot }} = app.graph.links.get(id);
                    const target = app.graph.getNodeById(target_id);
                    miniature.connect(first + origin_slot, target, target_slot);
                }}
                if (loader) {{
                    miniature.pos = [...loader.pos];
                    miniature.title = "Miniature";
                    miniature.setSize(loader.size);
                    app.graph.remove(loader);
                }}
            }}
        }}"""
    )


def run_page(page: Page, server: Server) -> dict[str, Any]:
    """Clicks Run, and gives what each output node showed, by its title."""
    with page.expect_response(
        lambda r: r.url.endswith("/prompt") and r.request.method == "POST"
    ) as sent:
        page.get_by_test_id("queue-button").click()
    answer = sent.value.json()
    if answer.get("node_errors") or "error" in answer:
        raise WorkflowError(str(answer))
    graph, shown = (
        json.loads(sent.value.request.post_data or "")["prompt"],
        server.wait(answer["prompt_id"]),
    )
    for key in (key for key in shown if "images" in shown[key]):
        page.wait_for_function(IS_SHOWN, arg=[key, shown[key]["images"][0]["filename"]])
    return {graph[key]["_meta"]["title"]: each for key, each in shown.items()}


def paint(
    page: Page, title: str, strokes: Sequence[tuple[str, Sequence[tuple[float, float]]]]
) -> None:
    """In the node's mask editor. A stroke is "mask" or a colour, and points from 0 to 1."""
    page.wait_for_function(f"title => ({BY_TITLE})(title).imgs?.[0]?.naturalWidth", arg=title)
    page.evaluate(
        f"""title => {{
            app.canvas.deselectAll();
            app.canvas.select(({BY_TITLE})(title));
            app.extensionManager.command.execute("Comfy.MaskEditor.OpenMaskEditor");
        }}""",
        title,
    )
    tools, canvas = page.locator(".maskEditor_toolPanelContainer"), page.locator(CANVAS)
    for pen, points in strokes:
        tools.nth(int(pen != "mask")).click()
        if pen != "mask":
            page.locator("input[type=color]").fill(pen)
        box = canvas.bounding_box()
        assert box
        first, *rest = (
            (box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points
        )
        page.mouse.move(*first)
        page.mouse.down()
        for place in rest:
            page.mouse.move(*place, steps=8)
        page.mouse.up()
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    canvas.wait_for(state="hidden")
