"""A rebuild does only what a change needs, and gives the bytes of a build from nothing."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.commands import run
from tests.support.recipes import contents, picture, recipe, tree
from tests.support.volumes import AXIAL, dicom

RESIZE = {"resize": {"size": [3, 3], "filter": "nearest"}}


def paint(number, seed=0, channels=3):
    path = Path(f"p/{'ab'[number % 2]}/{number}.png")
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng([number, seed]).integers(0, 256, (5, 4, 3), np.uint8)
    Image.fromarray(pixels if channels == 3 else pixels[..., 0]).save(path)
    return path


def photos(**more):
    return {
        "from": "p/*/*.png",
        "sources": {"image": {"steps": [RESIZE]}, "label": {"select": "folder", "classes": "auto"}},
        "splits": {"fractions": {"train": 0.7, "test": 0.3}},
        **more,
    }


def rebuild(data, flags="", decoded=None):
    """Return what it says, once its bytes are seen to be those of a build from nothing."""
    recipe(json.dumps(data))
    shutil.rmtree("fresh", ignore_errors=True)
    if decoded:
        decoded.clear()
    said = run(f"to-h5 r.yaml -o kept/d.hdf5 {flags}").stderr
    count = len(decoded or ())
    run(f"to-h5 r.yaml -o fresh/d.hdf5 {flags}")  # Second, since the rebuild may write a lock.
    if decoded:
        del decoded[count:]
    assert tree("kept") == tree("fresh")
    return said


@pytest.fixture
def twelve():
    return [paint(number) for number in range(12)]


@pytest.mark.parametrize("flags", ["", "--shard-rows 5", "--compression gzip"])
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_only_new_and_changed_files_are_decoded(twelve, decoded, flags, on_error):
    data = photos(on_error=on_error)
    assert "reus" not in rebuild(data, flags)
    twelve[0].unlink()
    changed = [str(paint(1, seed=1)), str(paint(12))]
    data["splits"]["seed"] = 5
    data["sources"]["label"]["steps"] = ["one_hot"]
    assert "image: reusing 10 of 12 rows" in rebuild(data, flags, decoded)
    assert sorted(decoded) == sorted(changed)


def test_parameters_are_kept_only_while_the_training_rows_are(twelve, decoded):
    data = photos()
    data["sources"]["image"]["steps"].append("standardise")
    rebuild(data)
    data["sources"]["label"]["dtype"] = "uint8"
    assert "reusing 12 of 12" in rebuild(data, decoded=decoded)
    assert not decoded
    data["splits"]["seed"] = 1
    assert "parameters or libraries have changed" in rebuild(data)


@pytest.mark.parametrize("flags", ["", "--shard-rows 2"])
def test_a_new_description_reads_no_input_and_rewrites_no_shard(flags, monkeypatch):
    Path("t.csv").write_text("x,y\n1,a\n2,b\nthree,a\n4,b\n")
    sources = {"y": {"select": "y"}, "x": {"select": "x", "dtype": "int8"}}
    data = {"from": "t.csv", "sources": sources, "on_error": "skip", "splits": {"folds": 3}}
    rebuild(data, flags)
    shards = {path: path.stat().st_ino for path in Path("kept").glob("*.shards/*")}
    assert "only the description" in rebuild(data | {"license": "CC0"}, flags)
    assert shards == {path: path.stat().st_ino for path in Path("kept").glob("*.shards/*")}
    monkeypatch.setattr("dataprep.api.from_recipe.read_sources", None)
    run(f"to-h5 r.yaml -o kept/d.hdf5 --set description=new {flags}")


@pytest.mark.parametrize("change", [{"description": "new"}, {"output": {"shuffle": 1}}])
def test_damaged_rows_are_made_again(twelve, change):
    rebuild(photos())
    with h5py.File("kept/d.hdf5") as file:
        offset = file["image"].id.get_offset()
    with open("kept/d.hdf5", "r+b") as file:
        file.seek(offset)
        file.write(b"damage")
    assert "the earlier rows are damaged" in rebuild(photos(**change))


def test_a_file_that_changes_how_the_others_are_decoded():
    for number in range(6):
        paint(number, channels=1)
    rebuild(photos())
    paint(6)
    assert "nothing reused" in rebuild(photos())


def test_an_edit_that_keeps_the_size_and_time_is_seen():
    for number in range(4):
        np.save(f"{number}.npy", [number])
    data = {"sources": {"x": {"from": "*.npy", "format": "npy_file"}}}
    rebuild(data)
    before = os.stat("2.npy")
    np.save("2.npy", [7])
    os.utime("2.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "reusing 3 of 4" in rebuild(data)


def test_members_of_an_archive_and_cells_of_a_table(twelve):
    with tarfile.open("p.tar.gz", "w:gz") as tar:
        tar.add("p")
    rebuild(archived := photos(**{"from": "p.tar.gz/p/*/*"}))
    assert "reusing 12 of 12" in rebuild(archived | {"output": {"shuffle": 1}})

    data = {"from": "t.parquet", "sources": {"x": {"steps": [{"decode": "image"}, RESIZE]}}}
    for paths in (twelve[:8], twelve[2:]):
        pq.write_table(pa.table({"x": [path.read_bytes() for path in paths]}), "t.parquet")
        said = rebuild(data)
    assert "reusing 6 of 10" in said


def test_a_mask_is_made_again_if_it_or_its_image_has_changed(twelve, decoded):
    for path in twelve:
        (mask := Path("m", path.name)).parent.mkdir(exist_ok=True)
        Image.open(path).convert("L").crop((0, 0, 4, 4)).save(mask)
        Image.open(path).crop((0, 0, 4, 4)).save(path)
    data = photos()
    data["sources"]["mask"] = {"from": "m/*.png", "kind": "mask", "follows": "image"}
    data["sources"]["mask"]["upright"] = False
    rebuild(data)
    (turned := Image.Exif())[0x0112] = 6
    Image.open(twelve[2]).save(twelve[2], exif=turned)
    Image.new("L", (4, 4), 7).save("m/3.png")
    said = rebuild(data, decoded=decoded)
    assert "image: reusing 11 of 12 rows; mask: reusing 10 of 12 rows" in said
    assert sorted(decoded) == ["m/2.png", "m/3.png", "p/a/2.png"]


def test_rows_that_are_standardised_by_a_group_that_has_changed(twelve):
    data = photos(splits={"rows": {"train": "0:8", "test": "8:"}})
    data["sources"]["image"]["steps"].append({"standardise": {"group": "site"}})
    data["sources"]["site"] = {"from": "sites.npy", "pair": "position"}
    sites = np.arange(12) % 2
    for changed, said in ((None, ""), (9, "reusing 11 of 12"), (0, "nothing reused")):
        sites[[] if changed is None else changed] ^= 1
        np.save("sites.npy", sites)
        assert said in rebuild(data)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_recordings(suffix):
    data = {"sources": {"x": {"from": f"*.{suffix}", "steps": ["mono", {"resample": 4000}]}}}
    for numbers in (range(4), [4]):
        for number in numbers:
            soundfile.write(f"{number}.{suffix}", np.sin(np.arange(99) * number) / 2, 8000)
        said = rebuild(data)
    assert "reusing 4 of 5" in said


@pytest.mark.parametrize("steps", [[], [{"resize": {"spacing": 2}}]])
def test_a_series_is_made_again_if_any_of_its_files_has_changed(steps):
    pytest.importorskip("pydicom")

    def write(series, depth, value):
        Path(f"ct/{series}").mkdir(parents=True, exist_ok=True)
        header = {"ImagePositionPatient": [0, 0, depth], "ImageOrientationPatient": AXIAL}
        frame = np.arange(value, value + 16, dtype=np.uint16).reshape(1, 4, 4)
        Path(f"ct/{series}/{depth}.dcm").write_bytes(dicom(frame, PixelSpacing=[1, 1], **header))

    for number in range(15):
        write(*divmod(number, 3), number)
    data = {"sources": {"scan": {"from": "ct/*/*", "steps": steps, "shape": [None] * 3}}}
    rebuild(data)
    write(0, 2, 99)
    write(1, 3, 99)
    Path("ct/2/2.dcm").unlink()
    assert "scan: reusing 2 of 5 rows" in rebuild(data)


def test_force_and_a_lost_cache_reuse_nothing(twelve, decoded):
    rebuild(photos())
    rebuild(photos(), "--force", decoded)
    assert len(set(decoded)) == 12
    shutil.rmtree(os.environ["DATAPREP_CACHE"])
    assert "the cache has no note" in rebuild(photos(output={"shuffle": 1}))


EDITS = st.one_of(
    st.tuples(st.sampled_from(["paint", "remove", "spoil"]), st.integers(6, 13), st.integers(0, 2)),
    st.sampled_from(
        [
            ("set", "description", "other"),
            ("set", "splits", {"folds": 2}),
            ("set", "splits", {"fractions": {"train": 0.5, "test": 0.5}, "stratify": "label"}),
            ("set", "where", "filename != '7.png'"),
            ("set", "output", {"shard_rows": 4}),
            ("set", "output", {"compression": "gzip", "shuffle": 2}),
            ("set", "output", {"limit": 2}),
            ("steps", [RESIZE, {"scale": 2}]),
            ("steps", [{"crop": [2, 2]}]),
            ("steps", [RESIZE, {"standardise": {"axis": 2}}]),
        ]
    ),
)


@settings(max_examples=12)
@given(st.lists(EDITS, min_size=3, max_size=6))
def test_random_edits_give_the_bytes_of_a_build_from_nothing(edits):
    for folder in ("p", "kept"):
        shutil.rmtree(folder, ignore_errors=True)
    for number in range(10):
        paint(number)
    rebuild(data := photos(on_error="skip"))
    for kind, *details in edits:
        if kind == "set":
            data[details[0]] = details[1]
        elif kind == "steps":
            data["sources"]["image"]["steps"] = details[0]
        else:
            path = paint(*details)
            path.unlink() if kind == "remove" else kind == "spoil" and path.write_bytes(b"junk")
        if "folds" not in data["splits"] or "standardise" not in str(data):
            rebuild(data, "--force" * ("limit" in data.get("output", ())))


@pytest.mark.parametrize("second", ["../../b/images/*.{png,jpg}", "images/*.png"])
def test_files_of_one_name_in_two_folders_keep_their_own_pixels(second, monkeypatch):
    for folder, first in (("a", 0), ("b", 100), ("c/project", 100)):
        for number in range(2):
            picture(f"{folder}/images/{number}.png", first + number)
    monkeypatch.chdir("c/project")
    data = {
        "from": ["../../a/images/*.{png,gif}", second],
        "sources": {"image": {}, "file": {"select": {"origin": "file"}}},
    }
    rebuild(data)
    assert "reusing 4 of 4 rows" in rebuild(data, "--compression gzip")
    rows = contents("kept/d.hdf5")["all"]
    assert rows["image"][:, 0, 0, 0].tolist() == [0, 1, 100, 101]
    assert rows["file"][0] == "a/images/0.png"
    assert len(set(rows["file"])) == 4
