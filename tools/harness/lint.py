"""Runs ruff on all the code, and mypy on all but the tests."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from comfyui_mixsa.cli.command import copy_pack

from .environment import HOME, ROOT


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        # Mypy takes a package's name from its folder, and a checkout's may be anything.
        copy_pack(Path(scratch, "comfyui_mixsa"))
        shutil.copytree(ROOT / "tools", Path(scratch, "tools"))
        mypy = ["mypy", f"--config-file={ROOT / 'pyproject.toml'}", f"--cache-dir={HOME / 'mypy'}"]
        checks = [
            (["ruff", "check"], ROOT),
            (["ruff", "format", "--check"], ROOT),
            ([*mypy, "comfyui_mixsa", "tools"], Path(scratch)),
        ]
        # Mypy would take the checkout on the path for the host's `nodes`.
        return max(
            subprocess.call([sys.executable, "-E", "-m", *run], cwd=at) for run, at in checks
        )


if __name__ == "__main__":
    sys.exit(main())
