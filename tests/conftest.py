import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.servers"]

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Every test runs in a folder of its own, with a cache of its own."""
    for name in [name for name in os.environ if name.startswith("DATAPREP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DATAPREP_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
    if fuel := sys.modules.get("fuel.datasets"):  # It keeps files open under their relative paths.
        fuel.H5PYDataset._file_handles.clear()
        fuel.H5PYDataset._ref_counts.clear()


@pytest.fixture
def decoded(monkeypatch):
    """The names of the images that have been decoded."""
    from dataprep.formats.image.format import _FromFile

    names, decode = [], _FromFile.__call__
    monkeypatch.setattr(
        _FromFile, "__call__", lambda self, file: names.append(file.name) or decode(self, file)
    )
    return names
