"""Photos with an artist's sketch, from a data set's folder or from our own drawing code."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.listing import list_entries
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture
from comfyui_mixsa.mixsa_core.pictures.tensors import to_rgb

from .. import samples
from ..samples import drawings

PHOTO_FOLDERS = ("color", "colour", "photo")


@dataclass(frozen=True)
class Pair:
    style: str
    load: Callable[[], tuple[Tensor, Tensor]]
    """Gives the photo and the sketch."""


Case = Callable[[], tuple[Tensor, Tensor, Tensor | None]]
"""Gives a photo, a reference, and an artist's sketch of the photo if there is one."""


def cases_of(matched: list[tuple[Pair, Pair]]) -> list[Case]:
    def load(pair: Pair, other: Pair) -> tuple[Tensor, Tensor, Tensor]:
        photo, artists = pair.load()
        return photo, other.load()[1], artists

    return [partial(load, *each) for each in matched]


def sample_cases(references: list[Tensor]) -> list[Case]:
    """The sample photos, taking turns at the references."""

    def load(index: int) -> tuple[Tensor, Tensor, None]:
        photo = samples.photo(samples.PHOTOS[index % len(samples.PHOTOS)])
        return photo, references[index % len(references)], None

    return [partial(load, i) for i in range(max(len(samples.PHOTOS), len(references)))]


def drawn_pairs(count: int, side: int, seed: int) -> list[Pair]:
    def make(style: str, index: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([seed, index])
        scene = drawings.random_scene(rng, side)
        photo, sketch = (
            drawings.photograph(scene, rng),
            drawings.draw(scene, drawings.NAMED_STYLES[style], rng),
        )
        return to_rgb(torch.from_numpy(photo)[None]), to_rgb(torch.from_numpy(sketch)[None])

    styles = list(drawings.NAMED_STYLES)
    names = [styles[index // 2 % len(styles)] for index in range(count)]
    return [Pair(name, partial(make, name, index)) for index, name in enumerate(names)]


def folder_pairs(folder: Path) -> list[Pair]:
    """4SKST has color/ beside a folder a style, FS2K has photo/photoN beside sketch/sketchN, and
    the anime set has the picture and its sketch side by side in one file."""
    files = [Path(entry.source) for entry in list_entries(folder) if not entry.problem]
    photos = {_key(file): file for file in files if file.parts[0].lower().startswith(PHOTO_FOLDERS)}
    if not photos:
        return [Pair("", partial(_halves, folder / file)) for file in files]
    taken = set(photos.values())
    return [
        Pair(file.parent.as_posix(), partial(_both, folder / photos[_key(file)], folder / file))
        for file in files
        if file not in taken and _key(file) in photos
    ]


def with_references(pairs: list[Pair], limit: int, seed: int) -> list[tuple[Pair, Pair]]:
    """Up to `limit` pairs, each with another of its style, whose sketch is the reference."""
    styles: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        styles[pair.style].append(pair)
    matched = [
        (alike[i], alike[i - 1])
        for alike in styles.values()
        if len(alike) > 1
        for i in range(len(alike))
    ]
    if not matched:
        raise MixSAError("Found no two pairs of one style. See docs/evaluation.md for the layouts.")
    return matched if len(matched) <= limit else random.Random(seed).sample(matched, limit)


def _key(file: Path) -> tuple[int | str, ...]:
    """The numbers in a path below its first folder, which a photo and its sketch share."""
    below = "/".join(file.with_suffix("").parts[1:])
    return tuple(map(int, re.findall(r"[0-9]+", below))) or (below,)


def _both(photo: Path, sketch: Path) -> tuple[Tensor, Tensor]:
    return read_picture(photo), read_picture(sketch)


def _halves(file: Path) -> tuple[Tensor, Tensor]:
    picture = read_picture(file)
    if picture.shape[2] != 2 * picture.shape[1]:
        raise MixSAError(f"{file} is not two squares side by side, and there is no photo folder.")
    photo, sketch = picture.chunk(2, dim=2)
    return photo, sketch
