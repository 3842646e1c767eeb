"""A learnt concept, and its file."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ..errors import MixSAError
from ..pictures.files import written_whole

FORMAT = "mixsa_concept"
FORMAT_VERSION = 1
# The name under which ComfyUI reads an embedding, so the file serves as one too.
TOKEN = "clip_l"
ENCODERS = ("contour", "detail")

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Concept:
    token: Tensor = field(repr=False)
    contour: Weights = field(repr=False)
    detail: Weights = field(repr=False)
    about: dict[str, Any]
    """The class word, the recipe, clip skip and the base model's fingerprint."""


def save_concept(concept: Concept, file: Path) -> None:
    tensors = {TOKEN: concept.token[None]}
    for name in ENCODERS:
        tensors |= {f"{name}.{key}": value for key, value in getattr(concept, name).items()}
    metadata = {FORMAT: str(FORMAT_VERSION), "about": json.dumps(concept.about)}
    with written_whole(file) as partial:
        safetensors.torch.save_file(
            {k: v.contiguous() for k, v in tensors.items()}, partial, metadata
        )


def load_concept(file: Path) -> Concept:
    damaged = MixSAError(f"{file.name} is damaged or incomplete. Copy or train it again.")
    try:
        with safe_open(file, "pt") as stored:
            metadata = stored.metadata() or {}
        _require_format(file, metadata.get(FORMAT))
        # Copied, or the file would stay mapped, and locked on Windows.
        tensors = {
            k: v.to(torch.float32, copy=True) for k, v in safetensors.torch.load_file(file).items()
        }
        token, about = tensors[TOKEN], json.loads(metadata["about"])
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise damaged from error
    contour, detail = (
        {
            key.partition(".")[2]: value
            for key, value in tensors.items()
            if key.startswith(f"{name}.")
        }
        for name in ENCODERS
    )
    alike = {k: v.shape for k, v in contour.items()} == {k: v.shape for k, v in detail.items()}
    finite = all(value.isfinite().all() for value in tensors.values())
    if not (contour and alike and finite and token.ndim == 2 and len(token) == 1):
        raise damaged
    return Concept(token[0], contour, detail, about)


def _require_format(file: Path, version: str | None) -> None:
    if version is None:
        raise MixSAError(f"{file.name} is not a MixSA concept. Choose a file made by Save Concept.")
    if version != str(FORMAT_VERSION):
        raise MixSAError(
            f"{file.name} has concept format {version[:20]}, and this MixSA reads "
            f"{FORMAT_VERSION}. Update the node pack."
        )
