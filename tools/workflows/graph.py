"""A workflow written as code, and its two file formats."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from comfyui_mixsa.cli.client import Graph

from ..harness.checkpoints import SD15
from .layout import GAP, TITLE, columns_by_depth, lay_out

Schemas = dict[str, Any]
"""ComfyUI's /object_info."""

WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")
# The page downloads safetensors only, so it cannot offer the sketch adapter.
DOWNLOADS = {SD15.name: (SD15, "checkpoints")}
# The room that a node needs under its widgets for what it shows.
PICTURE, RESULT, TEXT = 220, 320, 70
SHOWING = {
    "MixSALoadPicture": PICTURE,
    **dict.fromkeys(("SaveImage", "PreviewImage", "LoadVideo", "SaveVideo"), RESULT),
    **dict.fromkeys(("MixSASaveSVG", "MixSAConceptRedraw"), RESULT),
    **dict.fromkeys(("PreviewAny", "MixSAConceptSave", "MixSASavePDF"), TEXT),
}

# Below this zoom the page stops drawing text. Newer ones zoom out until all of a graph shows.
READABLE = 0.6
WIDTH, NARROW, NOTE, VIEW = 260, 220, (840, 90), (1400, 780)


@dataclass
class Node:
    id: int
    kind: str
    title: str | None
    inputs: dict[str, Any]

    def __getitem__(self, slot: int) -> Link:
        return Link(self, slot)


@dataclass(frozen=True)
class Link:
    source: Node
    slot: int


@dataclass
class Workflow:
    note: str
    nodes: list[Node] = field(default_factory=list)
    columns: list[list[int]] = field(default_factory=list)

    def column(self) -> None:
        """Starts one. A long graph needs several steps in each, to open at a readable size."""
        self.columns.append([])

    def add(self, kind: str, title: str | None = None, /, **inputs: Any) -> Node:
        """A node given as an input stands for its first output."""
        values = {k: v[0] if isinstance(v, Node) else v for k, v in inputs.items()}
        node = Node(len(self.nodes) + 1, kind, title, values)
        self.nodes.append(node)
        if self.columns:
            self.columns[-1].append(node.id)
        return node


def api_format(workflow: Workflow, schemas: Schemas) -> Graph:
    graph = {}
    for node in workflow.nodes:
        links = {
            k: [str(v.source.id), v.slot] for k, v in node.inputs.items() if isinstance(v, Link)
        }
        graph[str(node.id)] = {
            "class_type": node.kind,
            "inputs": _widgets(node, schemas) | links,
            "_meta": {"title": node.title or schemas[node.kind]["display_name"] or node.kind},
        }
    return graph


def ui_format(workflow: Workflow, schemas: Schemas) -> dict[str, Any]:
    nodes = {node.id: _ui_node(node, schemas) for node in workflow.nodes}
    links: list[list[Any]] = []
    for node in workflow.nodes:
        for slot, socket in enumerate(nodes[node.id]["inputs"]):
            if link := node.inputs.get(socket["name"]):
                output = nodes[link.source.id]["outputs"][link.slot]
                socket["link"] = len(links) + 1
                output["links"].append(socket["link"])
                links.append(
                    [socket["link"], link.source.id, link.slot, node.id, slot, output["type"]]
                )
    sizes = {number: node["size"] for number, node in nodes.items()}
    wires = [(source, target) for _, source, _, target, *_ in links]
    columns = workflow.columns or columns_by_depth(list(nodes), wires)
    for number, corner in lay_out(columns, sizes, top=NOTE[1] + TITLE + GAP).items():
        nodes[number]["pos"] = corner
    note = {
        **_bare_node(len(nodes) + 1, "Note"),
        "title": "Start here",
        "pos": [0, TITLE],
        "size": NOTE,
        "widgets_values": [workflow.note],
    }
    extent = (max(node["pos"][i] + node["size"][i] for node in nodes.values()) for i in (0, 1))
    scale = round(max(READABLE, min(1, *(a / b for a, b in zip(VIEW, extent, strict=True)))), 2)
    return {
        "last_node_id": note["id"],
        "last_link_id": len(links),
        "nodes": [*nodes.values(), note],
        "links": links,
        "groups": [],
        "extra": {"ds": {"scale": scale, "offset": [round(100 / scale), round(140 / scale)]}},
        "version": 0.4,
    }


def declared_inputs(schema: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each input's type and options in the order shown, in one form for old and V3 nodes."""
    declared = {}
    for section in ("required", "optional"):
        for name, (kind, *rest) in schema["input"].get(section, {}).items():
            options = {**(rest[0] if rest else {}), "optional": section == "optional"}
            listed = isinstance(kind, list)
            declared[name] = ("COMBO", {**options, "options": kind}) if listed else (kind, options)
    return declared


def default_of(options: dict[str, Any]) -> Any:
    return (
        options["default"] if "default" in options else next(iter(options.get("options", [])), "")
    )


def _widgets(node: Node, schemas: Schemas) -> dict[str, Any]:
    declared = declared_inputs(schemas[node.kind])
    if unknown := node.inputs.keys() - declared.keys():
        raise KeyError(f"{node.kind} has no inputs {unknown}")
    given = {name: value for name, value in node.inputs.items() if not isinstance(value, Link)}
    return {
        name: given.get(name, default_of(options))
        for name, (kind, options) in declared.items()
        if kind in WIDGET_TYPES
    }


def _bare_node(number: int, kind: str) -> dict[str, Any]:
    return {
        "id": number,
        "type": kind,
        "flags": {},
        "order": number - 1,
        "mode": 0,
        "properties": {},
    }


def _ui_node(node: Node, schemas: Schemas) -> dict[str, Any]:
    schema, widgets = schemas[node.kind], _widgets(node, schemas)
    sockets, converted, values = [], [], []
    height = SHOWING.get(node.kind, 0)
    width = RESULT if height == RESULT else WIDTH if widgets else NARROW
    for name, (kind, options) in declared_inputs(schema).items():
        socket = {"name": name, "type": kind, "link": None}
        if name not in widgets:
            sockets.append(socket | {"shape": 7} if options["optional"] else socket)
            continue
        if isinstance(node.inputs.get(name), Link):
            converted.append(socket | {"widget": {"name": name}})
        values.append(widgets[name])
        # The page adds a widget of its own after each of these.
        values += ["fixed"] * bool(options.get("control_after_generate"))
        values += ["image"] * bool(options.get("image_upload") or options.get("video_upload"))
        height += 50 * bool(options.get("multiline"))
    outputs = zip(schema["output_name"], schema["output"], strict=True)
    height += 20 * max(len(sockets), len(schema["output"])) + 24 * len(values) + 20
    shown: dict[str, Any] = _bare_node(node.id, node.kind) | {
        "size": [width, height],
        "inputs": sockets + converted,
        "outputs": [{"name": name, "type": kind, "links": []} for name, kind in outputs],
        "widgets_values": values,
    }
    for file, directory in (DOWNLOADS[value] for value in values if value in DOWNLOADS):
        shown["properties"]["models"] = [
            {"name": file.name, "url": file.url, "directory": directory}
        ]
    return shown | {"title": node.title} if node.title else shown
