"""Tools that a machine may lack. Their tests are skipped, except in CI, where that is a failure."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest


def require(found, what):
    if found:
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing")
    return pytest.skip(f"{what} is not installed; .ci/run installs it")


def need_module(name):
    require(importlib.util.find_spec(name), name)


def need_program(name):
    require(shutil.which(name), name)


def fashion_mnist_folder():
    folder = Path("/usr/share/datasets/fashion-mnist")
    require(folder.is_dir(), "Debian's dataset-fashion-mnist")
    return folder
