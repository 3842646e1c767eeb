"""An output folder holds one look. Its manifest records which, and its sketches' stamps do too."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import MixSAError
from ..pictures.files import inside, write_whole
from .settings import Settings
from .stamps import short_digest, stamp_of

FORMAT_VERSION = 1
MANIFEST = "mixsa-manifest.json"
# A digest of all of the UNet, which release 0.1.0 did not record.
WEIGHTS = "weights"
ELSEWHERE = "Choose another output folder"

Record = dict[str, Any]


def claim(folder: Path, settings: Record, take_over: bool) -> str:
    """The digest to stamp with. `take_over` changes the look of a folder with no sketch yet."""
    ours, theirs = json.loads(json.dumps(settings)), _read(folder)
    changed = [] if theirs is None else _changes(theirs, ours)
    if theirs is not None and not changed:
        return _look(theirs)
    stamps = map(stamp_of, (file for file in own_files(folder) if file.suffix == ".png"))
    looks = {stamp.look for stamp in stamps if stamp}
    if changed and (looks or not take_over):
        holder = "holds sketches made" if looks else "has been taken by another worker,"
        raise MixSAError(
            f"'{folder.name}' {holder} with other settings ({', '.join(changed)}). "
            f"{ELSEWHERE}, or go back to those settings."
        )
    for record in (ours, {key: value for key, value in ours.items() if key != WEIGHTS}):
        if looks <= {_look(record)}:
            write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "settings": record})
            return _look(record)
    state = "damaged" if (folder / MANIFEST).exists() else "missing"
    raise MixSAError(
        f"The {MANIFEST} of '{folder.name}' is {state}, and its sketches' stamps show other "
        f"settings than these. {ELSEWHERE}, or go back to the settings that made them."
    )


def own_files(folder: Path) -> Iterator[Path]:
    """Every file under it, but for those of another job's folder."""
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not Path(parent, name, MANIFEST).exists()]
        yield from (Path(parent, name) for name in files)


def write_json(file: Path, content: dict[str, Any]) -> None:
    write_whole(file, json.dumps(content, indent=2).encode())


def _read(folder: Path) -> Record | None:
    try:
        stored = json.loads(inside(folder, MANIFEST).read_bytes())
        if (version := int(stored["format_version"])) <= FORMAT_VERSION:
            return dict(stored["settings"])
    except (FileNotFoundError, ValueError, KeyError, TypeError, OverflowError):
        return None
    raise MixSAError(
        f"'{folder.name}' has manifest format {version}, and this MixSA reads "
        f"{FORMAT_VERSION}. Update the node pack."
    )


def _look(record: Record) -> str:
    return short_digest(json.dumps(record, sort_keys=True).encode())


def _changes(theirs: Record, ours: Record) -> list[str]:
    # A setting that is newer than the manifest had, in effect, the value that is its default.
    implied = {**dataclasses.asdict(Settings()), WEIGHTS: ours.get(WEIGHTS)}
    old, new = _flat(implied) | _flat(theirs), _flat(ours)
    changed = {key for key in _flat(theirs).keys() | new.keys() if old.get(key) != new.get(key)}
    # A checkpoint is known by its weights, whatever its file is called.
    return sorted({key[0] for key in changed if key[-1] != "ckpt_name"})


def _flat(value: Any, *path: str) -> dict[tuple[str, ...], Any]:
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, each in items for at, leaf in _flat(each, *path, str(key)).items()}
