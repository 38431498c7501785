"""Examples that are stored as JPEG, PNG or FLAC files."""

import io
import json
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from PIL import Image

import dataprep
from dataprep import DataprepError
from tests.support.commands import run

PHOTOS = [Path(f"photos/{number}.jpg") for number in range(6)]


def scene(number, size):
    colours = np.random.default_rng(number).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)


@pytest.fixture
def photos():
    Path("photos").mkdir()
    for number, path in enumerate(PHOTOS):
        scene(number, (64 + 8 * number, 48)).save(path, quality=97)


def build(steps, files="photos/*.jpg", source=(), path="out.hdf5", **keys):
    recipe = {"from": files, "sources": {"x": {"steps": steps, **dict(source)}}, **keys}
    return dataprep.to_h5(recipe, path)


def files_in(path, split=None):
    return [data.tobytes() for data in dataprep.load(path, split, decode=False)[:]["x"]]


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"on_error": "skip"},
        {"output": {"shard_rows": 4, "shuffle": 1}},
        {"dedupe": {"by": "x"}},
    ],
    ids=str,
)
def test_a_file_that_needs_no_change_is_stored_as_it_is(photos, keys):
    path = build([{"resize": {"shorter": 48}}, {"encode": "jpeg"}], **keys)
    stored = files_in(path)
    assert sorted(stored) == sorted(photo.read_bytes() for photo in PHOTOS)
    dataset = dataprep.load(path)
    assert dataset.element_spec["x"].shape == (None, None, 3)
    (batch,) = dataset.batches(6, workers=2)
    for data, image, example in zip(stored, batch["x"], dataset, strict=True):
        np.testing.assert_array_equal(image, pixels(data), strict=True)
        np.testing.assert_array_equal(example["x"], image)
    with h5py.File(path) as file:
        assert file["x"][0].tobytes() == stored[0]


def test_a_changed_image_is_encoded_as_pillow_would(photos):
    path = build([{"resize": [24, 32]}, {"encode": {"format": "jpeg", "quality": 60}}])
    expected = io.BytesIO()
    Image.open(PHOTOS[2]).resize((32, 24), Image.Resampling.BILINEAR).save(
        expected, "JPEG", quality=60
    )
    assert files_in(path)[2] == expected.getvalue()
    served = dataprep.preprocessor(path)({"x": PHOTOS})["x"]
    np.testing.assert_array_equal(served, dataprep.load(path)[:]["x"], strict=True)


def test_rows_keep_their_origins_and_a_rebuild_reuses_their_files(photos):
    Path("r.yaml").write_text("sources: {x: {from: photos/*, steps: [{encode: png}]}}")
    run("to-h5 r.yaml")
    PHOTOS[0].unlink()
    assert "reusing 5 of 5 rows" in run("to-h5 r.yaml").stderr
    dataset = dataprep.load("r.hdf5")
    assert dataset.origins(1) == [("photos/2.jpg", 0)]
    np.testing.assert_array_equal(dataset[1]["x"], pixels(PHOTOS[2].read_bytes()))


def test_wider_values_are_encoded_once_the_recipe_does_as_advised():
    np.save("x.npy", values := np.arange(60).reshape(2, 5, 6))
    with pytest.raises(DataprepError, match="`dtype: uint8`"):
        build([{"encode": "png"}], "x.npy")
    path = build([{"encode": "png"}], "x.npy", {"dtype": "uint8"})
    np.testing.assert_array_equal(dataprep.load(path)[:]["x"], values)
    soundfile.write("deep.wav", np.array([1, 2**30], np.int32), 8000, "PCM_32")
    with pytest.raises(DataprepError, match="`format: audio`"):
        build([{"encode": "flac"}], "*.wav")
    path = build([{"encode": "flac"}], "*.wav", {"format": "audio"})
    assert dataprep.load(path)[0]["x"].ravel().tolist() == [0, 0.5]


def test_a_turned_photograph_is_stored_upright():
    exif = Image.Exif()
    exif[0x0112] = 3
    scene(0, (40, 30)).save("turned.jpg", exif=exif)
    (image,) = dataprep.load(build([{"encode": "jpeg"}], "*.jpg"))[:]["x"]
    assert np.abs(image - np.asarray(scene(0, (40, 30)), int)[::-1, ::-1]).mean() < 8


