import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from xxhash import xxh3_128

import dataprep
from tests.report.datasets import FUEL_FILES, RAGGED, flip_bit, foreign
from tests.support.commands import error_of, run
from tests.support.media import noise

SPLITS = {"train": (0, 8), "test": (8, 12)}
ROWS = [
    {"x": noise(3, 4, seed=n), "ragged": noise(20 + n, seed=n + 50), "words": f"the text {n}."}
    for n in range(12)
]


def saved(path="d.hdf5", **options):
    return dataprep.save(iter(ROWS), path, splits=SPLITS, spec=RAGGED, **options)


@pytest.mark.parametrize("path", FUEL_FILES, ids=lambda path: path.stem)
def test_a_file_without_checksums_is_told_what_was_not_checked(path):
    output = run(f"verify {path}").stdout
    assert "checked the split table" in output
    assert re.search("could not check .* no checksums", output)


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_flipped_bit_is_located(compression):
    dataprep.save({"x": noise(2500, 4096)}, "d.hdf5", compression=compression)
    with h5py.File("d.hdf5") as file:
        x = file["x"].id
        gzip = compression == "gzip"
        at = (
            x.get_chunk_info_by_coord((1536, 0)).byte_offset
            if gzip
            else x.get_offset() + 1536 * 4096
        )
    flip_bit("d.hdf5", at + 100)
    assert re.findall(r"source 'x', rows \d+:\d+", error_of("verify d.hdf5")) == [
        "source 'x', rows 1024:2048"
    ]


@pytest.mark.parametrize("source", ROWS[9])
def test_a_flipped_bit_in_a_shard_is_located(source):
    saved(shard_rows=4)
    value = ROWS[9][source]
    needle = value.encode() if isinstance(value, str) else value.tobytes()
    (shard,) = (path for path in Path("d.shards").iterdir() if needle in path.read_bytes())
    flip_bit(shard, shard.read_bytes().index(needle))
    assert f"source '{source}', rows 8:12, in the shard {shard}" in error_of("verify d.hdf5")


def test_a_missing_shard_is_named():
    saved(shard_rows=4)
    shard = min(Path("d.shards").iterdir())
    shard.unlink()
    assert f"{shard} is missing" in error_of("verify d.hdf5")


def test_shards_that_other_readers_would_take_in_another_order_are_damage():
    saved(shard_rows=4)
    with h5py.File("d.hdf5", "r+") as file:
        parts = file["x"].virtual_sources()
        layout = h5py.VirtualLayout((12, 3, 4), np.uint8)
        for start, part in zip((4, 0, 8), parts, strict=True):
            layout[start : start + 4] = h5py.VirtualSource(
                part.file_name, part.dset_name, (4, 3, 4)
            )
        del file["x"]
        file.create_virtual_dataset("x", layout)
    assert "source 'x': its virtual dataset does not match" in error_of("verify d.hdf5")


def test_a_moved_split_boundary_breaks_the_seal():
    with h5py.File(saved(), "r+") as file:
        table = file.attrs["split"]
        table["stop"][table["split"] == b"train"] = 9
        file.attrs["split"] = table
    with pytest.raises(dataprep.DataprepError, match="changed since it was written"):
        dataprep.verify("d.hdf5")
    assert "Run `dataprep verify`" in run("inspect d.hdf5").stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ((0, 10), "out of range"),
        ([1, 9], "out of range"),
        ((3, 3), "it has no rows"),
        ({"x": (0, 9), "y": (0, 8)}, "x has 9 rows, y has 8 rows"),
    ],
)
def test_a_bad_split_is_damage(rows, message):
    foreign("d.hdf5", {"x": noise(9), "y": noise(9)}, {"train": rows})
    assert message in error_of("verify d.hdf5")


def test_a_ragged_shape_that_does_not_fit_its_row_is_damage():
    shutil.copyfile(next(path for path in FUEL_FILES if path.stem == "ragged"), "d.hdf5")
    with h5py.File("d.hdf5", "r+") as file:
        file["features"].dims[0]["shapes"][1, 1] += 1
    assert "source 'features', rows 0:4" in error_of("verify d.hdf5")


def test_the_digest_ignores_compression_and_sharding():
    paths = [saved(), saved("z.hdf5", compression="gzip"), saved("s.hdf5", shard_rows=3)]
    assert len({dataprep.verify(path).digest for path in paths}) == 1


def test_the_digest_is_as_documented_whatever_the_layout():
    x = noise(3000, 1024).astype("<i2")
    entries = [
        [split, "x", "int16", [1024], 1500, xxh3_128(rows.tobytes()).hexdigest()]
        for split, rows in (("test", x[1::2]), ("train", x[::2]))
    ]
    digest = xxh3_128(json.dumps(entries).encode()).hexdigest()
    lists = {"train": list(range(0, 3000, 2)), "test": list(range(1, 3000, 2))}
    foreign("lists.hdf5", {"x": x.astype(">i2")}, lists)
    slices = {"train": (0, 1500), "test": (1500, None)}
    dataprep.save({"x": np.concatenate([x[::2], x[1::2]])}, "slices.hdf5", splits=slices)
    for path in ("lists.hdf5", "slices.hdf5"):
        assert f"content digest: {digest}\n" in run(f"verify {path}").stdout
