"""Set-up, demo, benchmark, evaluation and the miniature model. No part of the installed pack.

Importing this package makes the checkout importable as `comfyui_mixsa`, whatever its folder's name.
"""

import importlib.util
import sys

from .harness.environment import ROOT

_spec = importlib.util.spec_from_file_location("comfyui_mixsa", ROOT / "__init__.py")
assert _spec is not None and _spec.loader is not None
sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
