"""One progress bar for a whole node, with previews, notes and cancelling."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

import comfy.model_management
import comfy.utils
import latent_preview
import torch
from comfy.model_patcher import ModelPatcher
from comfy_execution.utils import get_executing_context
from torch import Tensor

Item = TypeVar("Item")

TICKS = 1000
POLL_SECONDS = 0.1


def tracked(items: Sequence[Item]) -> Iterator[Item]:
    """Goes through `items` with a progress bar, and stops between two when the user cancels."""
    bar = comfy.utils.ProgressBar(len(items))
    for item in items:
        comfy.model_management.throw_exception_if_processing_interrupted()
        yield item
        bar.update(1)


def cancellable(work: Callable[[], Item]) -> Item:
    """For long work on the CPU that has no steps. A cancel leaves it to run out, unheard."""
    outcome: Future[Item] = Future()

    def run() -> None:
        try:
            with torch.inference_mode():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], POLL_SECONDS).done:
        comfy.model_management.throw_exception_if_processing_interrupted()
    return outcome.result()


def notify(note: str | None) -> None:
    """Says what is no error, in the log and on the running node."""
    if note is None:
        return
    logging.warning("MixSA: %s", note)
    show(note)


def show(text: str) -> None:
    """On the running node. The page shows a node's `text` result only for its own Preview Any."""
    if running := get_executing_context():
        from server import PromptServer

        PromptServer.instance.send_progress_text(text, running.node_id)


class Progress:
    """Counts through nested jobs: files, their tiles, and those tiles' stages."""

    def __init__(self, model: ModelPatcher | None = None) -> None:
        """With a model the bar moves by its steps, and without one by the jobs that are done."""
        self._show = latent_preview.prepare_callback(model, TICKS) if model else None
        self._bar = None if model else comfy.utils.ProgressBar(TICKS)
        self._start, self._span, self._ticks = 0.0, 1.0, 1

    def over(self, items: Sequence[Item]) -> Iterator[Item]:
        """Shares the current job's stretch of the bar evenly between `items`."""
        for index, item in enumerate(items):
            with self.part(index, len(items)):
                yield item

    @contextmanager
    def part(self, index: int, count: int, through: int = 1) -> Iterator[None]:
        """The job's part at `index`, and as many after it as make `through`."""
        comfy.model_management.throw_exception_if_processing_interrupted()
        start, span = self._start, self._span
        self._start, self._span = start + span * index / count, span * through / count
        try:
            yield
            if self._bar:
                self._bar.update_absolute(round(TICKS * (self._start + self._span)))
        finally:
            self._start, self._span = start, span

    def step(self, done: int, steps: int, denoised: Tensor) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        # Pictures that turn out not to fit in one batch go through their stretch more than once.
        self._ticks = max(self._ticks, round(TICKS * (self._start + self._span * done / steps)))
        if self._show:
            self._show(self._ticks - 1, denoised, None, TICKS)
