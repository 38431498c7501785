"""Real Fuel, two ways: patched into this interpreter, and unmodified on Python 3.6."""

import collections
import collections.abc
import os
import subprocess
import warnings

from tests.support import TOOLS
from tests.support.requirements import need_module, require

OLD_ENVIRONMENT = {"LC_ALL": "C.UTF-8", "PATH": os.defpath}


def import_fuel():
    need_module("fuel")
    collections.Iterable = collections.abc.Iterable
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import fuel.datasets
        import fuel.schemes
        import fuel.streams
    return fuel


def fuel_rows(path, split):
    """Every row of a split, by source, as Fuel reads it."""
    dataset = import_fuel().datasets.H5PYDataset(str(path), which_sets=(split,))
    state = dataset.open()
    try:
        rows = dataset.get_data(state, slice(0, dataset.num_examples))
    finally:
        dataset.close(state)
    return dict(zip(dataset.sources, rows, strict=True))


def old_fuel_tool(name):
    """The path of `python`, `fuel-convert` or `fuel-info` in Fuel's own environment."""
    tool = TOOLS / "fuel" / "bin" / name
    require(tool.exists(), "Fuel on Python 3.6")
    return str(tool)


def run_old_tool(name, *args):
    command = [old_fuel_tool(name), *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, env=OLD_ENVIRONMENT)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_old_fuel(script, *args):
    """Run Python source beside unmodified Fuel, and return what it prints."""
    return run_old_tool("python", "-c", script, *args)
