"""Each node's help page, from its own description and tooltips and its part of help.md."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .graph import WIDGET_TYPES, declared_inputs, default_of

_, *_parts = re.split(
    r"^# (\w+)\n", Path(__file__).with_name("help.md").read_text("utf-8"), flags=re.M
)
REMARKS = dict(zip(_parts[::2], map(str.strip, _parts[1::2]), strict=True))


def help_page(schema: dict[str, Any]) -> str:
    rows = []
    for name, (kind, options) in declared_inputs(schema).items():
        # A list of files has no default worth printing.
        chosen = kind in WIDGET_TYPES and "Load" not in schema["name"]
        default = (
            f"`{default_of(options)}`".replace("``", "empty")
            if chosen
            else "optional" * options["optional"]
        )
        rows.append(f"| `{name}` | {kind} | {default} | {options['tooltip']} |")
    outputs = zip(schema["output_name"], schema["output"], strict=True)
    listed = ", ".join(kind if name == kind else f"`{name}` ({kind})" for name, kind in outputs)
    parts = [
        f"# {schema['display_name']}",
        schema["description"],
        REMARKS[schema["name"]],
        "\n".join(["| Input | Type | Default | Meaning |", "|---|---|---|---|", *rows]),
        *([f"Outputs: {listed}."] if listed else []),
    ]
    return "\n\n".join(parts) + "\n"
