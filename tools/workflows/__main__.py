"""Writes the workflows and the help pages."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ..environment import ROOT
from ..server import serve
from .files import generated_files

with tempfile.TemporaryDirectory() as base, serve(Path(base)) as server:
    files = generated_files(server.get("object_info").json())
for name, text in files.items():
    (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
print(f"Wrote {len(files)} files.")
