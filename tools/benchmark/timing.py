"""Measuring one piece of work, and printing the results."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch

from comfyui_mixsa.cli.client import Graph

from ..harness.server import Server, peak_memory


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    """The process's peak main memory."""


def measure(work: Callable[[], object], pid: int | None = None) -> Cost:
    with peak_memory(pid or os.getpid()) as peak:
        started = time.perf_counter()
        work()
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        return Cost(time.perf_counter() - started, peak[0] / 1e9)


def measure_graph(server: Server, graph: Graph) -> Cost:
    return measure(lambda: server.wait(server.queue(graph)), server.process.pid)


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
