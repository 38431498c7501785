import threading

import pytest


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    """Neither the user's proxy nor their logins take part."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("NETRC", "absent")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")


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
