"""Going through a folder's photos while the next ones are read. An odd file costs no other."""

from __future__ import annotations

import errno
import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import torch

from ..errors import MixSAError, PhotoError
from ..pictures.files import inside
from .listing import Entry

Result = TypeVar("Result")

AHEAD = 2
# These would strike every file.
FAULTS_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def read_ahead(
    read: Callable[[Entry], Result], entries: Iterable[Entry]
) -> Generator[Future[Result], None, None]:
    with ThreadPoolExecutor(1) as reader:
        futures = (reader.submit(read, entry) for entry in entries)
        coming = deque(itertools.islice(futures, AHEAD))
        while coming:
            yield coming.popleft()
            coming.extend(itertools.islice(futures, 1))


def file_of(folder: Path, entry: Entry) -> Path:
    file = inside(folder, entry.source)
    if entry.problem or not file.is_file():
        raise PhotoError(entry.problem or "This is a broken link, or not a file.")
    return file


@contextmanager
def blaming_the_file() -> Iterator[None]:
    try:
        yield
    except MixSAError as error:
        raise PhotoError(str(error)) from error
    except OSError as error:
        if error.errno in FAULTS_OF_THE_DISK:
            raise
        raise PhotoError(error.strerror or str(error)) from error


@contextmanager
def passing_over(name: str, causes: dict[str, str]) -> Iterator[None]:
    """Notes a fault of this one photo in `causes`, and goes on."""
    try:
        yield
    except PhotoError as error:
        causes[name] = str(error)
    except (MemoryError, RuntimeError) as error:
        # Torch's CPU allocator has no error class of its own.
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate" not in str(
            error
        ):
            raise
        causes[name] = "There is not enough memory for it. Scale it down first."


def with_causes(summary: str, causes: dict[str, str]) -> str:
    return "\n".join([summary, *(f"{name}: {cause}" for name, cause in causes.items())])
