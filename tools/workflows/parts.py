"""What several templates are made of."""

from __future__ import annotations

from ..harness.checkpoints import SD15
from .graph import Link, Node, Workflow

PHOTO = "mixsa/photo.jpg"
# Named as the mask editor names its files, so that its alpha counts as paint.
PAINTED_PHOTO = "mixsa/clipspace-sample.png"
PHOTOS = "mixsa/photos"


def picture(flow: Workflow, title: str, file: str) -> Node:
    return flow.add("MixSALoadPicture", title, image=file)


def reference(flow: Workflow, medium: str, title: str = "Reference") -> Node:
    return picture(flow, title, f"mixsa/{medium}.png")


def checkpoint(flow: Workflow) -> Node:
    return flow.add("CheckpointLoaderSimple", "Checkpoint", ckpt_name=SD15.name)


def models(loader: Node) -> dict[str, Link]:
    return {"model": loader[0], "clip": loader[1], "vae": loader[2]}


def save(flow: Workflow, images: Node | Link, name: str = "sketch") -> None:
    flow.add("SaveImage", f"Save {name}", images=images, filename_prefix=f"MixSA/{name}")
