import pytest


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    """Neither the user's proxy nor their logins take part."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("NETRC", "absent")
