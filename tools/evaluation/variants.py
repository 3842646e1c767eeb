"""The rows of the table, each a setting of MixSA Sketch."""

from __future__ import annotations

from typing import Any

from comfyui_mixsa.mixsa_core.diffusion.mixing import MixOptions

Variant = dict[str, Any]

PAPER: Variant = {"preset": "paper", "match_strokes": False}
BRUSHED: Variant = {"preset": "paper", "match_strokes": True}
BEST_MATCH = MixOptions(reference_queries="best_match")

VARIANTS: dict[str, Variant] = {
    "paper": PAPER,
    "paper, zeta 0.6": PAPER | {"zeta": 0.6},
    "no texture mix": PAPER | {"beta": 0.0},
    "contrast 1.5": PAPER | {"options": MixOptions(contrast=1.5)},
    "guidance 1.5": PAPER | {"options": MixOptions(guidance=1.5)},
    "best match": PAPER | {"options": BEST_MATCH},
    "layers 6 to 11": PAPER | {"options": MixOptions(layers=tuple(range(6, 12)))},
    "AdaIN": PAPER | {"options": MixOptions(adain=True)},
    "balanced": PAPER | {"preset": "balanced"},
    "fast": PAPER | {"preset": "fast"},
    "instant": {"preset": "instant"},
    "match_strokes": BRUSHED,
    "match_strokes, zeta 0.6": BRUSHED | {"zeta": 0.6},
    "match_strokes, fast": BRUSHED | {"preset": "fast"},
    "match_strokes, best match": BRUSHED | {"options": BEST_MATCH},
}
