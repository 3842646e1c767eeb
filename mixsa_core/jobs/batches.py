"""A batch in which some pictures have nothing to draw, as the frames of a video may."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from torch import Tensor

from ..errors import NothingToDrawError


def fill_batch(
    results: Tensor, indices: Iterable[int], make: Callable[[int], Tensor], blank: float
) -> str | None:
    """Leaves those pictures `blank`, and gives a note of them. If all are such, it is an error."""
    empty: dict[int, NothingToDrawError] = {}
    for index in indices:
        try:
            results[index] = make(index)
        except NothingToDrawError as error:
            results[index], empty[index] = blank, error.with_traceback(None)
    if not empty:
        return None
    first, cause = next(iter(empty.items()))
    if len(empty) == len(results):
        raise cause
    return (
        f"{len(empty)} of {len(results)} pictures are blank, the first being {first + 1}. {cause}"
    )
