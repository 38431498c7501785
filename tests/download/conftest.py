import threading

import pytest


@pytest.fixture(autouse=True)
def always_direct(direct):
    """Every test here uses `direct`."""


@pytest.fixture
def pauses(monkeypatch):
    """Skip the pauses between tries, and note how long each would have been."""
    pauses = []

    class Impatient(threading.Event):
        def wait(self, timeout=None):
            pauses.extend([timeout] if timeout > 0 else [])
            return False

    monkeypatch.setattr("dataprep.download.fetching.Event", Impatient)
    return pauses
