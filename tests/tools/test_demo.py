"""The demo."""

import subprocess
import sys

import numpy as np
from PIL import Image

from tools.harness.environment import ROOT


def test_with_no_hub_the_demo_says_so_and_draws_with_the_brush_and_flow(tmp_path, offline):
    demo = [
        sys.executable,
        "-m",
        "tools.demo",
        "--output",
        tmp_path / "made",
    ]
    said = subprocess.run(
        demo, cwd=ROOT, env=offline, capture_output=True, text=True, check=True
    ).stdout
    assert "Could not download" in said
    sketch, strip = sorted((tmp_path / "made").iterdir())
    assert sketch.name.endswith("-instant-flow-sketch.png")
    assert 0.1 < (np.array(Image.open(sketch)) < 200).mean() < 0.6
    assert Image.open(strip).width > 3 * 512
