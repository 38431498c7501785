import socket

import pytest

from tests.support.requirements import need_module
from tests.support.servers.data_services import MockServices
from tests.support.servers.huggingface import serving_hub


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """No test here may reach a live service, whatever this machine's settings are."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test asked for {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("HF_TOKEN", raising=False)


@pytest.fixture
def use_hub(monkeypatch):
    def use(hub):
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        need_module("huggingface_hub")
        from huggingface_hub import constants  # It reads the environment only once.

        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        return hub

    return use


@pytest.fixture
def hub(use_hub):
    with serving_hub() as served:
        yield use_hub(served)


@pytest.fixture
def services(scripted, monkeypatch):
    served = MockServices(scripted)
    for name, url in served.environment.items():
        monkeypatch.setenv(name, url)
    return served
