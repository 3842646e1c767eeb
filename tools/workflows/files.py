"""The text of every generated file."""

from __future__ import annotations

import json

from . import diffusion, jobs
from .graph import Schemas, api_format, ui_format
from .help_pages import help_page

WORKFLOWS = {f"mixsa_{make.__name__}": make for make in (*jobs.TEMPLATES, *diffusion.TEMPLATES)}


def our_nodes(schemas: Schemas) -> Schemas:
    return {k: v for k, v in schemas.items() if v["python_module"].endswith("ComfyUI-MixSA")}


def generated_files(schemas: Schemas) -> dict[str, str]:
    files = {
        f"web/docs/{name}.md": help_page(schema) for name, schema in our_nodes(schemas).items()
    }
    for name, make in WORKFLOWS.items():
        for folder, form in (("workflows", ui_format), ("workflows/api", api_format)):
            text = json.dumps(form(make(), schemas), indent=1, ensure_ascii=False)
            files[f"{folder}/{name}.json"] = text + "\n"
    return files
