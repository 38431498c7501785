"""`append` adds no row twice, and none that would be a leak."""

import signal
import subprocess
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dataprep
from dataprep import DataprepError
from dataprep.api import append_overlap
from tests.support.annotations import voc_of_labels
from tests.support.commands import error_of, run
from tests.support.media import write
from tests.support.recipes import arrays, build, contents, lists, recipe
from tests.support.requirements import need_module
from tests.support.volumes import nifti, tiff

RANDOM = "splits: {fractions: {train: 0.8, test: 0.2}}\n"
PICTURES = np.random.default_rng(0).integers(0, 256, (12, 9, 9), np.uint8)


def table(path, rows):
    Path(path).write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))


def stored(source="x"):
    return lists(contents("out.hdf5"), source)


def grown(splits):
    table("old.csv", ((n, n % 2) for n in range(50)))
    table("grown.csv", ((n, n % 2) for n in range(70)))
    build("from: old.csv\nsources: {x: {select: x}, y: {select: y}}\n" + splits, "--shard-rows 20")
    return stored()


@pytest.mark.parametrize("always_read", [10**9, 0])
def test_of_a_table_that_has_grown_only_the_new_rows_are_added(always_read, monkeypatch):
    monkeypatch.setattr(append_overlap, "_ALWAYS_READ_BYTES", always_read)
    grown("")
    said = run("append out.hdf5 r.yaml --set from=grown.csv --split all").stderr
    assert "50 of the 70 rows are already in the dataset" in said
    assert stored() == {"all": [*range(70)]}
    assert dataprep.load("out.hdf5").origins(50) == [("grown.csv", 50)]


def test_a_random_split_that_is_dealt_anew_moves_no_row():
    before = grown(RANDOM)
    for split in before:
        said = run(f"append out.hdf5 r.yaml --set from=grown.csv --split {split}").stderr
        assert "50 of the 70 rows are already in the dataset" in said
    after = stored()
    assert all(after[split][: len(rows)] == rows for split, rows in before.items())
    assert sorted(after["train"] + after["test"]) == [*range(70)]


def homes(source):
    return {value: split for split, values in stored(source).items() for value in values}


@pytest.mark.parametrize("first", [0, 200], ids=["grown", "new rows alone"])
@pytest.mark.parametrize(
    ("splits", "values"),
    [
        ("fractions: {train: 0.6, valid: 0.2, test: 0.2}", 40),
        ("fractions: {train: 0.8, test: 0.2}", 3000),
        ("where: {train: rest, test: y}", 40),
    ],
)
def test_appending_to_each_split_adds_each_new_row_once(splits, first, values):
    numbers = np.random.default_rng(values).integers(0, values, 297).tolist()
    rows = [(x, ["false", "true"][at % 5 == 0]) for at, x in enumerate(numbers)]
    table("old.csv", rows[:200])
    table("new.csv", rows[first:])
    sources = "sources: {x: {select: x}, row: {select: {origin: row}}}\noutput: {shuffle: 1}\n"
    before = build(f"from: old.csv\n{sources}splits: {{{splits}}}", "--shard-rows 999")
    for split in reversed(before):
        run(f"append out.hdf5 r.yaml --set from=new.csv --split {split}")
    added = {name: rows[len(before[name]["x"]) :] for name, rows in stored("row").items()}
    assert sorted(chain(*added.values())) == [*range(200 - first, 297 - first)]
    assert 10 < len(added["test"]) < 30
    test = dataprep.load("out.hdf5", "test")
    assert test.origins(len(test) - 1) == [("new.csv", added["test"][-1])]


@pytest.mark.parametrize("first", [0, 60, 98], ids=["grown", "new rows alone", "one group"])
@pytest.mark.parametrize("order", [("train", "test"), ("test", "train")])
def test_under_a_split_by_groups_each_new_row_joins_its_group(order, first):
    rows = [(n, f"p{n % 20 if n < 80 else n // 2}") for n in range(100)]
    table("old.csv", rows[:60])
    table("new.csv", rows[first:])
    sources = "sources: {x: {select: x}, y: {select: y}}\n"
    build(f"from: old.csv\n{sources}{RANDOM.replace('}}', '}, group: y}')}", "--shard-rows 99")
    before = homes("y")
    for split in order * 2:
        run(f"append out.hdf5 r.yaml --set from=new.csv --split {split}")
    assert sorted(chain(*stored().values())) == sorted({*range(60), *range(first, 100)})
    assert homes("y").items() >= before.items()
    assert {*stored("y")["train"]}.isdisjoint(stored("y")["test"])


