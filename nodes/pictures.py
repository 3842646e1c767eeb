"""Opening pictures and bringing them to the working size."""

from __future__ import annotations

import hashlib
import logging
import shutil
from pathlib import Path

import folder_paths
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.errors import MixSAError, require_within_limits
from ..mixsa_core.pictures.files import inside, read_picture, written_whole
from ..mixsa_core.pictures.levelling import prepare_drawing
from ..mixsa_core.pictures.tensors import opaque_rgb, resize, size_of, working_size
from . import sockets

STARTERS = Path(__file__).resolve().parent.parent / "workflows" / "starters"
STARTERS_FOLDER = "mixsa"


def install_starters() -> None:
    """The page previews only what is in the input folder. A file that is there is left alone."""
    folder = Path(folder_paths.get_input_directory(), STARTERS_FOLDER)
    try:
        for file in STARTERS.iterdir():
            if not (folder / file.name).exists():
                with written_whole(folder / file.name) as partial:
                    shutil.copyfile(file, partial)
    except OSError as error:  # A read-only input folder must not keep the nodes from loading.
        logging.warning("MixSA could not copy its starter pictures: %s", error)


class LoadPicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        folder = Path(folder_paths.get_input_directory())
        names = [file.name for file in folder.glob("*") if file.is_file()]
        names += [f"{STARTERS_FOLDER}/{file.name}" for file in folder.glob(f"{STARTERS_FOLDER}/*")]
        return io.Schema(
            node_id="MixSALoadPicture",
            display_name="Load Picture",
            category=sockets.CATEGORY,
            description="Like Load Image, but lays transparency on white and reads 16-bit scans.",
            inputs=[
                io.Combo.Input(
                    "image",
                    options=sorted(folder_paths.filter_files_content_types(names, ["image"])),
                    upload=io.UploadType.image,
                    tooltip="A photo or drawing in ComfyUI's input folder.",
                )
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def validate_inputs(cls, image: str) -> bool | str:
        try:
            return _locate(image).is_file() or f"There is no {image}. Choose or upload a picture."
        except MixSAError as error:
            return str(error)

    @classmethod
    def fingerprint_inputs(cls, image: str) -> str:
        return hashlib.sha256(_locate(image).read_bytes()).hexdigest()

    @classmethod
    def execute(cls, image: str) -> io.NodeOutput:
        return io.NodeOutput(read_picture(_locate(image)))


def _locate(annotated_name: str) -> Path:
    name, folder = folder_paths.annotated_filepath(annotated_name)
    return inside(Path(folder or folder_paths.get_input_directory()), name)


class PreparePhoto(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAPreparePhoto",
            display_name="Prepare Photo",
            category=sockets.STAGES,
            description="Lays a photo on white and brings it to the working size, uncropped.",
            inputs=[
                io.Image.Input("image", tooltip="The photo, at any size."),
                sockets.working_side("size"),
                sockets.transparency(),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(cls, image: Tensor, size: int, transparency: Tensor | None = None) -> io.NodeOutput:
        photos = opaque_rgb(image, transparency)
        require_within_limits(len(photos), size, size)
        return io.NodeOutput(resize(photos, working_size(size_of(photos), size)))


class PrepareDrawing(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAPrepareDrawing",
            display_name="Prepare Drawing",
            category=sockets.STAGES,
            description="Makes a reference, or another pack's edge map, dark strokes on white "
            "paper at the working size.",
            inputs=[
                io.Image.Input("image", tooltip="The drawing, at any size."),
                sockets.working_side("size"),
                sockets.fit("fit"),
                sockets.level("level"),
                sockets.transparency(),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(
        cls, image: Tensor, size: int, fit: str, level: bool, transparency: Tensor | None = None
    ) -> io.NodeOutput:
        return io.NodeOutput(prepare_drawing(opaque_rgb(image, transparency), size, fit, level))
