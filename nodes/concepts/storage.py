"""Saving and loading concepts."""

from __future__ import annotations

import itertools
from pathlib import Path

import folder_paths
from comfy_api.latest import io, ui

from ...mixsa_core.concepts.concept import Concept, load_concept, save_concept
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.files import inside
from ..host.progress import show
from . import CATEGORY, ConceptType

FOLDER = "mixsa_concepts"
SUFFIX = ".safetensors"


def register_concept_folders() -> None:
    for parent in (folder_paths.get_output_directory(), folder_paths.models_dir):
        folder_paths.add_model_folder_path(FOLDER, str(Path(parent, FOLDER)))


def _locate(name: str) -> Path:
    for folder in folder_paths.get_folder_paths(FOLDER):
        if (file := inside(Path(folder), name)).is_file():
            return file
    raise MixSAError(f"There is no concept {name}. Put it in ComfyUI's models/{FOLDER} folder.")


class SaveConcept(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptSave",
            display_name="Save Concept",
            category=CATEGORY,
            description=f"Writes one file into output/{FOLDER}, where Load Concept finds it.",
            is_output_node=True,
            inputs=[
                ConceptType.Input("concept", tooltip="From Train Concept."),
                io.String.Input(
                    "name", default="concept", tooltip="If the name is taken, a number is added."
                ),
            ],
            outputs=[io.String.Output(display_name="file", tooltip="Its name in Load Concept.")],
        )

    @classmethod
    def execute(cls, concept: Concept, name: str) -> io.NodeOutput:
        folder = inside(Path(folder_paths.get_output_directory()), FOLDER)
        stem = name.removesuffix(SUFFIX) or "concept"
        stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        file = next(path for stem in stems if not (path := inside(folder, stem + SUFFIX)).exists())
        save_concept(concept, file)
        show(saved := file.relative_to(folder).as_posix())
        return io.NodeOutput(saved, ui=ui.PreviewText(saved))


class LoadConcept(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        # Not the host's cached list, which never notices a folder made after its first look.
        folders = [Path(folder) for folder in folder_paths.get_folder_paths(FOLDER)]
        names = {f.relative_to(at).as_posix() for at in folders for f in at.rglob(f"*{SUFFIX}")}
        return io.Schema(
            node_id="MixSAConceptLoad",
            display_name="Load Concept",
            category=CATEGORY,
            description="Opens a concept that Save Concept wrote.",
            inputs=[
                io.Combo.Input(
                    "name",
                    options=sorted(names),
                    tooltip=f"A file in models/{FOLDER} or output/{FOLDER}.",
                )
            ],
            outputs=[ConceptType.Output(display_name="concept")],
        )

    @classmethod
    def fingerprint_inputs(cls, name: str) -> int:
        return _locate(name).stat().st_mtime_ns

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(load_concept(_locate(name)))
