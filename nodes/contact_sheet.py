"""Many settings of ζ and β from one set of inversions."""

from __future__ import annotations

import itertools

from comfy.model_patcher import ModelPatcher
from comfy.sd import VAE
from comfy_api.latest import io

from ..mixsa_core.diffusion.mixing import PAPER_OPTIONS, MixOptions
from ..mixsa_core.errors import MixSAError
from ..mixsa_core.finishing.finish import PAPER_THRESHOLD, finish
from ..mixsa_core.pictures.files import to_pillow
from ..mixsa_core.pictures.reading import from_pillow
from ..mixsa_core.pictures.sheet import labelled_grid, parse_fractions
from . import sockets
from .host.diffusion import decode_grey, sample
from .host.inversion import Inversion
from .host.patching import Reference, mix_queries
from .host.progress import Progress
from .host.wiring import require_own_photo, require_own_start


class ContactSheet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAContactSheet",
            display_name="ζ × β Contact Sheet",
            category=sockets.STAGES,
            description="Draws one labelled sketch for each pair of ζ and β, inverting "
            "nothing again.",
            inputs=[
                io.Model.Input("model", tooltip="The model that made the inversions."),
                io.Vae.Input("vae", tooltip="The checkpoint's VAE."),
                sockets.ReferenceType.Input("reference", tooltip="From Capture Ref Attention."),
                sockets.InversionType.Input("photo", tooltip="The photo's inversion."),
                sockets.InversionType.Input("outline", tooltip="The outline's inversion."),
                io.String.Input("zetas", default="0, 0.4, 0.8", tooltip="ζ for each column."),
                io.String.Input("betas", default="0, 0.5, 1", tooltip="β for each row."),
                sockets.options(),
            ],
            outputs=[io.Image.Output(display_name="sheet")],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        vae: VAE,
        reference: tuple[Reference, ...],
        photo: Inversion,
        outline: Inversion,
        zetas: str,
        betas: str,
        options: MixOptions = PAPER_OPTIONS,
    ) -> io.NodeOutput:
        if len(outline.latent) > 1:
            raise MixSAError("A contact sheet shows one photo. Pick one with Image From Batch.")
        columns, rows = parse_fractions(zetas, "zetas"), parse_fractions(betas, "betas")
        require_own_photo(reference, photo)
        progress, cells = Progress(model), {}
        for beta, zeta in progress.over(list(itertools.product(rows, columns))):
            mixed = mix_queries(model, reference, photo, zeta, beta, options)
            require_own_start(mixed, outline)
            grey = decode_grey(vae, sample(mixed, outline, progress))
            cells[beta, zeta] = to_pillow(finish(grey, "paper", PAPER_THRESHOLD))
        sheet = labelled_grid(
            [[cells[beta, zeta] for zeta in columns] for beta in rows],
            [f"zeta {zeta:g}" for zeta in columns],
            [f"beta {beta:g}" for beta in rows],
        )
        return io.NodeOutput(from_pillow(sheet))
