"""Writes tests/data/release-1, which the tests in this folder compare the current code with.

Run it only to pin more cases, and only with a Python that has release 1 (commit a773d4c) installed:

    PYTHON_OF_RELEASE_1 tests/release_1/generate.py
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import dataprep

RELEASE_1 = "a773d4c"


def write(path, entries):
    """One entry a line, so that a diff shows which of them changed."""
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def checkpoints():
    """States saved in the middle of an epoch, each with the batches that were still to come."""
    found = {}
    for compression in ["none", "gzip"]:
        dataset = cases.numbered_rows(f"{compression}.hdf5", compression=compression)
        options = {"shuffle": True, "rank": 1, "world_size": 2, "buffer_bytes": 2**19}
        batches = dataset.batches(32, seed=4, epoch=2, **options)
        loop = iter(batches)
        for _ in range(3):
            next(loop)
        state = batches.state_dict()
        found[compression] = {"options": options, "state": state, "rest": cases.order_of(loop)}
    return found


def freeze_cache():
    """Fill a cache as a user would: build, unpack an archive, and lose a connection."""
    cache = Path("filled").absolute()
    with zipfile.ZipFile("arrays.zip", "w") as archive:
        archive.write("test_x.npy")
        archive.write("test_y.npy")
    data = Path("arrays.zip").read_bytes()
    checksum = f"sha256:{hashlib.sha256(data).hexdigest()}"
    with ScriptedServer() as server:
        url = server.put("arrays.zip", data)
        table = server.put("others.csv", Path("others.csv").read_bytes())
        recipe = {
            "name": "downloaded",
            "files": {"arrays.zip": {"url": url, "hash": checksum}},
            "sources": {
                "x": {"from": {"arrays": "arrays.zip/test_x.npy"}},
                "age": {"from": {"table": table}, "select": "age"},
            },
        }
        result = cases.describe(dataprep.to_h5(recipe, cache=cache))
        dataprep.fetch(url, checksum, extract=True, cache=cache)
        cut = server.put("unfinished.bin", cases.UNFINISHED, Act(cut=999), usually=Act(status=503))
        with suppress(dataprep.DataprepError):
            dataprep.fetch(cut, cases.UNFINISHED_HASH, cache=cache, patience=0.1)
    shutil.copytree(cache, cases.FROZEN / "cache")
    write(cases.FROZEN / "downloaded.json", {"recipe": recipe, "result": result})


def main():
    inputs.write_inputs()
    growing = cases.FROZEN / "growing/growing.hdf5"
    if not growing.exists():
        growing.parent.mkdir()
        dataprep.to_h5(cases.GROWING, growing)
    results = {
        name: case(Path(tempfile.mkdtemp(dir="."), "out.hdf5"))
        for name, case in cases.CASES.items()
    }
    write(cases.FROZEN / "results.json", results)
    write(cases.FROZEN / "checkpoints.json", checkpoints())
    if not (cases.FROZEN / "cache").exists():
        freeze_cache()


if __name__ == "__main__":
    home = Path(dataprep.__file__).parent
    commit = subprocess.check_output(["git", "-C", home, "rev-parse", "HEAD"], text=True)
    if not commit.startswith(RELEASE_1):
        sys.exit(f"This Python imports dataprep from {home}, which is not at commit {RELEASE_1}.")
    sys.path.insert(0, str(Path(__file__).absolute().parents[2]))
    from tests.release_1 import cases, inputs
    from tests.support.servers.scripted import Act, ScriptedServer

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["DATAPREP_CACHE"] = str(Path(folder, "cache"))
        main()