def test_a_lower_quality_makes_unchanged_files_smaller(photos):
    stored = files_in(build([{"encode": {"format": "jpeg", "quality": 30}}]))
    assert all(len(data) < photo.stat().st_size for data, photo in zip(stored, PHOTOS, strict=True))


@pytest.mark.parametrize("content", [lambda data: data[:-300], lambda _: b"<html>404</html>"])
def test_a_file_that_does_not_decode_is_a_bad_example(photos, content):
    PHOTOS[3].write_bytes(content(PHOTOS[3].read_bytes()))
    with pytest.raises(DataprepError, match=r"3\.jpg"):
        build([{"encode": "jpeg"}])
    with pytest.warns(dataprep.DataprepWarning, match="skipped 1"):
        path = build([{"encode": "jpeg"}], on_error="skip")
    assert files_in(path) == [photo.read_bytes() for photo in PHOTOS if photo != PHOTOS[3]]


def test_files_in_a_table_a_dataset_or_a_rebuild_are_not_encoded_again(photos):
    originals = [photo.read_bytes() for photo in PHOTOS]
    pq.write_table(pa.table({"x": originals}), "in.parquet")
    path = build([{"decode": "image"}, {"encode": "jpeg"}], "in.parquet", {"select": "x"})
    assert files_in(build([{"encode": "jpeg"}], str(path), path="again.hdf5")) == originals
    assert files_in(dataprep.to_h5(path, "sharded.hdf5", shard_rows=2)) == originals
    PHOTOS[0].unlink()
    build([{"encode": "jpeg"}], path="rebuilt.hdf5")
    PHOTOS[0].write_bytes(originals[0])
    assert files_in(build([{"encode": "jpeg"}], path="rebuilt.hdf5")) == originals


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((5, 7), "u1"), ((5, 7, 1), "u2"), ((5, 7, 2), "u1"), ((5, 7, 3), "u1"), ((5, 7, 4), "u1")],
)
def test_png_loses_nothing(shape, dtype):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (3, *shape), dtype)
    np.save("x.npy", values)
    stored = dataprep.load(build([{"encode": "png"}], "x.npy"))[:]["x"]
    np.testing.assert_array_equal(stored, values, strict=True)


def test_an_encoded_mask_keeps_its_labels_classes_and_padding(photos):
    Path("masks").mkdir()
    for number in range(6):
        Image.fromarray(np.full((48, 64 + 8 * number), number % 2, np.uint8)).save(
            f"masks/{number}.png"
        )
    mask = {"from": "masks/*.png", "follows": "x", "kind": "mask", "ignore": 255}
    mask |= {"classes": ["sky", "sea"], "steps": [{"encode": "png"}]}
    image = {"from": "photos/*.jpg", "steps": [{"resize": {"shorter": 24}}, {"encode": "jpeg"}]}
    dataset = dataprep.load(dataprep.to_h5({"sources": {"x": image, "mask": mask}}, "out.hdf5"))
    assert dataset.classes == {"mask": ("sky", "sea")}
    batch = next(iter(dataset.batches(2, pad=0)))
    assert batch["mask"][:, 0].tolist() == [[0] * 32 + [255] * 4, [1] * 36]
    named = next(iter(dataset.batches(2, pad={"mask": 7})))
    assert (named["mask"][0, 0, -1], batch["x"][0, 0, -1, 0]) == (7, 0)
    with pytest.raises(DataprepError, match="write `encode: png`"):
        mask["steps"] = [{"encode": "jpeg"}]
        dataprep.to_h5({"sources": {"x": image, "mask": mask}}, "out.hdf5")


