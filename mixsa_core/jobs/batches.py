"""Drawing several pictures together, of which some may have nothing to draw."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor

from ..errors import NothingToDrawError

Item = TypeVar("Item")
Promise = Callable[[], Tensor]
"""Gives a picture that has been begun. Begin several before asking, and they share the work."""


class Over(Protocol):
    """Goes through items, as a progress bar does."""

    def __call__(self, items: Sequence[Item], /) -> Iterable[Item]: ...


def groups_of(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    return [items[start : start + most] for start in range(0, len(items), most)]


class Queue(Generic[Item]):
    """Holds jobs until one's result is asked for, and then draws it with others of its kind."""

    def __init__(
        self, draw: Callable[[Sequence[Item]], Sequence[Tensor]], room: Callable[[Item], int]
    ) -> None:
        self._draw, self._room = draw, room
        self._waiting: dict[Hashable, list[tuple[Item, list[Tensor]]]] = {}

    def add(self, job: Item, kind: Hashable) -> Promise:
        result: list[Tensor] = []
        waiting = self._waiting.setdefault(kind, [])
        waiting.append((job, result))

        def promise() -> Tensor:
            try:
                while not result:
                    self._draw_next(waiting, self._room(job))
            finally:  # One that failed must not fail the next one's turn too.
                waiting[:] = [each for each in waiting if not each[1] and each[1] is not result]
            return result[0]

        return promise

    def _draw_next(self, waiting: list[tuple[Item, list[Tensor]]], most: int) -> None:
        group = [each for each in waiting if not each[1]][:most]
        try:
            for (_, result), drawn in zip(group, self._draw([j for j, _ in group]), strict=True):
                result.append(drawn)
            return
        except torch.OutOfMemoryError:  # The room was an estimate.
            if len(group) == 1:
                raise
        self._draw_next(waiting, len(group) // 2)


def fill_batch(
    results: Tensor,
    groups: Iterable[Sequence[int]],
    begin: Callable[[int], Promise],
    blank: float,
) -> str | None:
    """Leaves empty pictures `blank`, and gives a note of them. If all are such, it is an error."""
    empty: dict[int, NothingToDrawError] = {}

    def attempted(
        step: Callable[[int], Item], indices: Iterable[int]
    ) -> Iterator[tuple[int, Item]]:
        for index in indices:
            try:
                yield index, step(index)
            except NothingToDrawError as error:
                results[index], empty[index] = blank, error.with_traceback(None)

    promises: dict[int, Promise] = {}
    for group in groups:
        promises.update(attempted(begin, group))
        for index, picture in attempted(lambda index: promises.pop(index)(), list(promises)):
            results[index] = picture
    if not empty:
        return None
    first = min(empty)
    if len(empty) == len(results):
        raise empty[first]
    counts = f"{len(empty)} of {len(results)} pictures are blank"
    return f"{counts}, the first being {first + 1}. {empty[first]}"


def fill_singly(
    results: Tensor, over: Over, draw: Callable[[int], Tensor], blank: float
) -> str | None:
    """As `fill_batch`, for pictures that share no work."""
    groups = over(groups_of(range(len(results)), 1))
    return fill_batch(results, groups, lambda index: partial(draw, index), blank)
