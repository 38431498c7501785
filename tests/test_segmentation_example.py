import os
import subprocess
import sys

from tests.support.commands import ROOT
from tests.support.requirements import need_module


def test_the_example_learns_to_find_the_shapes():
    need_module("torch")
    for script in ("draw_shapes", "segmentation_torch"):
        command = [sys.executable, ROOT / f"examples/{script}.py", "my [shapes]"]
        output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert float(output.split()[-1]) > 0.85
