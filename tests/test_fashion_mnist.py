"""The whole job on real data, judged by unmodified Fuel."""

import json
import shutil

from tests.support.commands import run
from tests.support.fuel import run_old_fuel, run_old_tool
from tests.support.recipes import debian_recipe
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
    shutil.copytree(folder, nginx.folder, dirs_exist_ok=True)
    debian_recipe(nginx.url)

    assert len(run("fetch fashion_mnist.yaml").stdout.splitlines()) == 4
    ours = run("to-h5 fashion_mnist.yaml --offline").stdout.strip()
    run_old_tool("fuel-convert", "mnist", "-d", folder, "-o", ".")

    found = json.loads(run_old_fuel(SURVEY, ours))
    assert found == json.loads(run_old_fuel(SURVEY, "mnist.hdf5"))
    assert "dataprep to-h5" in run_old_tool("fuel-info", ours)
    count = f"inspect {ours} --split train --batch-size 128 --count"
    assert int(run(count).stdout) == found["train"]["batches"] == 469
    assert run(f"{count} --drop-last").stdout == "468\n"
