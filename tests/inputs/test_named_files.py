"""Tables whose rows name files."""

import shutil
import textwrap
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dataprep
from tests.support.recipes import build, lists, picture, recipe, refusal

CAPTIONS = """
from: captions.csv
sources:
  image: {from: images/*.png, join: {source: file}, steps: [{resize: {size: [2, 2], filter: box}}]}
  caption: {select: caption}
"""
SCATTERED = [f"{row % 6}.png" for row in range(30)]
pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")


def captions(names, path="captions.csv"):
    rows = "".join(f"{name},text {row}\n" for row, name in enumerate(names))
    Path(path).write_text("file,caption\n" + rows)


def shades(found, source="image"):
    return {split: [int(row.flat[0]) for row in own[source]] for split, own in found.items()}


@pytest.fixture(autouse=True)
def images(isolated):
    for number in range(6):
        picture(f"images/{number}.png", 10 * number)


@pytest.mark.parametrize("more", ["", "on_error: skip", "output: {shuffle: 1}", "sort: caption"])
def test_each_row_gets_its_file_which_is_decoded_once(more, decoded, monkeypatch):
    monkeypatch.setattr(dataprep.table.Column, "block_rows", 2)
    captions(SCATTERED)
    found = build(CAPTIONS + more)
    rows = [int(text.split()[1]) for text in found["all"]["caption"]]
    assert sorted(rows) == list(range(30))
    assert shades(found)["all"] == [row % 6 * 10 for row in rows]
    assert sorted(decoded) == [f"images/{number}.png" for number in range(6)]


def test_a_file_may_be_named_in_several_ways_and_by_a_column_called_as_its_source():
    picture("images/007.png", 77)
    captions(["1.png", "./1.png", "images\\1.png", "1", "007", "2.PNG"])
    assert shades(build(CAPTIONS.replace("image:", "file:")), "file")["all"] == [10] * 4 + [77, 20]


def test_numbers_name_files_as_they_are_typed_or_by_a_pattern():
    picture("images/007.png", 77)
    captions(["007", "3"])
    assert shades(build(CAPTIONS + "  file: {select: file}"))["all"] == [77, 30]
    captions(["7", "3"])
    by_pattern = CAPTIONS.replace("source: file", r"source: file, pattern: '0*(\d+)\.png'")
    assert shades(build(by_pattern))["all"] == [77, 30]


def test_a_random_split_keeps_the_rows_of_a_file_together():
    captions(SCATTERED)
    found = shades(build(CAPTIONS + "splits: {fractions: {train: 0.67, test: 0.33}}"))
    assert (len(found["train"]), len(found["test"])) == (20, 10)
    assert set(found["train"]).isdisjoint(found["test"])


@pytest.mark.parametrize("second", ["{}.png", "copy{}.png"])
def test_a_random_split_keeps_together_the_rows_that_files_of_two_columns_connect(second):
    for number in range(30):
        noise = np.random.default_rng(number).integers(0, 255, (4, 4), np.uint8)
        for name in f"{number}.png", f"copy{number}.png":
            Image.fromarray(noise).save(f"images/{name}")
    rows = [f"{n}.png,{second.format(n + 1)}\n" for n in range(30) if n % 3 < 2]
    Path("pairs.csv").write_text("a,b\n" + "".join(rows))
    found = build("""
        from: pairs.csv
        sources:
          left: {from: images/*.png, join: {source: a}}
          right: {from: images/*.png, join: {source: b}}
        splits: {fractions: {train: 0.5, test: 0.5}}
    """)
    train, test = (
        {image.tobytes() for images in found[split].values() for image in images}
        for split in ("train", "test")
    )
    assert (len(train), len(test), train & test) == (15, 15, set())


def test_named_files_may_be_the_only_source_of_tables_that_come_in_splits():
    captions(["1", "2"], "train.csv")
    captions(["4"], "test.csv")
    found = build("""
        from: {train: train.csv, test: test.csv}
        sources:
          image: {from: images/*.png, join: {source: file}}
    """)
    assert shades(found) == {"train": [10, 20], "test": [40]}


def test_masks_follow_the_files_that_tables_in_splits_name():
    for number in range(6):
        picture(f"masks/{number}.png", number)
    captions(["1", "2"], "train.csv")
    captions(["4"], "test.csv")
    found = build("""
        from: {train: train.csv, test: test.csv}
        sources:
          image: {from: images/*.png, join: {source: file}}
          mask: {from: masks/*.png, kind: mask, follows: image}
    """)
    assert shades(found, "mask") == {"train": [1, 2], "test": [4]}


def recordings(count):
    for number in range(count):
        with wave.open(f"{number}.wav", "wb") as file:
            file.setparams((1, 2, 1000, 0, "NONE", ""))
            file.writeframes((1000 * number + np.arange(500 + number, dtype="<i2")).tobytes())


