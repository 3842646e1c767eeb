"""Runs workflows on a ComfyUI server over its HTTP API. It needs no torch."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import requests

from ..mixsa_core.diffusion.presets import INSTANT

PACK = Path(__file__).resolve().parent.parent
POLL_SECONDS = 0.02
TIMEOUT_SECONDS = 120

Graph = dict[str, dict[str, Any]]
"""A workflow in ComfyUI's API format."""


class WorkflowError(RuntimeError):
    """The server refused a workflow, or one of its nodes failed."""


def shipped(name: str) -> Graph:
    return dict(json.loads((PACK / "workflows" / "api" / f"{name}.json").read_bytes()))


def node_id(graph: Graph, title: str) -> str:
    (found,) = (key for key, node in graph.items() if node["_meta"]["title"] == title)
    return found


def set_inputs(graph: Graph, title: str, **values: Any) -> None:
    graph[node_id(graph, title)]["inputs"].update(values)


def _complaints(answer: dict[str, Any]) -> str:
    errors = [e for node in answer.get("node_errors", {}).values() for e in node["errors"]]
    said = (f"{e['message']}: {e['details']}".rstrip(": ") for e in errors or [answer["error"]])
    return f"ComfyUI refused the workflow. {'. '.join(said)}."


class Client:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._uploaded: dict[str, Path] = {}

    def get(self, path: str, **query: str) -> requests.Response:
        response = requests.get(f"{self.url}/{path}", query, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        return response

    def post(self, path: str, **body: Any) -> requests.Response:
        response = requests.post(f"{self.url}/{path}", timeout=TIMEOUT_SECONDS, **body)
        if not response.ok:
            is_json = "json" in response.headers.get("Content-Type", "")
            raise WorkflowError(_complaints(response.json()) if is_json else response.text)
        return response

    def upload(self, file: Path) -> str:
        """Named by content, so that it replaces nobody's file and is cached when sent again."""
        most = self.get("features").json().get("max_upload_size")
        if most and file.stat().st_size >= most:
            raise WorkflowError(
                f"{file} is larger than the {most / 2**20:.0f} MB that this ComfyUI accepts. "
                "Save it as a JPEG, or start ComfyUI with a higher --max-upload-size."
            )
        content = file.read_bytes()
        name = f"mixsa-{hashlib.sha256(content).hexdigest()[:16]}{file.suffix.lower()}"
        name = self.post("upload/image", files={"image": (name, content)}).json()["name"]
        self._uploaded[name] = file
        return str(name)

    def queue(self, graph: Graph) -> str:
        answer = self.post("prompt", json={"prompt": graph}).json()
        if answer["node_errors"]:
            raise WorkflowError(_complaints(answer))
        return str(answer["prompt_id"])

    def wait(self, prompt_id: str) -> dict[str, Any]:
        """What each output node showed, by node id."""
        started = time.monotonic()
        while not (history := self.get(f"history/{prompt_id}").json()):
            time.sleep(min(1, POLL_SECONDS + (time.monotonic() - started) / 200))
        for kind, details in history[prompt_id]["status"]["messages"]:
            if kind in ("execution_error", "execution_interrupted"):
                cause = details.get("exception_message", "Cancelled.").strip()
                for name, file in self._uploaded.items():
                    cause = cause.replace(name, str(file))
                raise WorkflowError(f"{details['node_type']}: {cause}")
        return dict(history[prompt_id]["outputs"])

    def run(self, graph: Graph) -> dict[str, list[bytes]]:
        """The files that each output node made, by the node's title."""
        return {
            graph[key]["_meta"]["title"]: [
                self.get("view", **file).content for file in shown.get("images", [])
            ]
            for key, shown in self.wait(self.queue(graph)).items()
        }

    def sketch_graph(self, photo: Path, reference: Path, **settings: Any) -> Graph:
        """The one-node workflow, with these two pictures uploaded."""
        graph = shipped("mixsa_sketch")
        if settings.get("preset") == INSTANT:  # The server would check that the checkpoint exists.
            del graph[node_id(graph, "Checkpoint")]
            for name in ("model", "clip", "vae"):
                del graph[node_id(graph, "MixSA Sketch")]["inputs"][name]
        set_inputs(graph, "Photo", image=self.upload(photo))
        set_inputs(graph, "Reference", image=self.upload(reference))
        set_inputs(graph, "MixSA Sketch", **settings)
        return graph
