"""ComfyUI's own page in headless Chromium."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from .server import Server

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "Comfy.Workflow.ShowMissingModelsWarning": False,
    "Comfy.Minimap.Visible": False,
}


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
    card.wait_for(state="detached")
    page.wait_for_function(
        "name => app.extensionManager.workflow.activeWorkflow?.filename.startsWith(name)", arg=name
    )
