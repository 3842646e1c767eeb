"""Where the eyes, noses and mouths of people and animals are."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from ...lines.detectors import Network
from ...lines.meaning import meanings_of
from ...pictures.filters import blurred, depth, peak_within, peaks_of, pieces
from ...pictures.tensors import size_of

PARTS = ("eye", "nose", "mouth", "person", "animal")
PROBE = Path(__file__).with_suffix(".safetensors")
"""A linear map from a patch's meaning to each part, and to `Surfaces`. `fit-faces` writes it."""

MOST_FACES = 40
# A face's share of a mask. In a passport photo it is under 0.4.
MOSTLY_FACE = 0.52
# A face gets a second look, at this many patches squared, with this much of its surroundings.
CLOSE_UP, MARGIN, LEAST_REACH = 20, 1.4, 50
# Pixels from a head within which its body is judged, and by which a mask may miss a part.
BODY, ASTRAY = 200, 4
# The sum of the parts at the edge of a head, and in its middle.
HEAD, SURE_HEAD = 0.6, 0.68
# Wheels and windows score a little as eyes. In a person's face, or beside an eye, less will do.
SURE_PERSON, SURE_EYE, FAINT_PART, SURE_PART = 0.75, 0.38, 0.24, 0.33
SURE_ANIMAL, EYE_IN_A_HEAD, EYE_IN_SHADE = 0.48, 0.28, 0.1
# Birds and fish score less, and have no jaw to draw.
FURRY = 0.38
# No wheel has such a nose, so the faintest eye beside it is one.
MUZZLE, EYE_BY_MUZZLE = 0.29, 0.14
# The fur score of a horse or an elephant, which has no wheels, and its faintest eye.
ALIVE, EYE_ALIVE = 0.18, 0.19
# A second peak's least share of the first. A bird's hidden eye scores as a dog's in dark fur does.
RIVAL, RIVAL_BY_NOSE = 0.58, 0.5


@dataclass(frozen=True)
class Surfaces:
    fur: Tensor
    """About 0.6 on a cat, 0.25 on a dog or a bird, and less on skin and cloth."""
    hair: Tensor
    """How like a person's hair it is: about 0.1 on a poodle, and 0.01 on a beagle."""
    grass: Tensor
    """About 0.4 on a meadow, 0.25 on leaves, and 0.1 on sand or water."""


@dataclass(frozen=True)
class Spot:
    middle: np.ndarray
    """x and y."""
    axes: np.ndarray
    """Of its ellipse, as two rows."""

    @property
    def radius(self) -> float:
        return math.sqrt(abs(np.linalg.det(self.axes)))

    def overlaps(self, other: Spot) -> bool:
        return math.dist(self.middle, other.middle) < self.radius + other.radius


@dataclass(frozen=True)
class Face:
    is_person: bool
    whole: Spot | None
    """Of a person or a furry animal."""
    eyes: list[Spot]
    nose: Spot | None
    mouth: Spot | None

    @property
    def parts_seen(self) -> int:
        return len(self.eyes) + bool(self.nose) + bool(self.mouth)

    @property
    def between_eyes(self) -> np.ndarray:
        return np.asarray(np.mean([eye.middle for eye in self.eyes], 0))

    @property
    def across(self) -> np.ndarray | None:
        """From the left eye to the right one, with the face upright, if both are seen."""
        if len(self.eyes) != 2:
            return None
        left, right = sorted((eye.middle for eye in self.eyes), key=tuple)
        x, y = right - left
        below = self.mouth or self.nose
        is_upended = below is not None and (below.middle - left) @ (-y, x) < 0
        return np.array([x, y]) * (-1 if is_upended else 1)


