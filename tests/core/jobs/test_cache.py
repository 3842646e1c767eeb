"""The cache."""

import torch

from comfyui_mixsa.mixsa_core.jobs.cache import OwnedCache


def test_the_cache_drops_the_least_recently_used():
    cache, made = OwnedCache(budget=8), []
    for key in "abacab":
        cache.get(OwnedCache, key, lambda key=key: made.append(key) or torch.ones(1), keep=True)
        assert cache.nbytes <= 8
    assert "".join(made) == "abcb"
