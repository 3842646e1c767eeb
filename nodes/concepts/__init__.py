"""The CustomSketching nodes. No other node depends on them."""

from comfy_api.latest import io

CATEGORY = "MixSA/concepts"

SketchType = io.Custom("MIXSA_DUAL_SKETCH")
PairsType = io.Custom("MIXSA_PAIRS")
ConceptType = io.Custom("MIXSA_CONCEPT")
