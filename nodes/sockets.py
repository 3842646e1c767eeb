"""Socket types, and the inputs that several nodes share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comfy_api.latest import io

from ..mixsa_core.diffusion.mixing import PAPER_BETA, PAPER_ZETA
from ..mixsa_core.jobs.settings import WORKING_SIDE
from ..mixsa_core.lines.detectors import DEFAULT_THRESHOLD, DETECTORS
from ..mixsa_core.pictures.levelling import FITS

CATEGORY = "MixSA"
STAGES = f"{CATEGORY}/stages"
FINISHING = f"{CATEGORY}/finishing"

InversionType = io.Custom("MIXSA_INVERSION")
ReferenceType = io.Custom("MIXSA_REFERENCE")
OptionsType = io.Custom("MIXSA_OPTIONS")


def schema(search: Sequence[str] = (), rare: Sequence[str] = (), **fields: Any) -> io.Schema:
    """With words that find the node, and inputs to fold away. Older hosts ignore both."""
    made = io.Schema(**fields)
    made.search_aliases = list(search)
    inputs = {each.id: each for each in made.inputs}
    for name in rare:
        inputs[name].extra_dict["advanced"] = True
    return made


def always_changed() -> float:
    """A fingerprint for nodes that read folders. The host takes one NaN twice for unchanged."""
    return float("nan")


def fraction(name: str, default: float, tooltip: str, optional: bool = False) -> io.Input:
    return io.Float.Input(
        name, default=default, min=0.0, max=1.0, step=0.01, tooltip=tooltip, optional=optional
    )


def zeta() -> io.Input:
    return fraction(
        "zeta", PAPER_ZETA, "ζ: higher follows the reference more, and the photo less exactly."
    )


def beta() -> io.Input:
    return fraction(
        "beta",
        PAPER_BETA,
        "β: higher brings in more of the photo's tone and texture. 0 draws lines only.",
    )


def options() -> io.Input:
    return OptionsType.Input("options", optional=True, tooltip="From Mix Options.")


def working_side(name: str, optional: bool = False) -> io.Input:
    return io.Int.Input(
        name,
        default=WORKING_SIDE,
        min=64,
        max=2048,
        step=8,
        optional=optional,
        tooltip="The working size: the picture keeps its shape and has about this many pixels "
        "squared. SD1.x was trained at 512.",
    )


def detector(optional: bool = False) -> io.Input:
    return io.Combo.Input(
        "detector",
        options=list(DETECTORS),
        default="teed",
        optional=optional,
        tooltip="teed draws fine lines, hed bold contours. flow and canny need no download, "
        "and flow's lines are the better ones.",
    )


def edge_threshold(name: str, optional: bool = False) -> io.Input:
    return fraction(name, DEFAULT_THRESHOLD, "Higher keeps fewer, stronger lines.", optional)


def fit(name: str, optional: bool = False) -> io.Input:
    return io.Combo.Input(
        name,
        options=list(FITS),
        default="scale",
        optional=optional,
        tooltip="How a large drawing reaches the working size. Scaling thins its strokes; "
        "crop takes its busiest part and keeps them as they are.",
    )


def level(name: str, optional: bool = False) -> io.Input:
    return io.Boolean.Input(
        name,
        default=True,
        optional=optional,
        tooltip="Whitens grey or tinted paper, strengthens very faint pencil, and turns "
        "white on black into black on white. A clean drawing is left as it is.",
    )


def transparency() -> io.Input:
    return io.Mask.Input(
        "transparency", optional=True, tooltip="Load Image's MASK. Those parts become white paper."
    )


def input_folder() -> io.Input:
    return io.String.Input(
        "input_folder", default="photos", tooltip="A folder of photos in ComfyUI's input folder."
    )


def millimetres(
    name: str, default: float, least: float, most: float, tooltip: str, optional: bool = False
) -> io.Input:
    return io.Float.Input(
        name, default=default, min=least, max=most, step=0.05, tooltip=tooltip, optional=optional
    )


def dpi(most: int = 600) -> io.Input:
    return io.Int.Input("dpi", default=300, min=72, max=most, tooltip="Pixels to the inch.")


def filename_prefix(default: str) -> io.Input:
    return io.String.Input(
        "filename_prefix",
        default=default,
        tooltip="A name in the output folder. A number is added to it, and "
        "%date:yyyy-MM-dd% becomes the date.",
    )