def test_append_leaves_out_other_cuts_of_the_recordings_of_another_split(caplog):
    def cuts(names, times):
        Path("cuts.csv").write_text("file,start,end\n" + "".join(f"{n},{times}\n" for n in names))

    def heard(split):
        return [int(row[0, 0]) // 1000 for row in dataprep.load("out.hdf5", split)[:]["audio"]]

    text = """
        from: cuts.csv
        sources:
          audio: {from: "*.wav", join: {source: file}, steps: [{cut: [start, end]}]}
    """
    recordings(6)
    cuts(range(4), "0.1,0.2")
    build(text + "    splits: {fractions: {train: 0.5, test: 0.5}}", "--shard-rows 10")
    train, test = heard("train"), heard("test")
    Path("more.yaml").write_text(textwrap.dedent(text) + "output: {shuffle: 1}")
    shutil.copy(f"{test[0]}.wav", "renamed.wav")
    cuts([*range(5), "renamed"], "0,0.3")
    with caplog.at_level("INFO", "dataprep"):
        dataprep.append("out.hdf5", "more.yaml", "train")
    assert "3 of the 6 rows name a file that belongs to 'test'" in caplog.text
    assert sorted(heard("train")) == sorted([*train, *train, 4])
    cuts([4, 5, test[0]], "0.3,0.4")
    dataprep.append("out.hdf5", "more.yaml", "test")
    assert sorted(heard("test")) == sorted([*test, test[0], 5])


@pytest.mark.parametrize(("held_out", "leaks"), [([3, 4], 0), ([2, 4], 1)])
def test_inspect_searches_the_recordings_that_rows_name(held_out, leaks):
    recordings(5)
    captions([0, 1, 2] * 4, "train.csv")
    captions(held_out, "test.csv")
    build("""
        from: {train: train.csv, test: test.csv}
        sources:
          audio: {from: "*.wav", join: {source: file}}
          caption: {select: caption}
    """)
    report = dataprep.inspect("out.hdf5", stats=True)
    assert "audio" in report.compared
    assert sum(leak.source == "audio" for leak in report.leaks) == leaks


def test_a_row_that_names_no_file_is_bad_unless_where_drops_it():
    captions(["1.png", "9.png", "", "2.png"])
    message = refusal(CAPTIONS)
    assert "captions.csv" in message and "'9.png' is no file of images/*.png" in message
    assert "'9.png' is no file" in refusal(CAPTIONS + "where: caption != 'text 0'")
    for more in ("on_error: skip", "where: caption in ['text 0', 'text 3']"):
        found = build(CAPTIONS + more)
        assert shades(found)["all"] == [10, 20]
        assert lists(found, "caption")["all"] == ["text 0", "text 3"]


def test_a_name_that_fits_two_files_is_refused():
    picture("images/1.jpg", 0)
    captions(["1"])
    assert "could mean" in refusal(CAPTIONS.replace("images/*.png", "images/*"))


def test_full_paths_through_a_renamed_folder_need_moved():
    captions(["/data/old/1.png", "/data/old/2.png"])
    assert "`join: {source: file, moved: true}`" in refusal(CAPTIONS)
    assert shades(build(CAPTIONS.replace("file}", "file, moved: true}")))["all"] == [10, 20]


def test_a_table_needs_a_column_to_join_on():
    captions(["1"])
    assert "give `join` the `column`" in refusal(CAPTIONS.replace("images/*.png", "captions.csv"))


def test_a_rebuild_decodes_only_the_edited_file(decoded):
    captions([*SCATTERED, "lost.png"])
    build(CAPTIONS + "on_error: skip")
    picture("images/2.png", 99)
    decoded.clear()
    found = shades(build(CAPTIONS + "on_error: skip"))
    assert found["all"] == [0, 10, 99, 30, 40, 50] * 5
    assert decoded == ["images/2.png"]


def test_origins_name_the_row_and_the_file():
    captions(["3.png", "1.png", "3.png"])
    build(CAPTIONS.replace("  caption: {select: caption}", ""))
    assert dataprep.load("out.hdf5").origins(2) == [("captions.csv", 2), ("images/3.png", 0)]


def test_tables_of_splits_share_the_files_and_masks_follow():
    Path("masks").mkdir()
    for number in range(6):
        Image.new("L", (6, 4), number).save(f"masks/{number}.png")
    captions(["4.png", "1.png", "4.png"], "train.csv")
    captions(["2.png"], "test.csv")
    text = CAPTIONS.replace("captions.csv", "{train: train.csv, test: test.csv}")
    masks = "{train: masks/*.png, test: masks/*.png}"
    found = build(text + f"  mask: {{from: {masks}, kind: mask, follows: image}}")
    assert shades(found) == {"train": [40, 10, 40], "test": [20]}
    assert shades(found, "mask") == {"train": [4, 1, 4], "test": [2]}


def test_append_like_and_the_preprocessor_use_the_parameters():
    captions(SCATTERED)
    text = CAPTIONS.replace("}]}", "}, standardise]}")
    stored = build(text, "--shard-rows 7")["all"]["image"]
    np.testing.assert_allclose(stored[:6, 0, 0, 0], (np.arange(6) - 2.5) / np.arange(6).std(), 1e-5)
    captions(["5.png", "5.png"], "more.csv")
    more = recipe(text.replace("captions.csv", "more.csv"), "more.yaml")
    like = dataprep.load(dataprep.to_h5(more, "like.hdf5", like="out.hdf5"))[:]["image"]
    dataprep.append("out.hdf5", more, "all")
    served = dataprep.preprocessor("out.hdf5")({"image": ["images/5.png"] * 2})["image"]
    for rows in (like, dataprep.load("out.hdf5")[30:]["image"], served):
        np.testing.assert_array_equal(rows, stored[[5, 5]])


def test_the_format_of_the_table_is_not_that_of_its_files():
    Path("captions.csv").write_text("1.png|one\n2.png|two\n")
    found = build(CAPTIONS + "format: {name: csv, delimiter: '|', names: [file, caption]}")
    assert shades(found)["all"] == [10, 20]
