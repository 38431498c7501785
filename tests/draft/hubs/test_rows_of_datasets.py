"""On the same repository, our rows are those of `datasets.load_dataset`."""

import gzip
import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

import dataprep
from tests.support.hubs import built, card, parquet, png
from tests.support.recipes import lists
from tests.support.requirements import need_module
from tests.support.servers.huggingface import serving_hub

LABEL = {"_type": "ClassLabel", "names": ["zebra", "no", "ant"]}


def pictures(seeds, labels, sizes=None):
    sizes = sizes or [(4, 6, 3)] * len(seeds)
    cells = [{"bytes": png(*own), "path": "a.png"} for own in zip(seeds, sizes, strict=True)]
    return parquet({"img": cells, "label": labels}, {"img": {"_type": "Image"}, "label": LABEL})


def numbers(*values):
    return parquet({"n": values})


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def arrow(columns):
    table = pa.table(columns)
    with pa.ipc.new_stream(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


def shard(*numbers):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for n in numbers:
            for ending, data in {"txt": b"about %d" % n, "png": png(n), "cls": b"%d\n" % n}.items():
                member = tarfile.TarInfo(f"{n}.{ending}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


CONFIGS = [
    {"config_name": "en", "data_files": ["en/b*.parquet", "en/a*.parquet"]},
    {
        "config_name": "fr",
        "default": True,
        "data_files": [
            {"split": "train", "path": "fr/**/x*.parquet"},
            {"split": "test_hard", "path": ["fr/hard.parquet"]},
        ],
    },
    {"config_name": "de", "data_dir": "de"},
    {"config_name": "semi", "data_files": "semi.parquet"},
]
TAGS = [
    {"name": "tokens", "sequence": "string"},
    {"name": "tags", "sequence": {"class_label": {"names": {"0": "O", "1": "PER"}}}},
    {"name": "meta", "struct": [{"name": "zip", "dtype": "string"}]},
]
REPOSITORIES = {
    "images": {
        "data/train-00000-of-00002.parquet": pictures([0, 1], [0, 2]),
        "data/train-00001-of-00002.parquet": pictures([2], [1]),
        "data/validation-00000-of-00001.parquet": pictures([3], [0]),
        "data/test-00000-of-00001.parquet": pictures([4, 5], [-1, -1]),
        "cover.png": png(9),
    },
    "sizes": {"a.parquet": pictures([0, 1], [0, 1], [(4, 6), (5, 3)])},
    "some-unlabelled": {"train.parquet": pictures([0, 1], [2, -1])},
    "configs": {
        "README.md": card(configs=CONFIGS),
        **{f"en/{name}.parquet": numbers(at) for at, name in enumerate(["a1", "b9", "b10", "c"])},
        "fr/x1.parquet": numbers(10, 11),
        "fr/deep/x2.parquet": numbers(12),
        "fr/hard.parquet": numbers(13),
        "de/train.parquet": numbers(20),
        "de/dev.parquet": numbers(21),
        "semi.parquet": numbers(30),
    },
    "by-folder": {
        "x/training/1.jsonl": lines({"n": 1, "s": "é"}),
        "x/training/test.jsonl": lines({"n": 2, "s": "b"}),
        "x/my_eval/1.jsonl": lines({"n": 3, "s": "c"}),
        "x/contest/1.jsonl": lines({"n": 4, "s": "d"}),
    },
    "by-name": {
        "my-train.csv": 'n,s\n1,"a, b"\n 2, c \n',
        "val1.csv": "n,s\n3,d\n",
        "latest.csv": "n,s\n4,e\n",
        "dataset_infos.json": "{}",
    },
    "undivided": {
        **{f"part{n}.parquet": numbers(n) for n in (1, 2, 10)},
        ".hidden.parquet": numbers(-1),
        "__old/part.parquet": numbers(-2),
        "notes.txt": "no data",
    },
    "tags": {
        "README.md": card(dataset_info={"features": TAGS}),
        "train.jsonl": lines(
            {"tokens": ["Ada", "ran"], "tags": [1, 0], "meta": {"zip": "007"}},
            {"tokens": ["so"], "tags": [0], "meta": {"zip": "010"}},
        ),
    },
    "semicolons": {
        "README.md": card(configs=[{"config_name": "default", "data_files": "*.csv", "sep": ";"}]),
        "a.csv": "s;x\na,b;0.5\nc;2\n",
    },
    "lines": {"train.txt": "one\n\nthree\n", "test.txt": "four\n"},
    "arrow": {"train/data.arrow": arrow({"n": [1, 2]}), "test/data.arrow": arrow({"n": [3]})},
    "image-folders": {
        **{f"train/{c}/{n}.png": png(n + len(c)) for c in ("cat", "horse") for n in (2, 10)},
        "test/cat/1.png": png(20),
        "test/horse/1.png": png(21),
    },
    "uneven-folders": {"a/1.png": png(1), "b/deep/2.png": png(2)},
    "json-array": {"train.json": json.dumps([{"n": 1, "ok": True}, {"n": 2, "ok": False}])},
    "compressed": {"train.jsonl.gz": gzip.compress(lines({"v": [0.5, 2.0]}).encode(), mtime=0)},
    "lists": {"a.parquet": parquet({"v": [[1, 2], [], [3]], "m": [[[1, 2]], [[3, 4]], [[5, 6]]]})},
    "webdataset": {"train-0.tar": shard(1, 2), "train-1.tar": shard(3), "test-0.tar": shard(4)},
    "image-metadata": {
        "train/a.png": png(1),
        "train/b.png": png(2),
        "train/metadata.csv": "file_name,caption\na.png, first \nb.png,second\n",
    },
}
ADDRESSES = [*REPOSITORIES, "configs:en", "configs:de"]


@pytest.fixture(scope="module")
def shared_hub():
    with serving_hub() as hub:
        for name, files in REPOSITORIES.items():
            hub.push(f"lab/{name}", files)
        yield hub


@pytest.fixture(scope="module")
def theirs(shared_hub, tmp_path_factory):
    """From a process of its own, since the library reads its settings when it is imported."""
    need_module("datasets")
    home = tmp_path_factory.mktemp("huggingface")
    environment = {name: text for name, text in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": shared_hub.url, "HF_HOME": str(home), "no_proxy": "*"}
    environment |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
    script = Path(__file__).with_name("load_with_datasets.py")
    command = [sys.executable, script, home / "rows", *(f"lab/{one}" for one in ADDRESSES)]
    subprocess.run(command, env=environment, check=True, cwd=home)
    return pickle.loads((home / "rows").read_bytes())


@pytest.mark.parametrize("address", ADDRESSES)
def test_rows_and_class_names_are_equal(address, shared_hub, theirs, use_hub):
    use_hub(shared_hub)
    name, _, config = address.partition(":")
    ours = lists(built(f"hf://datasets/lab/{name}" + (f" --config {config}" if config else "")))
    rows, classes = theirs[f"lab/{address}"]
    if name == "images":
        assert rows["test"].pop("label") == [-1, -1]
    if name == "some-unlabelled":
        assert ", ".join(classes.pop("label")) in Path("r.yaml").read_text()
    dataset = dataprep.load("out.hdf5", "train")
    if name == "tags":  # h5py shows a list of text as JSON.
        ours["train"]["tokens"] = [list(row) for row in dataset[:]["tokens"]]
    assert ours == rows
    assert {source: list(names) for source, names in dataset.classes.items()} == classes
