"""Reading the graph that is being run."""

from __future__ import annotations

import hashlib
from typing import Any

from comfy_execution.graph import DynamicPrompt
from comfy_execution.graph_utils import is_link


def describe_input(prompt: DynamicPrompt, node_id: str, name: str) -> list[dict[str, Any]]:
    """The nodes that make an input, such as a loader and its LoRAs, with their values.

    Links become places in the list, so that the description does not depend on node ids.
    """
    places: dict[str, int] = {}
    nodes: list[dict[str, Any]] = []

    def place_of(source_id: str) -> int:
        if source_id not in places:
            node = prompt.get_node(source_id)
            inputs = {
                key: [place_of(value[0]), value[1]] if is_link(value) else _shareable(key, value)
                for key, value in sorted(node["inputs"].items())
            }
            places[source_id] = len(nodes)
            nodes.append({"node": node["class_type"], "inputs": inputs})
        return places[source_id]

    place_of(prompt.get_node(node_id)["inputs"][name][0])
    return nodes


def _shareable(key: str, value: Any) -> Any:
    """Text other than a model's name may be a secret, and manifests travel with data sets."""
    if isinstance(value, int | float) or (isinstance(value, str) and key.endswith("_name")):
        return value
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
