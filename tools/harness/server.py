"""A real ComfyUI server on loopback, with folders of its own."""

from __future__ import annotations

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from comfyui_mixsa.cli.client import Client, Graph, node_id, set_inputs
from comfyui_mixsa.cli.command import copy_pack

from .environment import ROOT, host_path, model_folders
from .host import device_flags

START_SECONDS = 300


class Server(Client):
    def __init__(self, port: int, base: Path, process: subprocess.Popen[bytes], log: Path) -> None:
        super().__init__(f"http://127.0.0.1:{port}")
        self.input, self.output, self.process = base / "input", base / "output", process
        self.log = log


@contextmanager
def serve(base: Path, *flags: str, models: Path | None = None) -> Iterator[Server]:
    """`base` holds its input, output and custom_nodes. `models` holds checkpoints and adapters."""
    for name in ("input", "output"):
        (base / name).mkdir(parents=True, exist_ok=True)
    packs = base / "custom_nodes"
    if not (packs / "ComfyUI-MixSA").exists():
        copy_pack(packs / "ComfyUI-MixSA")
    shutil.copytree(ROOT / "tools" / "miniature", packs / "miniature", dirs_exist_ok=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    # The host puts each default folder first, so the last one listed gets the downloads.
    folders = {"mixsa": model_folders()[::-1]}
    if models:
        folders |= {"checkpoints": [models.resolve()], "controlnet": [models.resolve()]}
    paths = {kind: "\n".join(map(str, found)) for kind, found in folders.items()}
    config, log = base / f"paths-{port}.yaml", base / f"server-{port}.log"
    config.write_text(
        json.dumps({"mixsa": {**paths, "is_default": True}}, ensure_ascii=False), "utf-8"
    )
    command = [sys.executable, "-E", str(host_path() / "main.py"), *device_flags(), *flags]
    command += ["--listen", "127.0.0.1", "--port", str(port), "--base-directory", str(base)]
    command += ["--extra-model-paths-config", str(config), "--database-url", "sqlite:///:memory:"]
    command += ["--disable-api-nodes", "--use-pytorch-cross-attention"]
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=base, stdout=output, stderr=subprocess.STDOUT)
    try:
        server = Server(port, base, process, log)
        _await_start(server)
        yield server
    finally:
        # On Windows a virtual environment's python only launches the real one.
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.wait()


def add_node(graph: Graph, title: str, kind: str, /, **inputs: Any) -> list[Any]:
    """Adds a node, and gives the link to its first output."""
    graph[title] = {"class_type": kind, "inputs": inputs, "_meta": {"title": title}}
    return [title, 0]


def in_precision(graph: Graph, precision: str) -> Graph:
    """Makes MixSA Sketch's model compute in that type."""
    model = graph[node_id(graph, "MixSA Sketch")]["inputs"]["model"]
    cast = add_node(graph, "Precision", "ModelComputeDtype", model=model, dtype=precision)
    set_inputs(graph, "MixSA Sketch", model=cast)
    return graph


def use_miniature(graph: Graph) -> Graph:
    """Puts the miniature's loader in the place of Load Checkpoint."""
    graph[node_id(graph, "Checkpoint")].update(class_type="MixSAMiniatureLoader", inputs={})
    return graph


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    """Gives a list whose one item is the most bytes that the process has held so far."""
    process, done = psutil.Process(pid), threading.Event()
    peak = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.05):
            peak[0] = max(peak[0], process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def _await_start(server: Server) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            server.get("system_stats")
            return
        except OSError:
            time.sleep(0.2)
    raise RuntimeError(
        f"ComfyUI did not start:\n{server.log.read_text('utf-8', 'replace')[-3000:]}"
    )
