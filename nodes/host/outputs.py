"""Numbered files in ComfyUI's output folder, named as Save Image names them."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import folder_paths
from comfy_api.latest import io, ui

from ...mixsa_core.pictures.files import inside, written_whole
from ...mixsa_core.pictures.tensors import Size

DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "hh": "%H", "mm": "%M", "ss": "%S"}
DEFAULT_NAME = "sketch"


def require_prefix(prefix: str) -> str:
    """With its date filled in, which the page does for the stock nodes only."""

    def field(match: re.Match[str]) -> str:
        if match[0] in DATE_FIELDS:
            return time.strftime(DATE_FIELDS[match[0]])
        return str(int(time.strftime(DATE_FIELDS[2 * match[0]])))

    fields = "|".join([*DATE_FIELDS, *"Mdhms"])
    prefix = re.sub(r"%date:([^%]*)%", lambda date: re.sub(fields, field, date[1]), prefix)
    output = Path(folder_paths.get_output_directory())
    # The host's own check follows no links, and it makes the folder before returning.
    named = inside(output, prefix.strip()).relative_to(output.resolve())
    return str(named if named.name else DEFAULT_NAME)


@contextmanager
def numbered_file(
    prefix: str, suffix: str, size: Size = (0, 0)
) -> Iterator[tuple[Path, ui.SavedResult]]:
    """A path to write to, and the file that it becomes if the writing ends well."""
    output = Path(folder_paths.get_output_directory()).resolve()
    _, stem, first, subfolder, _ = folder_paths.get_save_image_path(
        prefix, str(output), *size[::-1]
    )
    names = (str(Path(subfolder, f"{stem}_{n:05}_{suffix}")) for n in itertools.count(first))
    file = next(path for name in names if not (path := inside(output, name)).exists())
    with written_whole(file) as partial:
        yield partial, ui.SavedResult(file.name, subfolder, io.FolderType.output)


def name_of(saved: ui.SavedResult) -> str:
    """As a person finds it from ComfyUI's folder."""
    return Path("output", saved.subfolder, saved.filename).as_posix()
