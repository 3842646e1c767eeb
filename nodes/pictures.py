"""Opening pictures and bringing them to the working size."""

from __future__ import annotations

import logging
from pathlib import Path

import folder_paths
import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.errors import MixSAError, require_within_limits
from ..mixsa_core.jobs.stamps import file_digest
from ..mixsa_core.pictures.files import write_whole
from ..mixsa_core.pictures.levelling import fitted_like, prepare_drawing
from ..mixsa_core.pictures.reading import read_layer
from ..mixsa_core.pictures.tensors import (
    NO_MASK,
    in_whole_cells,
    masks_for,
    opaque_rgb,
    resize,
    size_of,
    working_size,
)
from . import sockets
from .host import mask_editor
from .host.folders import input_file_of

STARTERS = Path(__file__).resolve().parent.parent / "workflows" / "starters"
STARTERS_FOLDER = "mixsa"


def install_starters() -> None:
    """The page previews only what is in the input folder. A file that is there is left alone."""
    folder = Path(folder_paths.get_input_directory(), STARTERS_FOLDER)
    try:
        for file in STARTERS.rglob("*.*"):
            if not (copy := folder / file.relative_to(STARTERS)).exists():
                write_whole(copy, file.read_bytes())
    except OSError as error:  # A read-only input folder must not keep the nodes from loading.
        logging.warning("MixSA could not copy its starter pictures: %s", error)


class LoadPicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        folder = Path(folder_paths.get_input_directory())
        names = [file.name for file in folder.glob("*") if file.is_file()]
        names += [
            f.relative_to(folder).as_posix() for f in folder.glob(f"{STARTERS_FOLDER}/**/*.*")
        ]
        return sockets.schema(
            node_id="MixSALoadPicture",
            display_name="Load Picture",
            category=sockets.CATEGORY,
            description="Like Load Image, but lays transparency on white, and reads 16-bit scans, "
            "colour profiles and HEIC.",
            search=["load image", "heic", "paint mask"],
            inputs=[
                io.Combo.Input(
                    "image",
                    options=sorted(folder_paths.filter_files_content_types(names, ["image"])),
                    upload=io.UploadType.image,
                    tooltip="A photo or drawing in ComfyUI's input folder.",
                )
            ],
            outputs=[
                io.Image.Output(),
                io.Mask.Output(tooltip="What was painted in the mask editor, or is transparent."),
            ],
        )

    @classmethod
    def validate_inputs(cls, image: str) -> bool | str:
        try:
            return (
                input_file_of(image).is_file()
                or f"There is no {image}. Choose or upload a picture."
            )
        except MixSAError as error:
            return str(error)

    @classmethod
    def fingerprint_inputs(cls, image: str) -> str:
        return file_digest(input_file_of(image))

    @classmethod
    def execute(cls, image: str) -> io.NodeOutput:
        file = input_file_of(image)
        layer = read_layer(file)
        if layer.shape[-1] < 4:
            return io.NodeOutput(opaque_rgb(layer), torch.zeros(1, *NO_MASK))
        is_painted = file.name.startswith(mask_editor.PREFIX)
        picture = mask_editor.picture_under_mask(layer) if is_painted else layer
        return io.NodeOutput(opaque_rgb(picture), 1 - layer[..., 3])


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
                io.Boolean.Input(
                    "keep_size",
                    default=False,
                    optional=True,
                    tooltip="Only rounds its own sides to multiples of 8, as video encoders need.",
                ),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(
        cls, image: Tensor, size: int, transparency: Tensor | None = None, keep_size: bool = False
    ) -> io.NodeOutput:
        photos = opaque_rgb(image, transparency)
        if keep_size:
            return io.NodeOutput(resize(photos, in_whole_cells(size_of(photos))))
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
                io.Mask.Input("mask", optional=True, tooltip="Painted on the drawing as it came."),
            ],
            outputs=[
                io.Image.Output(),
                io.Mask.Output(tooltip="That mask, cropped or scaled with the drawing."),
            ],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        size: int,
        fit: str,
        level: bool,
        transparency: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> io.NodeOutput:
        drawings = opaque_rgb(image, transparency)
        prepared, masks = prepare_drawing(drawings, size, fit, level), masks_for(drawings, mask)
        if masks is None:
            return io.NodeOutput(prepared, torch.zeros(1, *NO_MASK))
        return io.NodeOutput(prepared, fitted_like(masks[..., None], drawings, size, fit)[..., 0])