@pytest.mark.parametrize(
    ("suffix", "subtype"), [("wav", "PCM_16"), ("wav", "PCM_24"), ("flac", "PCM_24")]
)
def test_flac_gives_the_samples_that_an_unencoded_build_does(suffix, subtype):
    for number, length in enumerate([900, 100, 880, 120]):
        samples = np.random.default_rng(number).uniform(-1, 1, (length, 2))
        soundfile.write(f"{number}.{suffix}", samples, 8000, subtype)
    plain = dataprep.load(build([], f"*.{suffix}", path="plain.hdf5"))
    dataset = dataprep.load(build([{"encode": "flac"}], f"*.{suffix}"))
    assert dataset.rates == {"x": 8000}
    for example, expected in zip(dataset, plain, strict=True):
        np.testing.assert_array_equal(example["x"], expected["x"], strict=True)
    lengths = [sorted(map(len, batch["x"])) for batch in dataset.batches(2, bucket="x")]
    assert sorted(lengths) == [[100, 120], [880, 900]]
    assert suffix == "wav" or files_in("out.hdf5")[0] == Path("0.flac").read_bytes()


def test_sound_that_overshoots_is_clipped_and_counted():
    soundfile.write("loud.wav", [0.25, 1.2, -1.1], 8000, "FLOAT")
    Path("r.yaml").write_text("sources: {x: {from: '*.wav', steps: [{encode: flac}]}}")
    assert "1 recordings were clipped" in run("to-h5 r.yaml").stderr
    assert dataprep.load("r.hdf5")[0]["x"].ravel() == pytest.approx([0.25, 1, -1], abs=1e-6)


def test_arrays_are_encoded_as_they_are_appended(photos):
    path = build([{"encode": "png"}], output={"shard_rows": 4})
    new = np.asarray(scene(9, (10, 7)))
    dataprep.append(path, {"x": [new]}, "all")
    np.testing.assert_array_equal(pixels(files_in(path)[6]), new)


def test_head_and_inspect_show_the_images(photos):
    build([{"encode": "jpeg"}])
    shown = run("head out.hdf5 -n 1").stdout
    assert "x (jpeg)" in shown and "uint8 [48, 64, 3]" in shown
    assert "[null, null, 3]  uint8  jpeg files" in run("inspect out.hdf5").stdout
    report = json.loads(run("inspect out.hdf5 --stats --near --json --html page.html").stdout)
    values = np.concatenate([pixels(photo.read_bytes()).ravel() for photo in PHOTOS])
    assert report["stats"]["all"]["x"]["mean"] == pytest.approx(values.mean())
    assert "<img" in Path("page.html").read_text()


def test_an_export_holds_the_files_and_builds_the_same_dataset(photos):
    datasets = pytest.importorskip("datasets")
    path = build([{"encode": "jpeg"}], splits={"rows": {"train": ":4", "test": "4:"}})
    dataprep.export(path, "export")
    image = datasets.load_dataset("./export", split="test", cache_dir="hf")[0]["x"]
    np.testing.assert_array_equal(image, pixels(PHOTOS[4].read_bytes()))
    Path("back.yaml").write_text(run("init export").stdout)
    again = dataprep.to_h5("back.yaml")
    assert dataprep.verify(again).digest == dataprep.verify(path).digest
    np.testing.assert_array_equal(dataprep.load(again, "test")[0]["x"], image)


@pytest.mark.parametrize(
    ("steps", "source", "message"),
    [
        ([{"encode": "jpeg"}, {"resize": [8, 8]}], {}, "has to be the last"),
        ([{"transpose": [2, 0, 1]}, {"encode": "jpeg"}], {}, "`transpose` can be left to"),
        ([{"scale": {"divide": 2}}, {"encode": "png"}], {}, "png holds uint8"),
        ([{"encode": "jpeg"}], {"select": "bytes"}, "Leave out `select: bytes`"),
        ([{"encode": "flac"}], {}, "flac holds sound"),
        ([{"encode": {"format": "png", "quality": 5}}], {}, "`quality` is for jpeg"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(photos, steps, source, message):
    with pytest.raises(DataprepError, match=message):
        build(steps, source=source)


def test_gzip_says_that_it_leaves_ragged_images_alone(photos):
    Path("r.yaml").write_text("sources: {x: {from: photos/*, shape: [null, null, 3]}}")
    assert "The `encode` step" in run("to-h5 r.yaml --set output.compression=gzip").stderr