def test_rows_that_are_weighted_for_training_cannot_change_their_split():
    table("old.csv", ((n, n % 2) for n in range(50)))
    table("new.csv", ((n, n % 2) for n in range(50, 55)))
    sources = "sources: {x: {select: x}}\n"
    build(f"from: [{{from: old.csv, weight: 2}}]\n{sources}{RANDOM}", "--shard-rows 99")
    recipe(f"from: [{{from: '*.csv', weight: 2}}]\n{sources}{RANDOM}")
    assert "only new rows, with `--set splits=`" in error_of("append out.hdf5 r.yaml --split train")
    recipe(f"from: [{{from: new.csv, weight: 2}}]\n{sources}{RANDOM}")
    run("append out.hdf5 r.yaml --split train --set splits=")
    assert sorted(stored()["train"][80:]) == sorted([*range(50, 55)] * 2)


def test_the_datasets_own_input_is_added_again_only_by_force():
    grown("")
    assert "no row is left" in error_of("append out.hdf5 r.yaml --split all")
    run("append out.hdf5 r.yaml --split all --force")
    assert stored() == {"all": [*range(50)] * 2}


@pytest.mark.parametrize("values", [3, 300, 3000])
def test_short_rows_that_match_by_chance_are_all_added(values):
    old, new = np.random.default_rng(0).integers(0, values, (2, 400))
    dataprep.save({"x": old}, "out.hdf5", {"train": 0.8, "test": 0.2}, shard_rows=200)
    dataprep.append("out.hdf5", {"x": new}, "train")
    assert stored()["train"][320:] == new.tolist()


def test_the_same_append_again_adds_nothing():
    arrays(x=[7])
    dataprep.save({"x": [1, 2]}, "out.hdf5", shard_rows=5)
    for _ in range(2):
        run("append out.hdf5 x=x.npy --split all")
    with pytest.raises(DataprepError, match="already appended"):
        dataprep.append("out.hdf5", {"x": [7]}, "all")
    assert stored() == {"all": [1, 2, 7]}
    dataprep.append("out.hdf5", {"x": [7]}, "all", force=True)
    assert stored() == {"all": [1, 2, 7, 7]}


@pytest.mark.parametrize(("split", "copy"), [("train", 8), ("test", 1)])
def test_a_copy_of_another_splits_picture_is_left_out_unless_it_is_blank(split, copy):
    blank = np.zeros((1, 9, 9), np.uint8)
    old = np.concatenate([blank, PICTURES[1:9], blank])
    splits = {"train": (0, 6), "test": (6, 10)}
    dataprep.save({"x": old, "label": [0] * 10}, "out.hdf5", splits, shard_rows=5)
    before, new = stored(), np.concatenate([PICTURES[[copy, 11]], blank])
    dataprep.append("out.hdf5", {"x": new, "label": [1] * 3}, split)
    assert stored()[split] == before[split] + new[1:].tolist()


@pytest.mark.parametrize(
    ("old", "new"), [("flac", "flac"), ("flac", "wav"), ("ogg", "ogg"), ("mp3", "mp3")]
)
def test_a_recording_is_known_whatever_its_tags_and_container(old, new):
    need_module("soundfile")
    import soundfile

    def record(name, seed, title):
        with soundfile.SoundFile(name, "w", 8000, 1) as sound:
            sound.title = title
            sound.write(np.random.default_rng(seed).integers(-9999, 9999, 40_000, np.int16))

    for number in range(3):
        record(f"{number}.{old}", number, "a title")
    record(f"again.{new}", 1, "another title, which is longer than the first was" * 3)
    for name, files, times in [("a", "0", "0,1"), ("b", "1", "0,1"), ("c", ["2", "again"], "1,2")]:
        Path(f"{name}.csv").write_text(
            "file,start,end\n" + "".join(f"{f},{times}\n" for f in files)
        )
    audio = f"from: '*.{{{old},{new}}}', format: audio, join: {{source: file}}"
    sources = f"sources: {{x: {{{audio}, steps: [{{cut: [start, end]}}]}}}}"
    build(f"from: {{train: a.csv, test: b.csv}}\n{sources}", "--shard-rows 9")
    said = run("append out.hdf5 r.yaml --set from=c.csv --split train").stderr
    assert "1 of the 2 rows name a file that belongs to 'test'" in said
    assert dataprep.load("out.hdf5", "train").origins(1)[1] == (f"2.{old}", 0)


