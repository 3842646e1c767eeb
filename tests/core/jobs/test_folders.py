"""The folder job's names, resuming, sharding and confinement."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError, PhotoError
from comfyui_mixsa.mixsa_core.jobs import folder
from comfyui_mixsa.mixsa_core.jobs.folder import LOCK, FolderJob
from comfyui_mixsa.mixsa_core.jobs.listing import list_entries
from comfyui_mixsa.mixsa_core.jobs.manifest import MANIFEST
from comfyui_mixsa.mixsa_core.pictures.reading import decode

SETTINGS = {"zeta": 0.4, "model": '<b>"名"</b>\n$(x)'}


def put(place, *names, size=(8, 6)):
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (len(name), 0, 0)).save(place / name)


@pytest.fixture
def job(tmp_path):
    put(tmp_path / "in", "img10.png", "img2.JPG", "a.png", "a.jpg", "a.jpg.png")
    put(tmp_path / "in", "子/写真 é.webp", size=(5, 9))
    (tmp_path / "in" / "Thumbs.db").write_bytes(b"junk")
    (tmp_path / "in" / "._a.png").write_bytes(b"junk")
    return FolderJob(tmp_path / "in", tmp_path / "out", dict(SETTINGS))


def run(job, index=0, count=1, draw=lambda photo: photo[0, ..., 0]):
    return job.run(
        job.shard(index, count), lambda photo, _: lambda: draw(photo), f"{index}-of-{count}"
    )


def sketches(job):
    return {
        f.relative_to(job.sketches).as_posix(): f.read_bytes() for f in job.sketches.rglob("*.png")
    }


def test_natural_order_own_sizes_and_no_two_outputs_alike(job):
    entries = list_entries(job.photos)
    assert [e.source for e in entries] == [
        "a.jpg",
        "a.jpg.png",
        "a.png",
        "img2.JPG",
        "img10.png",
        "子/写真 é.webp",
    ]
    assert run(job).made == len(sketches(job)) == 6
    assert {"a.png", "a.jpg.png", "img2.png"} < sketches(job).keys()
    assert Image.open(job.sketches / "子" / "写真 é.png").size == (5, 9)
    assert json.loads((job.sketches / MANIFEST).read_bytes()) == {
        "format_version": 1,
        "settings": SETTINGS,
    }


def test_bad_files_are_reported_and_passed_over(job):
    (job.photos / "cut.png").write_bytes((job.photos / "a.png").read_bytes()[:50])
    (job.photos / "empty.jpg").touch()
    (job.photos / "phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    Image.new("1", (13_000, 10_000)).save(job.photos / "huge.png")
    with pytest.warns(Image.DecompressionBombWarning):
        report = run(job)
    assert report.made == 6
    assert report.passed_over.keys() == {"cut.png", "empty.jpg", "phone.HEIC", "huge.png"}
    assert "megapixels" in report.passed_over["huge.png"]
    assert (
        json.loads((job.sketches / "mixsa-report-0-of-1.json").read_bytes())["passed_over"]
        == report.passed_over
    )


def test_only_missing_or_changed_files_are_made_again(job):
    run(job)
    (job.sketches / "img2.png").unlink()
    put(job.photos, "img10.png", size=(3, 3))
    report = run(job)
    assert (report.made, report.already_done) == (2, 4)
    assert Image.open(job.sketches / "img10.png").size == (3, 3)


def test_a_new_file_with_a_taken_name_is_not_mistaken_for_finished(job):
    run(job)
    put(job.photos, "img2.png", size=(3, 3))
    run(job)
    assert [Image.open(job.sketches / n).size for n in ("img2.png", "img2.png.png")] == [
        (8, 6),
        (3, 3),
    ]


def test_other_settings_are_refused_and_never_taken_for_finished_work(job):
    run(job)
    before = sketches(job)
    job.settings["zeta"] = 0.7
    with pytest.raises(MixSAError, match=r"other settings \(zeta\)"):
        run(job)
    assert sketches(job) == before


def test_someone_elses_file_is_not_overwritten(job):
    put(job.sketches, "a.png", size=(2, 2))
    assert "not made by this node" in run(job).passed_over["a.png"]
    assert Image.open(job.sketches / "a.png").size == (2, 2)


def test_a_write_that_fails_leaves_no_part_of_a_file(job, monkeypatch):
    def fill_the_disk(file, content):
        file.write_text("half")
        raise OSError(28, "No space left on device")

    def draw(photo):
        monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
        return photo[0, ..., 0]

    with pytest.raises(OSError, match="No space"):
        run(job, draw=draw)
    assert {file.name for file in job.sketches.iterdir()} - {LOCK} == {MANIFEST}


def test_a_fault_of_the_job_stops_it_and_one_of_a_photo_does_not(job):
    def failing_with(error):
        def draw(_):
            raise error

        return draw

    with pytest.raises(MixSAError, match="no weights"):
        run(job, draw=failing_with(MixSAError("no weights")))
    job.settings["zeta"] = 0.7  # With no sketch made yet, the folder is still free.
    assert len(run(job, draw=failing_with(PhotoError("no subject"))).passed_over) == 6


def test_shards_make_each_file_once(job):
    made = [run(job, index, 4).made for index in range(4)]
    assert max(made) < sum(made) == 6
    assert run(job).already_done == 6
    with pytest.raises(MixSAError, match="from 0 to 3"):
        run(job, 4, 4)


def test_links_lead_nowhere(job, tmp_path):
    put(tmp_path / "private", "secret.png")
    (job.photos / "link.png").symlink_to(tmp_path / "private" / "secret.png")
    (job.photos / "linked").symlink_to(tmp_path / "private")
    job.sketches.mkdir()
    (job.sketches / "子").symlink_to(tmp_path / "private")
    assert run(job).passed_over.keys() == {"link.png", "linked", "子/写真 é.webp"}
    assert [file.name for file in (tmp_path / "private").iterdir()] == ["secret.png"]
    assert np.array(Image.open(job.sketches / "a.png")).max() == len("a.png")


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(MixSAError, match="no pictures"):
        run(FolderJob(tmp_path / "nothing", tmp_path / "out", {}))


def test_the_next_photo_is_read_and_the_last_written_while_one_is_drawn(job, monkeypatch):
    read, drawn = [], []
    monkeypatch.setattr(folder, "decode", lambda f, _: read.append(f) or decode(f))

    def draw(photo):
        deadline = time.monotonic() + 10
        while len(read) < min(6, len(drawn) + 2) or len(sketches(job)) < len(drawn):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert len(read) <= len(drawn) + 2
        drawn.append(photo)
        return photo[0, ..., 0]

    assert run(job, draw=draw).made == 6