def faces_in(
    photo: Tensor, meanings: Tensor, describer: Network, subject: Tensor | None
) -> list[Face]:
    """Of one image, with the meanings of all of it. Those in the background are left out."""
    parts_of = _probe(slice(len(PARTS)))

    def look_at(head: Tensor, zoom: float) -> list[Face]:
        first, last = head.nonzero().aminmax(dim=0)
        reach = max(MARGIN * int((last - first).max()) / 2, LEAST_REACH) / zoom
        rows, columns = (
            slice(max(0, round(middle - reach)), round(middle + reach))
            for middle in ((first + last) / 2).tolist()
        )
        crop, close = photo[:, rows, columns], parts[:, rows, columns]
        if crop.numel() / CLOSE_UP**2 < photo.numel() / meanings[..., 0].numel():
            close = parts_of(crop, meanings_of(crop, describer, CLOSE_UP))
        near = (depth(~head[rows, columns]) < reach / 3 / zoom) & ours[rows, columns]
        is_alive = bool(fur[ours & (depth(~head) < BODY)].mean() > ALIVE)
        corner = np.array([columns.start, rows.start])
        each = itertools.chain(*map(_one_each, _by_kind(close * near)))
        return [face for own in each if (face := _face(own, corner, is_alive))]

    parts, faces, fur = parts_of(photo, meanings), list[Face](), surfaces_in(photo, meanings).fur
    ours = torch.ones_like(fur) > 0 if subject is None else depth(subject <= 0.5) < ASTRAY
    for head in _heads(parts, subject):
        found = look_at(head, 1)
        if not found and parts[PARTS.index("nose")][head].max() > FAINT_PART:
            found = look_at(head, 0.5)  # What passed for a head was a long muzzle.
        faces += found
    return _once_each(faces)


def is_only_a_face(mask: Tensor, photo: Tensor, meanings: Tensor) -> bool:
    """U2-Net takes dark hair or a hood for the background."""
    person = _probe(slice(len(PARTS)))(photo, meanings)[PARTS.index("person")]
    return bool((person > 0.5)[mask > 0.5].float().mean() > MOSTLY_FACE)


def surfaces_in(photo: Tensor, meanings: Tensor) -> Surfaces:
    return Surfaces(*_probe(slice(len(PARTS), None))(photo, meanings))


def _probe(layers: slice) -> Callable[[Tensor, Tensor], Tensor]:
    """From an image and its meanings to those layers' maps, at the image's size."""
    probe = safetensors.torch.load_file(PROBE)

    def maps_of(image: Tensor, meanings: Tensor) -> Tensor:
        scores = F.linear(meanings, **probe).movedim(-1, 0)[layers]
        return F.interpolate(scores[None], size_of(image), mode="bicubic")[0]

    return maps_of


def _heads(parts: Tensor, subject: Tensor | None) -> Iterator[Tensor]:
    """The masks of what may be a face, the likeliest first."""
    eye = parts[PARTS.index("eye")]  # An elephant or a fish has little else that is familiar.
    likeness = blurred((parts.sum(0) - eye / 2).maximum(2 * eye), 6)
    piece = pieces(likeness > max(HEAD, 0.45 * float(likeness.max())))
    counted = piece if subject is None else piece * (subject > 0.5)
    peaks = peaks_of(likeness * (counted > 0), piece)
    best = float(peaks.max())  # It gets a look however small it is.
    for number in peaks.argsort(descending=True)[:MOST_FACES]:
        if peaks[number] >= max(HEAD, min(SURE_HEAD, best), 0.5 * best):
            yield piece == number


def _by_kind(parts: Tensor) -> list[Tensor]:
    """Someone who is cheek to cheek with a pet is parted from it."""
    *_, person, animal = (blurred(each, 0.012 * max(parts.shape)) for each in parts)
    human, beast = person > SURE_PERSON, (animal > SURE_ANIMAL) & (animal > person)
    if not (human.any() and beast.any()):
        return [parts]
    is_human = depth(~human) < depth(~beast)
    return [parts * is_human, parts * ~is_human]


