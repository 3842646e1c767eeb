"""Scores a checkpoint under each setting, and writes one page of pictures and scores."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import torch

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture

from .. import samples
from ..harness.host import device_flags, import_host

MINIATURE_SIDE = 128
DRAWN_PAIRS = 12


def _score_instant(arguments: argparse.Namespace) -> None:
    from . import instant, pairs
    from .vgg import VGG

    if arguments.drawings:
        folders = (arguments.folder, arguments.drawings)
        photos, drawings = (sorted(folder.iterdir()) for folder in folders)
        table, sheet = instant.against_drawings(photos[: arguments.limit], drawings, VGG())
    else:
        found = pairs.folder_pairs(arguments.folder)
        matched = pairs.with_references(found, arguments.limit, arguments.seed)
        table, sheet = instant.against_artists(matched, VGG())
    sheet.save(file := arguments.output / f"evaluation-{arguments.folder.name}.png")
    print(f"{table}\n\nSee {file}.")


def main() -> None:
    parser = argparse.ArgumentParser("run.py evaluate", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="pairs; default: sample pictures")
    parser.add_argument("--checkpoint", type=Path, help="default: the miniature")
    parser.add_argument("--rows", nargs="+", metavar="ROW", help="default: every row of the table")
    parser.add_argument("--limit", type=int, default=1000, help="the most pairs to use")
    parser.add_argument("--size", type=int, help="default: 512, or 128 for the miniature")
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--concepts", action="store_true", help="measure concept learning instead")
    parser.add_argument("--instant", action="store_true", help="score the brush and its peers")
    parser.add_argument(
        "--drawings", type=Path, help="references for photos that have no artist's sketch"
    )
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder")
    arguments = parser.parse_args()
    for given in (arguments.folder, arguments.checkpoint, arguments.drawings):
        if given and not given.exists():
            parser.error(f"there is no {given}")
    import_host(*device_flags())
    import comfy.sd

    from ..miniature import model as miniature
    from . import concepts, pairs, report, scores, sketches
    from .variants import VARIANTS

    arguments.output.mkdir(parents=True, exist_ok=True)
    if arguments.concepts:
        concepts.report(arguments.output)
        return
    if arguments.instant:
        if not arguments.folder:
            parser.error("--instant needs a folder of real pictures")
        _score_instant(arguments)
        return
    if set(arguments.rows or ()) - VARIANTS.keys():
        parser.error(f"the rows are {list(VARIANTS)}")
    variants = {name: VARIANTS[name] for name in arguments.rows or VARIANTS}

    if arguments.checkpoint:
        models = comfy.sd.load_checkpoint_guess_config(str(arguments.checkpoint))[:3]
        name, side = arguments.checkpoint.stem, arguments.size or WORKING_SIDE
    else:
        models = (miniature.load(), miniature.EmptyPromptEncoder(), miniature.GreyVAE())
        name, side = "miniature", arguments.size or MINIATURE_SIDE
    if arguments.folder or not arguments.checkpoint:
        found = (
            pairs.folder_pairs(arguments.folder)
            if arguments.folder
            else pairs.drawn_pairs(DRAWN_PAIRS, side, arguments.seed)
        )
        cases = pairs.cases_of(
            pairs.with_references(found, max(2, arguments.limit), arguments.seed)
        )
    else:
        files = [samples.STARTERS / f"{medium}.png" for medium in samples.MEDIA]
        files = sorted(arguments.drawings.iterdir()) if arguments.drawings else files
        cases = pairs.sample_cases([read_picture(file) for file in files])[: arguments.limit]
    rows, pictures = sketches.evaluate(models, cases, variants, side, scores.Networks.downloaded())
    caption = f"{len(cases)} photos drawn by {name} at {side}²"
    file = arguments.output / f"evaluation-{name}.html"
    file.write_text(report.page(rows, pictures, caption), "utf-8")
    print(f"{report.table(rows)}\n\n{caption}. See {file}.")


if __name__ == "__main__":
    try:
        with torch.inference_mode():
            main()
    except MixSAError as error:
        sys.exit(str(error))
