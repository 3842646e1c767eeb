"""The list of nodes that ComfyUI loads."""

from __future__ import annotations

from comfy_api.latest import ComfyExtension, io

from . import (
    attention,
    brush,
    colouring,
    contact_sheet,
    detection,
    finishing,
    folder,
    pictures,
    sampling,
    saving,
    sketch,
)
from .concepts import conditioning, redrawing, sketches, storage, training
from .host.detectors import register_model_folder

NODES: list[type[io.ComfyNode]] = [
    sketch.Sketch,
    folder.SketchFolder,
    pictures.LoadPicture,
    pictures.PreparePhoto,
    pictures.PrepareDrawing,
    detection.EdgeInit,
    detection.U2NetMask,
    brush.BrushTransfer,
    sampling.DDIMInvert,
    attention.CaptureRefAttention,
    attention.MixQueries,
    attention.Options,
    sampling.Sampler,
    contact_sheet.ContactSheet,
    finishing.SketchBinarize,
    finishing.InkLayer,
    colouring.ColouringPage,
    colouring.ColouringBook,
    saving.SavePDF,
    saving.SaveSVG,
    sketches.DrawnSketch,
    sketches.TracedSketch,
    redrawing.RedrawSketch,
    sketches.TrainingPair,
    training.TrainConcept,
    conditioning.ConceptPrompt,
    conditioning.ApplyConcept,
    storage.SaveConcept,
    storage.LoadConcept,
]


class MixSAExtension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        register_model_folder()
        pictures.install_starters()
        storage.register_concept_folders()
        return NODES
