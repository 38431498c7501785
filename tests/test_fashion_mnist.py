"""The whole job on real data, judged by unmodified Fuel."""

import hashlib
import json
from pathlib import Path

import yaml

from tests.support.commands import ROOT, run
from tests.support.fuel import run_old_fuel, run_old_tool
from tests.support.requirements import fashion_mnist_folder

SURVEY = """
import hashlib, json, sys
from fuel.datasets import H5PYDataset
from fuel.schemes import SequentialScheme
from fuel.streams import DataStream
found = {}
for split in ("train", "test"):
    data = H5PYDataset(sys.argv[1], (split,))
    stream = DataStream(data, iteration_scheme=SequentialScheme(data.num_examples, 128))
    rows = data.get_data(data.open(), slice(0, data.num_examples))
    found[split] = {
        "batches": sum(1 for _ in stream.get_epoch_iterator()),
        "axes": data.axis_labels,
        "sources": data.sources,
        "rows": [[a.shape, a.dtype.str, hashlib.md5(a.tobytes()).hexdigest()] for a in rows],
    }
print(json.dumps(found))
"""


def test_fuel_reads_our_file_as_it_reads_its_own(nginx):
    folder = fashion_mnist_folder()
    # Debian compressed the files again, so the bundled recipe's hashes do not hold for them.
    recipe = yaml.safe_load((ROOT / "configs/fashion_mnist.yaml").read_text())
    recipe["mirrors"] = [nginx.url]
    for name in recipe["files"]:
        nginx.put(name, data := (folder / name).read_bytes())
        recipe["files"][name] = f"sha256:{hashlib.sha256(data).hexdigest()}"
    Path("fashion.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))

    assert len(run("fetch fashion.yaml").stdout.splitlines()) == 4
    ours = run("to-h5 fashion.yaml --offline").stdout.strip()
    run_old_tool("fuel-convert", "mnist", "-d", folder, "-o", ".")

    found = json.loads(run_old_fuel(SURVEY, ours))
    assert found == json.loads(run_old_fuel(SURVEY, "mnist.hdf5"))
    assert "dataprep to-h5" in run_old_tool("fuel-info", ours)
    count = f"inspect {ours} --split train --batch-size 128 --count"
    assert int(run(count).stdout) == found["train"]["batches"] == 469
    assert run(f"{count} --drop-last").stdout == "468\n"
