"""A dataset of ours is checked whenever it is an input, so that damage is never sealed again."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.commands import error_of, run
from tests.support.downloads import zip_of
from tests.support.media import write
from tests.support.recipes import arrays, build, refusal

USES = [
    "{from: a.hdf5}",
    "{from: a.hdf5, format: hdf5, select: x}",
    "{from: a.hdf5, select: x/1}",
    "{from: a.hdf5, select: [x, x]}",
    "{from: a.hdf5, format: {name: hdf5, split: all}}",
    "{from: a.hdf5.gz}",
    "{from: a.zip/a.hdf5}",
]


def built(flags=""):
    arrays(x=np.arange(200).reshape(100, 2))
    run(f"to-h5 x=x.npy -o a.hdf5 {flags}")


def flip_a_bit(path):
    with h5py.File(path) as file:
        at = file["x"].id.get_offset() + 40
    data = bytearray(Path(path).read_bytes())
    data[at] ^= 64
    write(path, data)


def pack():
    data = Path("a.hdf5").read_bytes()
    write("a.hdf5.gz", gzip.compress(data))
    write("a.zip", zip_of({"a.hdf5": data}))


@pytest.mark.parametrize("use", USES)
def test_a_wrong_checksum_stops_the_build_even_when_bad_examples_are_skipped(use):
    built()
    flip_a_bit("a.hdf5")
    pack()
    message = refusal(f"{{sources: {{x: {use}}}, on_error: skip}}")
    assert all(word in message for word in ["a.hdf5", "'x'", "0:100", "checksum"])


@pytest.mark.parametrize("use", USES)
def test_a_broken_seal_stops_the_build(use):
    built()
    with h5py.File("a.hdf5", "r+") as file:
        file["x"].attrs["classes"] = ["added", "later"]
    pack()
    assert "changed since it was written" in refusal(f"sources: {{x: {use}}}")


def test_a_damaged_shard_stops_a_build_from_the_command_line():
    built("--shard-rows 50")
    assert build("sources: {x: {from: a.hdf5}}")["all"]["x"].ravel().tolist() == [*range(200)]
    flip_a_bit(max(Path("a.shards").glob("*.hdf5")))
    assert "checksum" in error_of("to-h5 x=a.hdf5 -o b.hdf5")
    assert not Path("b.hdf5").exists()
