"""A build imports only the stages, steps and formats that its recipe uses."""

import subprocess
import sys

import numpy as np
import pytest

from tests.support.recipes import arrays

MOST_MODULES = 240
UNUSED = [
    *("report", "loader", "exporting", "draft", "expressions", "archives.members"),
    *("pipeline.dedupe", "pipeline.recall", "pipeline.series", "duplicates.index"),
    *("inputs.lookup", "inputs.annotated", "formats.csv", "formats.image"),
    *("steps.resize", "steps.standardise", "steps.one_hot", "steps.tokenise", "steps.sort"),
]


@pytest.mark.parametrize("splits", [None, {"train": 0.8, "test": 0.2}])
def test_a_tiny_build_leaves_the_rest_of_the_package_alone(splits):
    arrays(x=np.arange(200).reshape(100, 2))
    recipe = {"name": "x", "sources": {"x": {"from": "x.npy"}}}
    script = f"import sys, dataprep; dataprep.to_h5({recipe}, splits={splits}); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert [name for name in UNUSED if f"dataprep.{name}" in modules] == []
    assert modules.isdisjoint({"PIL", "pyarrow", "scipy", "tarfile", "tqdm"})
    assert sum(name.startswith("dataprep") for name in modules) <= MOST_MODULES