def _one_each(parts: Tensor) -> Iterator[Tensor]:
    """Heads that touch are parted halfway between their noses."""
    noses = _spots(parts[PARTS.index("nose")], SURE_PART, 0.6, np.zeros(2))
    if len(noses) < 2:
        yield parts
        return
    rows, columns = torch.arange(parts.shape[1])[:, None], torch.arange(parts.shape[2])
    away = [torch.hypot(columns - x, rows - y) for x, y in (each.middle for each in noses)]
    nearest = torch.stack(away).argmin(0)
    yield from (parts * (nearest == number) for number in range(len(noses)))


def _face(parts: Tensor, corner: np.ndarray, is_alive: bool) -> Face | None:
    eye, nose, mouth, person, animal = parts
    is_person = float(person.max()) > SURE_PERSON
    has_eyes = is_person or eye.max() > SURE_EYE
    rival = RIVAL_BY_NOSE if nose.max() > SURE_PART else RIVAL
    eyes = _spots(eye, FAINT_PART, 0.68, corner, rival) if has_eyes else []
    if not eyes and is_person:
        eyes = _spots(eye, EYE_IN_SHADE, 0.75, corner)[:1]
    if not eyes and nose.max() > MUZZLE:
        eyes = _spots(eye * (blurred(nose, 3) < MUZZLE / 2), EYE_BY_MUZZLE, 0.75, corner)
    if not eyes and (is_alive or animal.max() > FURRY):
        eyes = _spots(eye, EYE_ALIVE if is_alive else EYE_IN_A_HEAD, 0.75, corner)[:1]
    if not (is_person or eyes):
        return None
    wholes = _spots(person, 0, 0.65, corner) if is_person else _spots(animal, FURRY, 0.45, corner)
    least = FAINT_PART if is_person else SURE_PART
    noses = _spots(nose, FAINT_PART if len(eyes) > 1 else least, 0.75, corner)[:1]
    mouths = _spots(mouth, least, 0.75, corner)[:1]
    # In profile, a wet nose passes for the other eye. So does a throat.
    eyes[1:] = [e for e in eyes[1:] if all(math.dist(e.middle, n.middle) > n.radius for n in noses)]
    eyes = [eye for eye in eyes if is_person or not any(map(eye.overlaps, mouths))] or eyes
    whole, snout, lips = (next(iter(spots), None) for spots in (wholes, noses, mouths))
    return Face(is_person, whole, eyes[:2], snout, lips)


def _once_each(faces: list[Face]) -> list[Face]:
    """A close look at one head may catch half of its neighbour, which gives way to the whole."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.parts_seen):
        if not any(_shares_an_eye(face, other) for other in kept):
            kept.append(face)
    return kept


def _shares_an_eye(one: Face, other: Face) -> bool:
    if one.whole and len(one.eyes) == len(other.eyes) == 1:  # Two looks at one profile.
        return one.whole.overlaps(other.eyes[0])
    return any(a.overlaps(b) for a, b in itertools.product(one.eyes, other.eyes))


def _spots(
    part: Tensor, least: float, level: float, corner: np.ndarray, rival: float = RIVAL
) -> list[Spot]:
    """Round each high peak, what rises above that share of it. The highest are first."""
    part, spots = blurred(part, 0.012 * max(part.shape)), []
    least = max(least, rival * float(part.max()))
    unseen = (part == peak_within(part, 2)) & (part > least)
    while unseen.any():
        top = (part * unseen).argmax()
        piece = pieces(part > level * part.flatten()[top])
        own = piece == piece.flatten()[top]
        unseen &= ~own
        if part[own].max() == part.flatten()[top]:  # Or it is a higher one's shoulder.
            points = own.nonzero().flip(1).numpy() + 0.5
            variances, ways = np.linalg.eigh(np.cov(points.T, bias=True) + np.eye(2) / 12)
            spots.append(Spot(corner + points.mean(0), (2 * np.sqrt(variances) * ways).T))
    return spots
