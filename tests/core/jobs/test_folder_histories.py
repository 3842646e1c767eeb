"""Whatever happens to its tmp_path, a job loses no sketch, mixes no looks and hides no file."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.folder import FolderJob
from tools import samples

MANIFEST = "mixsa-manifest.json"


class Killed(BaseException):
    pass


class Studio:
    """A photo is one grey. Its sketch shows that grey, and the ζ that it was drawn with."""

    def __init__(self, root):
        self.root, self.out = root, root / "out"

    def put(self, name, grey):
        (file := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), grey).save(file, "PNG")

    def run(self, folder="in", zeta=1, shard=(0, 1), before=lambda: None, **settings):
        def draw(photo):
            before()
            return torch.tensor([[float(photo[0, 0, 0, 0]), zeta / 255]])

        job = FolderJob(self.root / folder, self.out, {"zeta": zeta, **settings})
        return job.run(job.shard(*shard), lambda photo, _: lambda: draw(photo), "0-of-1")

    def sketches(self):
        found = {}
        for file in filter(Path.is_file, self.out.rglob("*.png")):
            try:
                found[file.relative_to(self.out).as_posix()] = tuple(
                    np.array(Image.open(file))[0].tolist()
                )
            except OSError:
                continue
        return found


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


def test_another_folders_photo_of_the_same_name_replaces_nothing(studio):
    studio.put("holiday/IMG_1.jpg", 10)
    studio.put("wedding/IMG_1.jpg", 20)
    assert [studio.run(name).made for name in ("holiday", "wedding", "holiday")] == [1, 1, 0]
    studio.put("wedding/IMG_1.jpg", 21)
    studio.run("wedding")
    assert studio.sketches() == {"IMG_1.png": (10, 1), "IMG_1.jpg.png": (21, 1)}
    (studio.root / "holiday").rename(studio.root / "summer")
    assert studio.run("summer").already_done == 1


@pytest.mark.parametrize("twin", ["a.png", "a.webp"])
def test_a_photo_keeps_its_sketchs_name(studio, twin):
    studio.put("in/a.jpg", 10)
    studio.run()
    studio.put(f"in/{twin}", 20)
    assert studio.run().made == 1
    assert studio.sketches() == {"a.png": (10, 1), f"{twin}.png": (20, 1)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "is missing"), ('{"form', "is damaged"), ('{"format_version": 99}', "format 99")],
)
def test_without_a_sound_manifest_the_stamps_protect_the_sketches(studio, text, cause):
    studio.put("in/a.jpg", 10)
    studio.run()
    (studio.out / MANIFEST).unlink()
    if text:
        (studio.out / MANIFEST).write_text(text)
    with pytest.raises(MixSAError, match=cause):
        studio.run(zeta=2)
    assert studio.sketches() == {"a.png": (10, 1)}
    if "99" not in cause:
        assert studio.run().already_done == 1
        assert json.loads((studio.out / MANIFEST).read_bytes())["settings"] == {"zeta": 1}


def test_of_two_workers_with_different_settings_one_is_refused(studio):
    for grey in range(4):
        studio.put(f"in/{grey}.jpg", grey)
    with pytest.raises(MixSAError, match=r"other settings \(zeta\)"):
        studio.run(zeta=1, before=lambda: studio.run(zeta=2))
    assert {zeta for _, zeta in studio.sketches().values()} == {2}


def test_a_file_added_between_two_shards_moves_no_other(studio):
    for grey in range(1, 6):
        studio.put(f"in/{grey}.jpg", grey)
    studio.run(shard=(0, 2))
    studio.put("in/0.jpg", 0)
    studio.run(shard=(1, 2))
    assert {f"{grey}.png" for grey in range(1, 6)} <= studio.sketches().keys()


def test_a_newer_setting_at_its_default_and_a_renamed_checkpoint_resume(studio):
    def loader(name):
        return [{"node": "CheckpointLoaderSimple", "inputs": {"ckpt_name": name}}]

    studio.put("in/a.jpg", 10)
    studio.run(model=loader("sd15"), weights="equal")
    assert studio.run(model=loader("renamed"), weights="equal", page_size=0).already_done == 1
    for change in ({"weights": "other"}, {"weights": "equal", "page_size": 1024}):
        with pytest.raises(MixSAError, match="other settings"):
            studio.run(model=loader("sd15"), **change)


@pytest.mark.parametrize("lost", [20, 200])
def test_a_cut_sketch_is_redrawn_and_a_kills_leavings_are_cleared(studio, lost):
    studio.put("in/a.jpg", 10)
    studio.run()
    (studio.out / "a.png").write_bytes((studio.out / "a.png").read_bytes()[:-lost])
    (partial := studio.out / f".{'0' * 32}.partial").touch()
    assert studio.run().made == 1
    assert studio.sketches() == {"a.png": (10, 1)}
    assert not partial.exists()


def test_someone_elses_damaged_picture_is_not_taken_for_a_cut_sketch(studio):
    studio.put("in/a.jpg", 10)
    studio.out.mkdir()
    (theirs := studio.out / "a.png").write_bytes(
        cut := (samples.STARTERS / "pen.png").read_bytes()[:-99]
    )
    assert "not made by this node" in studio.run().passed_over["a.jpg"]
    assert theirs.read_bytes() == cut


def test_no_odd_file_ends_the_job(studio):
    for name, grey in (("d.jpg", 1), ("d.png/e.jpg", 2), ("huge.jpg", 3), ("z.jpg", 4)):
        studio.put(f"in/{name}", grey)
    (studio.root / "in/loop.png").symlink_to("loop.png")
    calls = []

    def third_is_too_big():
        calls.append(1)
        torch.empty(2**55 * (len(calls) == 3))

    report = studio.run(before=third_is_too_big)
    assert report.passed_over.keys() == {"loop.png", "huge.jpg"}
    assert "memory" in report.passed_over["huge.jpg"]
    assert studio.sketches() == {"d.jpg.png": (1, 1), "d.png/e.png": (2, 1), "z.png": (4, 1)}


def test_every_file_is_drawn_or_reported(studio, monkeypatch):
    (photos := studio.root / "in").joinpath("locked").mkdir(parents=True)
    grey = Image.new("L", (8, 8), 9)
    for name in ("a.jpe", "b.ppm", "c.tga", "d.jp2", ".e.png"):
        grey.save(photos / name)
    grey.save(photos / "f", "PNG")
    grey.save(photos / "g.tif", save_all=True, append_images=[grey])
    for name in ("h.raf", "a.txt", "Thumbs.db"):
        (photos / name).write_bytes(b"no picture")
    scandir = os.scandir

    def refusing(path):  # Permissions would not stop root.
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = studio.run()
    assert report.made == 7
    assert report.passed_over.keys() == {"h.raf", "locked", "g.tif, from page 2"}


FOLDERS = st.sampled_from(["in", "other"])
NAMES = st.sampled_from(["a.jpg", "a.png", "a.jpg.png", "A.png", "b.jpg", "a.png.d/a.jpg"])
EVENTS = st.one_of(
    st.tuples(st.just("put"), FOLDERS, NAMES),
    st.tuples(st.just("put"), FOLDERS, NAMES),
    st.tuples(st.just("rename"), FOLDERS, NAMES, NAMES),
    st.tuples(st.just("remove"), FOLDERS, NAMES),
    st.tuples(st.just("lose manifest")),
    st.tuples(
        st.just("run"),
        FOLDERS,
        st.sampled_from([1, 1, 2]),
        st.sampled_from(["whole", "killed", "raced"]),
    ),
    st.tuples(st.just("run"), FOLDERS, st.just(1), st.just("whole")),
)


@settings(max_examples=150)
@given(st.lists(EVENTS, min_size=8, max_size=24))
def test_any_history(events):
    with tempfile.TemporaryDirectory() as root:
        studio, drawn_from = Studio(Path(root)), {}
        for step, (event, *details) in enumerate(events):
            file = studio.root.joinpath(*details[:2]) if event in ("rename", "remove") else None
            if event == "put":
                studio.put("/".join(details), step)
            elif event == "rename" and file.exists():
                (renamed := studio.root / details[0] / details[2]).parent.mkdir(exist_ok=True)
                file.replace(renamed)
            elif event == "remove":
                file.unlink(missing_ok=True)
            elif event == "lose manifest":
                (studio.out / MANIFEST).unlink(missing_ok=True)
            elif event == "run":
                play_a_run(studio, drawn_from, *details)


def play_a_run(studio, drawn_from, folder, zeta, fate):
    photos = {
        f"{at}/{file.relative_to(studio.root / at).as_posix()}": Image.open(file).getpixel((0, 0))
        for at in ("in", "other")
        for file in filter(Path.is_file, (studio.root / at).rglob("*"))
    }
    before, calls = studio.sketches(), []

    def interfere():
        calls.append(1)
        if fate == "killed" and len(calls) == 2:
            raise Killed
        if fate == "raced" and len(calls) == 1:
            studio.run("other" if folder == "in" else "in", zeta=1)

    try:
        report = studio.run(folder, zeta, before=interfere)
    except (Killed, MixSAError):
        report = None
    after, path_of = studio.sketches(), {grey: path for path, grey in photos.items()}
    assert before.keys() <= after.keys()
    assert len({look for _, look in after.values()}) <= 1
    for name, (grey, _) in after.items():
        if before.get(name) != after[name]:
            assert drawn_from.setdefault(name, path_of[grey]) == path_of[grey]
    if report is not None:
        ours = [grey for path, grey in photos.items() if path.startswith(f"{folder}/")]
        assert (report.made + report.already_done, report.passed_over) == (len(ours), {})
        assert {(grey, zeta) for grey in ours} <= set(after.values())