def test_a_picture_that_was_saved_again_is_a_copy():
    for name, number, level in [("a", 0, 9), ("b", 1, 9), ("new1", 1, 0), ("new2", 2, 0)]:
        Image.fromarray(PICTURES[number]).save(f"{name}.png", compress_level=level)
    build("sources: {x: {from: {train: a.png, test: b.png}}}", "--shard-rows 9")
    run("append out.hdf5 r.yaml --set sources.x.from=new*.png --split train")
    assert np.array_equal(np.squeeze(stored()["train"]), PICTURES[[0, 2]])


def visits(more=""):
    table("old.csv", ((n, f"p{n % 10}") for n in range(20)))
    table("new.csv", ((100 + n, f"p{n}") for n in range(12)))
    sources = f"sources: {{x: {{select: x}}, y: {{select: y{more}}}}}\n"
    build(f"from: old.csv\n{sources}{RANDOM.replace('}}', '}, group: y}')}", "--shard-rows 9")
    recipe(f"from: new.csv\n{sources}")


def test_new_rows_of_a_group_go_only_to_its_split():
    visits()
    held_out = set(stored("y")["test"])
    assert (
        "2 of the 12 rows have a value of 'y'" in run("append out.hdf5 r.yaml --split train").stderr
    )
    run("append out.hdf5 r.yaml --split test")
    assert set(stored("y")["test"]) == held_out and held_out.isdisjoint(stored("y")["train"])
    assert sorted(stored()["train"] + stored()["test"]) == [*range(20), *range(100, 112)]


@pytest.mark.parametrize("more", [", stored: false", ", steps: vocabulary"])
def test_groups_that_are_not_stored_as_they_were_cannot_be_checked(more):
    visits(more)
    assert "cannot be checked for a leak" in error_of("append out.hdf5 r.yaml --split train")
    run("append out.hdf5 r.yaml --split train --force")
    assert stored()["train"][-12:] == [*range(100, 112)]


def test_arrays_that_look_like_a_steps_raw_input_are_refused():
    arrays(x=[10.0, 20.0], more=[30.0])
    build("sources: {x: {from: x.npy, steps: standardise}}", "--shard-rows 5")
    assert "step standardise" in error_of("append out.hdf5 x=more.npy --split all")
    with pytest.raises(DataprepError, match="step standardise"):
        dataprep.append("out.hdf5", {"x": [30.0]}, "all")
    run("append out.hdf5 r.yaml --set sources.x.from=more.npy --split all")
    dataprep.append("out.hdf5", {"x": [0.5]}, "all", allow_differences=True)
    assert stored() == {"all": [-1, 1, 3, 0.5]}


def test_arrays_that_can_only_be_final_are_taken():
    arrays(x=np.uint8([0, 8]))
    build("sources: {x: {from: x.npy, steps: {scale: {divide: 8}}}}", "--shard-rows 5")
    dataprep.append("out.hdf5", {"x": np.float32([0.5])}, "all")
    assert stored() == {"all": [0, 1, 0.5]}


