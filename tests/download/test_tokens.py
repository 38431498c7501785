"""Bearer tokens, and `hf://` against a stand-in for the Hub."""

import logging
import traceback

import pytest

from dataprep import DataprepError
from tests.support.downloads import (
    DATA,
    LARGE,
    cache_folder,
    contents,
    fetched,
    no_hash_is_fine,
    refusal,
)
from tests.support.recipes import build, lists, tree
from tests.support.servers.scripted import Act, ScriptedServer, redirect

pytestmark = no_hash_is_fine
TOKEN = "hunter2=="


def logins(server):
    return {request.headers.get("Authorization") for request in server.requests}


@pytest.fixture
def hub(scripted, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"{scripted.url}/")
    monkeypatch.setenv("HF_TOKEN", f"{TOKEN}\n")
    return scripted


@pytest.fixture
def other():
    with ScriptedServer() as server:
        yield server


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("datasets/me/set/data/a b.csv", "datasets/me/set/resolve/main/data/a%20b.csv"),
        ("datasets/me/set@v1/a", "datasets/me/set/resolve/v1/a"),
        ("datasets/me/set@my%2Fbranch/a", "datasets/me/set/resolve/my%2Fbranch/a"),
        (
            "datasets/me/s@refs/convert/parquet/a",
            "datasets/me/s/resolve/refs%2Fconvert%2Fparquet/a",
        ),
        ("me/model/tokenizer.json", "me/model/resolve/main/tokenizer.json"),
    ],
)
def test_an_hf_url_is_fetched_from_the_endpoint_with_the_token(hub, url, path):
    hub.put(path, DATA)
    assert fetched(f"hf://{url}") == DATA
    assert logins(hub) == {f"Bearer {TOKEN}"}


def test_an_hf_url_without_a_file_is_refused(hub):
    assert "OWNER/NAME[@REVISION]/PATH" in refusal("hf://datasets/me/set")
    assert hub.requests == []


def test_a_token_follows_a_redirect_only_within_its_server(hub, other):
    hub.put("b", b"", usually=redirect(other.put("c", LARGE)))
    assert fetched(hub.put("a", b"", usually=redirect("/b"))) == LARGE
    assert (logins(hub), logins(other)) == ({f"Bearer {TOKEN}"}, {None})


def test_a_mirror_does_not_get_the_hubs_token(hub, other):
    assert fetched(hub.put("a", DATA), mirror=other.url) == DATA
    assert logins(other) == {None}


def test_each_server_gets_its_own_token(scripted, other, monkeypatch):
    monkeypatch.setenv("DATAPREP_TOKENS", f"{scripted.url}={TOKEN}, {other.url}/=second")
    assert fetched(scripted.put("a", b"", redirect(other.put("b", DATA)))) == DATA
    assert (logins(scripted), logins(other)) == ({f"Bearer {TOKEN}"}, {"Bearer second"})


def test_a_token_for_a_bare_host_is_never_sent_unencrypted(scripted, monkeypatch):
    monkeypatch.setenv("DATAPREP_TOKENS", f"{scripted.url.removeprefix('http://')}={TOKEN}")
    fetched(scripted.put("a", DATA))
    assert logins(scripted) == {None}


def test_a_login_in_the_url_comes_before_a_token(hub):
    fetched(hub.put("a", DATA).replace("://", "://me:pw@"))
    assert logins(hub) == {"Basic bWU6cHc="}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATAPREP_TOKENS", TOKEN),
        ("DATAPREP_TOKENS", "a.b.hunter2=="),
        ("DATAPREP_TOKENS", "127.0.0.1:hunter2=a"),
        ("HF_TOKEN", "hunter2\nX-More: 1"),
    ],
)
def test_a_malformed_setting_is_named_but_not_shown(scripted, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    message = refusal(scripted.put("a", DATA))
    assert name in message
    assert "hunter2" not in message


def test_a_token_reaches_no_message_log_cache_or_dataset(hub, caplog):
    caplog.set_level(logging.DEBUG)
    gated = Act(status=403, headers={"X-Error-Code": "GatedRepo"})
    hub.put("datasets/me/set/resolve/main/a.csv", b"x,y\n1,2\n3,4\n", Act(cut=5), gated)
    with pytest.raises(DataprepError, match=r"gated.*HF_TOKEN") as caught:
        fetched("hf://datasets/me/set/a.csv")
    seen = [traceback.format_exception(caught.value), contents(cache_folder())]
    found = build("sources: {x: {from: hf://datasets/me/set/a.csv, select: x}}")
    assert lists(found, "x") == {"all": [1, 3]}
    assert "hunter2" not in str([seen, caplog.text, contents(cache_folder()), tree()])
