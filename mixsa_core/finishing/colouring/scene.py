"""What the networks see in a photo, for the page that is made of it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from ...errors import NothingToDrawError
from ...lines.detectors import Network
from ...lines.foreground import cropped_to, missed_by, mistaken_by, subject_if_any
from ...lines.meaning import change_of, kin_of, meanings_of
from ...lines.parts import Parts
from ...pictures.filters import blurred, ramp
from ...pictures.frames import inside_frame
from ...pictures.tensors import Size, resize, scale_to, scaled, size_of, to_grey
from ..vector.paths import Path, enclosed
from .faces import Face, Surfaces, faces_in, is_only_a_face, surfaces_in
from .features import disc
from .setting import Divide, divides_in

# The page is worked out at this many pixels squared, whatever its size in print.
SIDE = 800
LONGEST_SHAPE = 8
# Patches squared, to frame a photo and to draw it.
GLANCE, LOOK = 24, 36
# A crop whose longer side keeps more than this enlarges too little to risk an ear.
WORTH_CROPPING = 0.9


@dataclass(frozen=True)
class Scene:
    """At the page's size."""

    photo: Tensor
    subject: Tensor | None
    contours: Tensor
    """The outlines of things and of their parts."""
    akin: Tensor
    """Where the subject's thin parts may lie outside its mask: legs, masts and whiskers."""
    change: Tensor
    faces: list[Face]
    things: Tensor
    """Numbers from 1 what the subject is made of."""
    surfaces: Surfaces
    parts: list[Path]
    """The outlines of some."""
    setting: list[Divide]


@dataclass(frozen=True)
class Viewer:
    describer: Network
    outliner: Network
    segmenter: Network | None

    def framed(self, photo: Tensor) -> Tensor:
        """One image at the page's size, without its mount, and cut down to a small subject."""
        photo = photo[0][inside_frame(to_grey(photo)[0])][None]
        whole = resize(photo, page_size(size_of(photo)))
        meanings = meanings_of(whole, self.describer, GLANCE)
        if (found := self._found(whole, meanings)) is None:
            return whole
        likely = blurred(kin_of(found, meanings), SIDE / GLANCE) > 0.6
        crop = cropped_to(photo, found.maximum(likely | missed_by(found, meanings, whole)))
        if max(size_of(crop)) > WORTH_CROPPING * max(size_of(photo)):
            return whole
        return resize(crop, page_size(size_of(crop)))

    def scene_of(self, photo: Tensor, size: Size) -> Scene:
        photo = resize(photo, size)
        meanings = meanings_of(photo, self.describer, LOOK)
        if (found := self._found(photo, meanings)) is None:
            subject, kin, setting = None, torch.zeros(size), []
            parts = Parts.of(photo, meanings, torch.ones(size), self.outliner)
        else:
            kept = ~mistaken_by(found, meanings, photo)
            kin = kin_of(found := found * kept, meanings)
            found = found.maximum(missed_by(found, meanings, photo))
            likely = found.maximum(ramp(blurred(kin, SIDE / LOOK / 2), 0.3, 0.8))
            parts = Parts.of(photo, meanings, likely, self.outliner)
            subject = parts.completed(found, kin) * kept
            behind = Parts.behind(photo, meanings, subject, self.outliner)
            setting = divides_in(behind, photo, meanings, subject)
        faces = faces_in(photo, meanings, self.describer, subject)
        eyes = [enclosed([disc(face.between_eyes, 6)], size) for face in faces if face.eyes]
        things = parts.things(torch.zeros(size) if subject is None else subject, eyes)
        return Scene(
            photo=photo,
            subject=subject,
            contours=parts.contours(),
            akin=kin > 0.55,
            change=change_of(meanings, size),
            faces=faces,
            things=things,
            surfaces=surfaces_in(photo, meanings),
            parts=parts.outlines(),
            setting=setting,
        )

    def _found(self, photo: Tensor, meanings: Tensor) -> Tensor | None:
        found = subject_if_any(photo, self.segmenter) if self.segmenter else None
        if found is None or not is_only_a_face(found, photo, meanings):
            return found
        return Parts.behind(photo, meanings, torch.zeros_like(found), self.outliner).whole_of(found)


def page_size(picture: Size) -> Size:
    height, width = picture
    if max(picture) > LONGEST_SHAPE * min(picture):
        raise NothingToDrawError(f"A picture of {width}×{height} is too narrow to fill a page.")
    return scaled(picture, scale_to(picture, SIDE))
