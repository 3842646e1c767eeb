"""Runs the project's commands in an environment of their own, which it sets up the first time."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from tools.harness.environment import ROOT, prepare  # noqa: E402

LONGEST_WAIT = 24 * 60 * 60
COMMANDS = {
    "demo": ("tools.demo", "sketch a photo through a real ComfyUI server"),
    "test": ("pytest", "run the tests; further arguments go to pytest"),
    "lint": ("tools.harness.lint", "run ruff and mypy"),
    "evaluate": ("tools.evaluation", "score a checkpoint on photo and sketch pairs"),
    "benchmark": ("tools.benchmark", "time the nodes beside the paper's procedure and their peers"),
    "workflows": ("tools.workflows", "write workflows/ and web/docs/ again from their source"),
    "starters": ("tools.samples.starters", "make the starter pictures again"),
    "gallery": ("tools.samples.gallery", "draw the manual's two grids again"),
    "fit-faces": (
        "tools.samples.face_parts",
        "fit the map that finds eyes, noses and mouths again",
    ),
    "train-miniature": ("tools.miniature.train", "train the miniature model again"),
    "train-miniature-text": ("tools.miniature.train_text", "train its text encoder and adapter"),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"  {name:22}{about}" for name, (_, about) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    command = parser.parse_args(sys.argv[1:2]).command
    lists = ["requirements.txt"] + ["requirements-dev.txt"] * (command != "demo")
    python = prepare(*(ROOT / "tools" / "harness" / name for name in lists))
    module, environment = [COMMANDS[command][0]], {**os.environ, "PYTHONPATH": str(ROOT)}
    # A wait of decades, set for a slow mirror, overflows the timer of the hub's HTTP client.
    if int(environment.get("HF_HUB_ETAG_TIMEOUT", 0)) > LONGEST_WAIT:
        environment["HF_HUB_ETAG_TIMEOUT"] = str(LONGEST_WAIT)
    if command == "test":
        # The miniature is too small to keep two threads busy, so two processes take one each.
        module += ["--numprocesses=2", "--dist=loadfile"]
        environment["OMP_NUM_THREADS"] = "1"
        os.chdir(ROOT)
    return subprocess.call([str(python), "-m", *module, *sys.argv[2:]], env=environment)


if __name__ == "__main__":
    sys.exit(main())
