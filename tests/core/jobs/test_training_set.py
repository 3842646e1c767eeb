"""Pairs, captions and their metadata."""

import json
import os
import time

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.mixsa_core.jobs.folder import FolderJob
from comfyui_mixsa.mixsa_core.jobs.settings import Settings
from comfyui_mixsa.mixsa_core.jobs.training_set import TrainingSet
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from tools import samples


class Set:
    """A sketch is its photo's red channel."""

    def __init__(self, root):
        self.photos, self.out = root / "in", root / "out"
        self.photos.mkdir()
        for name in ("coffee", "rocket"):
            self.put(f"{name}.jpg", name)

    def put(self, file, name):
        to_pillow(samples.photo(name, (90, 150))[0]).save(self.photos / file)

    def run(self, framing="square", shard=(0, 1), **references):
        pairs = TrainingSet(self.out, framing, Settings(size=128))
        job = FolderJob(self.photos, self.out, {}, pairs=pairs)
        entries = job.shard(*shard, **references)
        return job.run(entries, lambda photo, _: lambda: photo[0, ..., 0], "0-of-1")

    def rows(self):
        rows = list(map(json.loads, (self.out / "metadata.jsonl").read_text().splitlines()))
        for row in rows:
            photo, sketch = (np.array(Image.open(self.out / row[k])) for k in list(row)[:2])
            assert np.array_equal(photo[..., 0], sketch)
            row["size"] = sketch.shape
        return sorted(rows, key=lambda row: (row["source"], row["reference"]))


@pytest.fixture
def made(tmp_path):
    return Set(tmp_path)


@pytest.mark.parametrize(("framing", "size"), [("square", (128, 128)), ("whole", (96, 168))])
def test_pairs_are_aligned_at_the_working_size(made, framing, size):
    made.run(framing)
    assert [(row["size"], row["text"]) for row in made.rows()] == [(size, "")] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_caption_stays_text_however_it_is_saved(made, encoding):
    text = '"}, $(x) <b>名</b>\u2028\nnull \\'
    (made.photos / "coffee.TXT").write_bytes(f"{text}\r\n".encode(encoding))
    made.run()
    row = made.rows()[0]
    assert row["text"] == text
    assert (made.out / row["file_name"]).with_suffix(".txt").read_bytes() == text.encode()


def test_a_bad_caption_is_named_and_leaks_nothing(made, tmp_path):
    made.put("camera.png", "camera")
    (made.photos / "coffee.txt").write_bytes("café".encode("cp1252"))
    (tmp_path / "secret").write_text("secret")
    (made.photos / "rocket.txt").symlink_to(tmp_path / "secret")
    causes = made.run().passed_over
    assert "not UTF-8" in causes["coffee.jpg"] and "outside" in causes["rocket.jpg"]
    assert [row["source"] for row in made.rows()] == ["camera.png"]


def test_the_newer_of_a_caption_and_its_copy_counts_without_drawing_again(made):
    made.run()
    (caption := made.photos / "coffee.txt").write_text("added later")
    os.utime(caption, (time.time() - 60,) * 2)
    assert made.run().made == 0
    row = made.rows()[0]
    assert row["text"] == "added later"
    (made.out / row["file_name"]).with_suffix(".txt").write_text("corrected")
    made.run()
    assert made.rows()[0]["text"] == "corrected"


def test_an_edited_or_lost_photo_is_paired_again_and_a_retouched_one_is_kept(made):
    made.run()
    coffee, rocket = (made.out / row["file_name"] for row in made.rows())
    made.put("coffee.jpg", "chelsea")
    rocket.unlink()
    assert made.run().made == len(made.rows()) == 2
    Image.new("RGB", (64, 64)).save(coffee)
    made.put("coffee.jpg", "camera")
    assert "changed by hand" in made.run().passed_over["coffee.jpg"]
    assert np.array(Image.open(coffee)).max() == 0


def test_every_reference_or_one_whatever_the_shards(tmp_path):
    chosen = []
    for name, every, shards in (("a", True, 1), ("b", False, 1), ("c", False, 3)):
        (tmp_path / name).mkdir()
        made = Set(tmp_path / name)
        for number in range(8):
            made.put(f"{number}.png", "camera")
        for index in range(shards):
            made.run(shard=(index, shards), references=3, every=every)
        chosen.append([row["reference"] for row in made.rows()])
    assert chosen[0] == [1, 2, 3] * 10
    assert chosen[1] == chosen[2]
    assert len(chosen[1]) == 10 and set(chosen[1]) == {1, 2, 3}
