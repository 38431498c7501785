import socket

import pytest

from tests.support.requirements import need_module


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Neither library may reach a live service."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test asked for {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.delenv("HF_TOKEN", raising=False)


@pytest.fixture
def load_dataset(monkeypatch, tmp_path_factory):
    need_module("datasets")
    import datasets
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)

    def load(*arguments, **options):
        cache = str(tmp_path_factory.mktemp("datasets"))
        return datasets.load_dataset(*arguments, cache_dir=cache, **options)

    return load
