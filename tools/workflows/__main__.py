"""Writes the workflows and the help pages."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from ..harness.environment import ROOT
from ..harness.server import serve
from .files import generated_files
from .results import write_results


def main() -> None:
    parser = argparse.ArgumentParser("run.py workflows", description=__doc__)
    parser.add_argument(
        "--thumbnails", nargs="*", metavar="TEMPLATE", help="run these, or all, for their pictures"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as server:
        for name, text in generated_files(server.get("object_info").json()).items():
            (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
        if arguments.thumbnails is not None:
            write_results(server, arguments.thumbnails)


if __name__ == "__main__":
    main()
