"""Loading the pack."""

import subprocess
import sys

from tools.harness.environment import ROOT


def test_the_pack_loads_without_opencv_and_defers_its_heavy_imports():
    program = """
import sys, tools.harness.host
tools.harness.host.import_host("--cpu")
import nodes, torch
before = set(sys.modules)
sys.modules["cv2"] = None
from comfyui_mixsa.nodes import detection, extension
assert not [name for name in set(sys.modules) - before if name.startswith("skimage")]
outline = detection.EdgeInit.execute(torch.ones(1, 9, 9, 3), "canny", 0.5)[0]
assert outline.min() == 1
try:
    detection.EdgeInit.execute(torch.ones(1, 9, 9, 3), "flow", 0.5)
except ValueError as error:
    print(len(extension.NODES), "Install opencv-python-headless" in str(error))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split()[-2:] == ["29", "True"], done.stderr
