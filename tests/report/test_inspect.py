import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from tests.report.datasets import FUEL_FILES, IMAGE_AXES, foreign, inspected, text
from tests.support.commands import error_of, run
from tests.support.fuel import import_fuel
from tests.support.media import noise


@pytest.fixture
def data():
    sources = {"features": noise(130, 1, 4, 4), "targets": noise(130, 1) % 3}
    splits = {"train": (0, 103), "test": (103, 130)}
    return foreign("data.hdf5", sources, splits, {"features": IMAGE_AXES})


@pytest.mark.parametrize("path", FUEL_FILES, ids=lambda path: path.stem)
def test_splits_are_those_that_fuel_recorded(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    splits = inspected(str(path))["splits"]
    assert {name: (split["rows"], sorted(split["sources"])) for name, split in splits.items()} == {
        name: (len(sources["features"]), sorted(sources)) for name, sources in recorded.items()
    }


def test_json_has_the_promised_keys(data):
    found = inspected("data.hdf5 --batch-size 10")
    source = {"shape": [1, 4, 4], "dtype": "uint8", "storage_chunks": 0, "axes": list(IMAGE_AXES)}
    source["encoding"] = None
    split = {"rows": 103, "chunks": 11, "full_chunks": 10, "sources": ["features", "targets"]}
    assert found["sources"]["features"].items() >= source.items()
    assert found["splits"]["train"].items() >= split.items()
    assert "stats" not in found


def test_the_table_shows_chunks_and_the_size_of_the_last(data):
    rows = [line.split() for line in run("inspect data.hdf5 --batch-size 10").stdout.splitlines()]
    assert ["train", "103", "11", "10", "3", "features,", "targets"] in rows


@pytest.mark.parametrize("size", [1, 10, 103, 500])
def test_the_count_is_the_number_of_batches_in_a_fuel_stream(data, size):
    fuel = import_fuel()
    dataset = fuel.datasets.H5PYDataset(data, which_sets=("train",))
    scheme = fuel.schemes.SequentialScheme(dataset.num_examples, size)
    stream = fuel.streams.DataStream(dataset, iteration_scheme=scheme)
    sizes = [len(batch[0]) for batch in stream.get_epoch_iterator()]
    command = f"inspect data.hdf5 --split train --batch-size {size} --count"
    assert run(command).stdout == f"{len(sizes)}\n"
    assert run(f"{command} --drop-last").stdout == f"{sizes.count(size)}\n"


def test_padding_and_dropping_among_ranks_are_reported(data):
    padded = dataprep.inspect(data, batch_size=5, world_size=4).splits["train"]
    assert (padded.chunks, padded.padded, padded.dropped) == (6, 1, 0)
    dropped = dataprep.inspect(data, batch_size=5, world_size=4, drop_last=True).splits["train"]
    assert (dropped.chunks, dropped.padded, dropped.dropped) == (5, 0, 3)


def test_storage_chunks_are_counted_as_hdf5_counts_them():
    foreign("z.hdf5", {"x": noise(50, 6)}, {"all": (0, 50)}, chunks=(8, 4), compression="gzip")
    source = dataprep.inspect("z.hdf5").sources["x"]
    with h5py.File("z.hdf5") as file:
        assert (source.compression, source.storage_chunks) == (
            "gzip",
            file["x"].id.get_num_chunks(),
        )


def test_counting_imports_nothing_heavy(data):
    script = (
        "import sys; from dataprep.cli import main;"
        "main('inspect data.hdf5 --split test --batch-size 9 --count'.split(), standalone_mode=0);"
        "print({'PIL', 'pydantic', 'requests', 'tqdm', 'dataprep.report.survey'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\nset()\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--count", "--count needs --batch-size"),
        ("--drop-last", "--drop-last needs --batch-size"),
        ("--count --batch-size 2", "needs --split. Choose from: train, test"),
        ("--count --json --batch-size 2", "cannot be used together"),
        ("--diff data.hdf5 --stats", "cannot be used together"),
        ("--batch-size 0", "--batch-size"),
    ],
)
def test_wrong_usage_exits_with_2(data, options, message):
    assert message in run(f"inspect data.hdf5 {options}", status=2).stderr


def test_a_misspelt_split_is_corrected(data):
    assert "Did you mean 'train'?" in error_of("inspect data.hdf5 --split trian")


def test_sources_of_unequal_length_get_no_count():
    foreign("u.hdf5", {"x": noise(9), "y": noise(9)}, {"all": {"x": (0, 9), "y": (0, 8)}})
    assert "x has 9 rows, y has 8 rows" in error_of("inspect u.hdf5 --batch-size 2 --count")


@pytest.mark.parametrize("command", ["inspect", "inspect --stats", "verify"])
def test_what_is_no_dataset_gets_a_plain_message(data, command):
    Path("cut.hdf5").write_bytes(Path(data).read_bytes()[:-100])
    Path("page.hdf5").write_text("<html>try later</html>")
    h5py.File("plain.hdf5", "w").close()
    assert "cut short" in error_of(f"{command} cut.hdf5")
    assert "not an HDF5 file" in error_of(f"{command} page.hdf5")
    assert "not in Fuel's format" in error_of(f"{command} plain.hdf5")
    assert "No such file" in error_of(f"{command} absent.hdf5")


def test_a_recipe_stands_for_its_output():
    np.save("x.npy", noise(7, 3))
    Path("mine.yaml").write_text("sources: {features: {from: x.npy}}")
    assert "dataprep to-h5 mine.yaml" in error_of("inspect mine.yaml")
    assert "dataprep to-h5 digits" in error_of("verify digits")
    run("to-h5 mine.yaml")
    assert run("inspect mine.yaml --batch-size 2 --count").stdout == "4\n"
    assert "mine.hdf5: ok" in run("verify mine.yaml").stdout


@pytest.mark.parametrize("options", ["--strict", "--json", "--split x", "--diff other.hdf5"])
def test_text_from_a_file_sends_no_control_codes(options):
    odd = "\x1b]0;title\x07\x9b2J\r"
    sources = {f"x{odd}": noise(4, 9)[[0, 1, 2, 0]], "labels": text([odd, "a", "a", odd])}
    foreign("odd.hdf5", sources, {f"train{odd}": (0, 3), "test": (3, 4)})
    foreign("other.hdf5", {"labels": text(["a"])}, {"test": (0, 1)})
    output = run(f"inspect odd.hdf5 {options}", status=options in ("--strict", "--split x")).output
    assert "title" in output
    assert output.replace("\n", "").isprintable()
