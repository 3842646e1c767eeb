"""Prompts in which [v], [v2] and so on stand for learnt tokens."""

from __future__ import annotations

import re
from typing import Any

from comfy.sd import CLIP

from ....mixsa_core.errors import MixSAError

PLACEHOLDERS = re.compile(r"\[v(\d{0,3})\]", re.IGNORECASE)
# Each is one token. Placeholders pass through the tokenizer as one that the text does not use.
STAND_INS = ("sks", "zz", "qu", "xx", "jj", "vv")

Tokens = dict[str, list[list[tuple[Any, float]]]]


def require_sd1_clip(clip: CLIP) -> None:
    if set(clip.tokenize("")) != {"l"}:
        raise MixSAError("This is not SD1.x's text encoder. Connect an SD1.x checkpoint's CLIP.")


def word_ids(clip: CLIP, text: str) -> list[int]:
    sections = clip.tokenize(text, return_word_ids=True)["l"]
    return [t for section in sections for t, _, word in section if word and isinstance(t, int)]


def tokenize(clip: CLIP, text: str) -> tuple[Tokens, list[tuple[int, int, int]]]:
    """The tokens, and for each placeholder its section, its place there, and its number."""
    used = word_ids(clip, text)
    stand_in = next((word for word in STAND_INS if word_ids(clip, word)[0] not in used), None)
    if stand_in is None:
        raise MixSAError(f"Take one of these words out of the prompt: {', '.join(STAND_INS)}.")
    (marker,) = word_ids(clip, stand_in)
    tokens = clip.tokenize(PLACEHOLDERS.sub(f" {stand_in} ", text))
    places = [
        (section, place)
        for section, row in enumerate(tokens["l"])
        for place, (token, _) in enumerate(row)
        if isinstance(token, int) and token == marker
    ]
    numbers = [int(number or 1) for number in PLACEHOLDERS.findall(text)]
    return tokens, [(*place, number) for place, number in zip(places, numbers, strict=True)]