def test_numbers_that_could_be_names_or_positions_are_refused():
    arrays(x=[1, 2])
    build("sources: {x: {from: x.npy, classes: [1, 2]}}", "--shard-rows 5")
    dtype = contents("out.hdf5")["all"]["x"].dtype
    with pytest.raises(DataprepError, match="names among 1, 2, or positions"):
        dataprep.append("out.hdf5", {"x": np.ones(1, dtype)}, "all")
    dataprep.append("out.hdf5", {"x": ["1"]}, "all")
    dataprep.append("out.hdf5", {"x": np.ones(1, dtype)}, "all", allow_differences=True)
    assert stored() == {"all": [0, 1, 0, 1]}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_the_commit_does_not_fail_the_command(number):
    arrays(x=[3])
    dataprep.save({"x": [1, 2]}, "out.hdf5", shard_rows=5)
    program = (
        "import os, sys\nfrom dataprep.cli import main\n"
        "def watch(event, arguments):\n"
        "    if event == 'os.rename' and str(arguments[1]).endswith('out.hdf5'):\n"
        f"        os.kill(os.getpid(), {number})\n"
        "sys.addaudithook(watch)\nmain('append out.hdf5 x=x.npy --split all'.split())"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert stored() == {"all": [1, 2, 3]}


def test_scans_that_lie_another_way_are_refused_until_they_are_turned():
    need_module("nibabel")
    voxels = np.arange(27, dtype=np.int16).reshape(3, 3, 3)
    write("old.nii", nifti(voxels, np.eye(4)))
    write("new.nii", nifti(voxels[::-1, ::-1] + 1, np.diag([-1, -1, 1, 1])))
    build("sources: {x: {from: old.nii}}", "--shard-rows 5")
    recipe("sources: {x: {from: new.nii}}")
    assert "`orientation: RAS`" in error_of("append out.hdf5 r.yaml --split all")
    assert "`orientation: RAS`" in error_of("to-h5 r.yaml --like out.hdf5")
    recipe("sources: {x: {from: new.nii, format: {name: nifti, orientation: RAS}}}")
    run("append out.hdf5 r.yaml --split all")
    assert stored() == {"all": [voxels.tolist(), (voxels + 1).tolist()]}


def test_a_few_held_out_rows_among_many_new_ones_are_left_out():
    test = grown(RANDOM)["test"]
    table("new.csv", ((n, n % 2) for n in [*range(100, 400), *test[:2]]))
    recipe("from: new.csv\nsources: {x: {select: x}, y: {select: y}}", "new.yaml")
    assert "2 of the 302 rows" in run("append out.hdf5 new.yaml --split train").stderr
    assert not {*stored()["train"]} & {*test}


@pytest.mark.parametrize("option", ["missing: [-999]", "decimal: ','", "trim: false"])
def test_a_format_without_the_datasets_option_is_refused(option):
    table("old.csv", ((n, n % 2) for n in range(9)))
    table("new.csv", ((n, n % 2) for n in range(20, 23)))
    sources, format = "sources: {x: {select: x}}\n", f"format: {{name: csv, {option}}}\n"
    build(f"from: old.csv\n{format}{sources}", "--shard-rows 20")
    recipe(f"from: new.csv\n{sources}", "new.yaml")
    assert f"`{option.split(':')[0]}: " in error_of("append out.hdf5 new.yaml --split all")
    recipe(f"from: new.csv\n{format}{sources}", "new.yaml")
    run("append out.hdf5 new.yaml --split all")
    assert stored()["all"][-3:] == [20, 21, 22]


@pytest.mark.parametrize("format", ["image", "tiff"])
def test_geotiffs_of_another_scale_are_refused(format):
    for number, scale in enumerate([0.5, 2, 0.5]):
        item = f'<Item name="SCALE" sample="0" role="scale">{scale}</Item>'
        tags = [(42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>")]
        write(f"{number}.tif", tiff(PICTURES[number], extratags=tags))
    build(f"from: 0.tif\nformat: {format}\nsources: {{x: {{}}}}", "--shard-rows 20")
    assert "scale and offset" in error_of("append out.hdf5 r.yaml --set from=1.tif --split all")
    run("append out.hdf5 r.yaml --set from=2.tif --split all")


@pytest.mark.parametrize("origin", ["file", "row"])
def test_a_row_is_known_whatever_its_origin(origin):
    table("old.csv", ((n, n % 2) for n in range(50)))
    table("grown.csv", ((n, n % 2) for n in range(-20, 50)))
    sources = f"sources: {{x: {{select: x}}, place: {{select: {{origin: {origin}}}}}}}\n"
    build(f"from: old.csv\n{sources}{RANDOM}", "--shard-rows 20")
    run("append out.hdf5 r.yaml --set from=grown.csv --set splits= --split train")
    assert sorted(stored()["train"] + stored()["test"]) == [*range(-20, 50)]


@pytest.mark.parametrize("window", ["5", "{size: 8, stride: 7}"])
def test_windows_that_were_cut_from_held_out_rows_are_refused(window):
    for name, rows in {"old": range(120), "grown": range(160), "new": range(120, 160)}.items():
        table(f"{name}.csv", ((n, 0) for n in rows))
    sources = f"sources: {{x: {{select: x, steps: {{window: {window}}}}}}}\n"
    build(
        f"from: old.csv\n{sources}splits: {{rows: {{train: ':60', test: '60:'}}}}",
        "--shard-rows 99",
    )
    command = "append out.hdf5 r.yaml --set splits= --split train --set from="
    assert "rows of 'test'" in error_of(f"{command}grown.csv")
    run(f"{command}new.csv")
    assert not {*np.ravel(stored()["train"])} & {*range(60, 120)}


def test_box_labels_are_numbered_as_the_datasets_whether_or_not_they_are_listed():
    for number, name in enumerate(["cat", "dog"]):
        write(f"{number}.xml", voc_of_labels(np.array([name])))
    labels = "from: 0.xml, format: voc, select: labels, classes: [dog, cat], shape: [null]"
    build(f"sources: {{y: {{{labels}}}}}", "--shard-rows 9")
    run(
        "append out.hdf5 r.yaml --set sources.y.from=1.xml --set sources.y.classes=auto --split all"
    )
    assert stored("y") == {"all": [[1], [0]]}
