"""A workflow written as code, and its two file formats."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from comfyui_mixsa.cli.client import Graph

from ..harness.checkpoints import SD15

Schemas = dict[str, Any]
"""ComfyUI's /object_info."""

WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")
# The page downloads safetensors only, so it cannot offer the sketch adapter.
DOWNLOADS = {SD15.name: (SD15, "checkpoints")}
SHOWS_PICTURES = {"MixSALoadPicture", "LoadImage", "SaveImage", "PreviewImage", "MixSASaveSVG"}
SHOWS_PICTURES |= {"LossGraphNode", "LoadVideo", "SaveVideo", "PreviewAny"}

# Below this zoom the page stops drawing text.
READABLE = 0.6
NODE_WIDTH, GAP, TITLE, GROUP_TITLE, NOTE_HEIGHT, COLUMN_HEIGHT = 330, 24, 30, 50, 110, 900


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
    groups: dict[str, list[Node]] = field(default_factory=dict)

    @property
    def nodes(self) -> list[Node]:
        return [node for group in self.groups.values() for node in group]

    def group(self, title: str) -> None:
        """The nodes added next belong to it."""
        self.groups[title] = []

    def add(self, kind: str, title: str | None = None, /, **inputs: Any) -> Node:
        """A node given as an input stands for its first output."""
        values = {k: v[0] if isinstance(v, Node) else v for k, v in inputs.items()}
        node = Node(len(self.nodes) + 1, kind, title, values)
        list(self.groups.values())[-1].append(node)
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
    groups = _lay_out(
        {title: [nodes[n.id] for n in group] for title, group in workflow.groups.items()}
    )
    note = {
        **_bare_node(len(nodes) + 1, "Note"),
        "title": "Start here",
        "pos": [0, TITLE],
        "size": [2 * NODE_WIDTH + 5 * GAP, NOTE_HEIGHT],
        "widgets_values": [workflow.note],
    }
    right, bottom = (
        max(g["bounding"][axis] + g["bounding"][axis + 2] for g in groups) for axis in (0, 1)
    )
    scale = round(max(READABLE, min(1, 1400 / right, 760 / bottom)), 2)
    return {
        "last_node_id": note["id"],
        "last_link_id": len(links),
        "nodes": [*nodes.values(), note],
        "links": links,
        "groups": groups,
        "extra": {"ds": {"scale": scale, "offset": [round(90 / scale), round(150 / scale)]}},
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
    height = 220 if node.kind in SHOWS_PICTURES else 0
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
        "size": [NODE_WIDTH, height],
        "inputs": sockets + converted,
        "outputs": [{"name": name, "type": kind, "links": []} for name, kind in outputs],
        "widgets_values": values,
    }
    for file, directory in (DOWNLOADS[value] for value in values if value in DOWNLOADS):
        shown["properties"]["models"] = [
            {"name": file.name, "url": file.url, "directory": directory}
        ]
    return shown | {"title": node.title} if node.title else shown


def _lay_out(groups: dict[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Groups run left to right under the note, and their nodes down in columns."""
    frames: list[dict[str, Any]] = []
    left, top = 0, NOTE_HEIGHT + TITLE + GAP
    for number, (title, nodes) in enumerate(groups.items(), 1):
        x, y, bottom = left + GAP, top + GROUP_TITLE, 0
        for node in nodes:
            if y + node["size"][1] > top + COLUMN_HEIGHT and node is not nodes[0]:
                x, y = x + NODE_WIDTH + GAP, top + GROUP_TITLE
            node["pos"] = [x, y + TITLE]
            y += TITLE + node["size"][1] + GAP
            bottom = max(bottom, y)
        bounding = [left, top, x + NODE_WIDTH + GAP - left, bottom - top]
        frames.append(
            {"id": number, "title": f"{number}. {title}", "bounding": bounding, "color": "#3f789e"}
        )
        left += bounding[2] + GAP
    return frames
