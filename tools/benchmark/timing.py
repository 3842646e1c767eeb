"""Measuring one piece of work, and printing the results."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

import torch
import websocket

from comfyui_mixsa.cli.client import Graph

from ..harness.server import Server, peak_memory


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    """The process's peak: of VRAM where there is a GPU, and else of main memory."""


def measure(work: Callable[[], object], server: Server | None = None) -> Cost:
    """The memory is the server's, if one is given."""
    if not torch.accelerator.is_available():
        with peak_memory(server.process.pid if server else os.getpid()) as peak:
            return Cost(_seconds(work), peak[0] / 1e9)
    if server:
        server.get("peak_vram")
        return Cost(_seconds(work), server.get("peak_vram").json() / 1e9)
    torch.accelerator.reset_peak_memory_stats()
    return Cost(_seconds(work), torch.accelerator.max_memory_allocated() / 1e9)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - started


def measure_graph(server: Server, graph: Graph) -> Cost:
    """Listens for the end, as the page does. Asking for it would take time from the server."""
    address = server.url.replace("http", "ws", 1)
    with closing(websocket.create_connection(f"{address}/ws")) as messages:

        def await_queue(length: int) -> None:
            while True:
                said = messages.recv()
                status = isinstance(said, str) and json.loads(said)["data"].get("status")
                if status and status["exec_info"]["queue_remaining"] == length:
                    return

        def work() -> None:
            prompt_id = server.queue(graph)
            await_queue(1)
            await_queue(0)
            server.wait(prompt_id)

        return measure(work, server)


def print_row(cells: Iterable[object]) -> None:
    print(
        "|",
        " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print_row(["---"] * len(names))
