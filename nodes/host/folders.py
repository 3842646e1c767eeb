"""Files and folders that a workflow names, inside ComfyUI's own."""

from __future__ import annotations

from pathlib import Path

import folder_paths

from ...mixsa_core.pictures.files import inside


def input_folder_of(name: str) -> tuple[Path, str]:
    """And its name in a form that is the same on every worker."""
    inputs = Path(folder_paths.get_input_directory())
    folder = inside(inputs, name)
    if not folder.exists():  # People write the folder as they see it from ComfyUI's own.
        folder = inside(inputs, name.replace("\\", "/").removeprefix("input/"))
    return folder, folder.relative_to(inputs.resolve()).as_posix()


def output_folder_of(name: str) -> Path:
    return inside(Path(folder_paths.get_output_directory()), name)


def input_file_of(annotated_name: str) -> Path:
    name, folder = folder_paths.annotated_filepath(annotated_name)
    return inside(Path(folder or folder_paths.get_input_directory()), name)
