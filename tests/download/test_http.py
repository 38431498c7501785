"""Servers as they really are, and secrets."""

import base64
import gzip
import ssl
import subprocess
import traceback
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError
from dataprep.download import redact
from tests.support.downloads import (
    DATA,
    PAGE,
    cache_folder,
    cache_is_empty,
    contents,
    fetched,
    no_hash_is_fine,
    refusal,
    sha256,
)
from tests.support.servers.scripted import Act, ScriptedServer, redirect

pytestmark = no_hash_is_fine
PACKED = gzip.compress(DATA)
LOGIN = f"Basic {base64.b64encode(b'me:hunter2').decode()}"


@pytest.mark.parametrize("data", [DATA, b""], ids=len)
def test_a_server_without_ranges(web, data):
    assert fetched(web.put("a", data), sha256(data)) == data


def test_a_file_whose_end_cannot_be_told_needs_a_hash_or_the_same_size_twice(scripted):
    no_length = {"Content-Length": None}
    url = scripted.put("a", DATA, Act(cut=600, headers=no_length), usually=Act(headers=no_length))
    assert fetched(url, sha256(DATA)) == DATA
    cuts = [Act(cut=size, headers=no_length) for size in (600, 500, 400, 300)]
    assert fetched(scripted.put("b", DATA, cuts[0], usually=Act(headers=no_length))) == DATA
    with pytest.raises(dataprep.DataprepError, match="sizes 600, 500, 400, 300"):
        fetched(url := scripted.put("c", DATA, *cuts, usually=Act(headers=no_length)))
    assert fetched(url, sha256(DATA)) == DATA


def test_redirects_carry_cookies_and_are_followed_afresh_on_resuming(scripted):
    def check(request):
        fresh = request.path == f"/file?sig=a%2Fb%3D{len(scripted.requests) // 2}"
        return Act(cut=600) if fresh and request.headers["Cookie"] == "ok=1" else Act(status=403)

    scripted.put("file", DATA, usually=check)
    hops = [redirect(f"/file?sig=a%2Fb%3D{n}", **{"Set-Cookie": "ok=1"}) for n in (1, 2)]
    assert fetched(scripted.put("start", b"", *hops)) == DATA


def test_a_circle_of_redirects_is_named(scripted):
    assert "in a circle" in refusal(scripted.put("a", b"", usually=redirect("/a")))


def test_the_user_agent_is_our_own(scripted):
    fetched(scripted.put("a", DATA))
    assert scripted.requests[0].headers["User-Agent"] == f"dataprep/{dataprep.__version__}"


@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [("a.gz", PACKED, PACKED), ("a.gz", gzip.compress(PACKED), PACKED), ("a.csv", PACKED, DATA)],
    ids=["only labelled", "compressed twice", "compressed for transport"],
)
def test_content_encoding_gives_the_file_that_was_meant(scripted, name, sent, meant, hashed):
    url = scripted.put(name, sent, usually=Act(cut=700, headers={"Content-Encoding": "gzip"}))
    assert fetched(url, sha256(meant) if hashed else None) == meant


@pytest.mark.parametrize("hash", [None, sha256(DATA)])
@pytest.mark.parametrize(
    "act",
    [
        Act(body=PAGE),
        Act(body=b"Quota exceeded", headers={"Content-Type": "text/html"}),
        Act(body=gzip.compress(PAGE), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["page", "bare text", "compressed page"],
)
def test_a_web_page_in_place_of_the_file_is_named_and_not_cached(scripted, act, hash):
    url = scripted.put("data.zip", DATA, act)
    assert "a web page" in refusal(url, hash)
    assert cache_is_empty()
    assert fetched(url, hash) == DATA


def test_a_page_that_is_asked_for_and_a_mislabelled_file_are_accepted(scripted):
    assert fetched(scripted.put("a.html", PAGE)) == PAGE
    assert fetched(scripted.put("b", PAGE), sha256(PAGE)) == PAGE
    assert (
        fetched(scripted.put("c.csv", b"1,2", Act(headers={"Content-Type": "text/html"}))) == b"1,2"
    )


def test_a_proxy_is_used(scripted, web, monkeypatch):
    monkeypatch.setenv("http_proxy", scripted.url)
    scripted.put("a", DATA)
    assert fetched(f"{web.url}/a") == DATA
    assert web.requests == []


def test_netrc_is_used(scripted, monkeypatch):
    Path("netrc").write_text("machine 127.0.0.1 login me password hunter2")
    monkeypatch.setenv("NETRC", "netrc")
    fetched(scripted.put("a", DATA))
    assert scripted.requests[0].headers["Authorization"] == LOGIN


def test_a_certificate_is_checked_against_the_ca_bundle(monkeypatch):
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out certificate -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate", "key")
    with ScriptedServer(tls) as server:
        url = server.put("a", DATA, Act(cut=600))
        assert "REQUESTS_CA_BUNDLE" in refusal(url, patience=20)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "certificate")
        assert fetched(url) == DATA


def with_secrets(url):
    return url.replace("://", "://me:hunter2@") + "?id=7&token=hunter2"


def test_a_password_does_not_follow_a_redirect_to_another_server(scripted):
    with ScriptedServer() as other:
        url = scripted.put("a", b"", redirect(other.put("b", DATA)))
        assert fetched(with_secrets(url)) == DATA
    assert scripted.requests[0].headers["Authorization"] == LOGIN
    assert "Authorization" not in other.requests[0].headers
    assert "hunter2" not in str(other.requests)


@pytest.mark.parametrize(
    "act", [Act(status=403), Act(mute=True), Act(body=PAGE), redirect("bad://?token=hunter2")]
)
def test_secrets_reach_neither_messages_nor_the_cache(scripted, act, caplog):
    caplog.set_level("INFO", "dataprep")
    url = with_secrets(scripted.put("a", DATA, Act(cut=600), usually=act))
    with pytest.raises(DataprepError, match=r"/a\?id=7") as caught:
        fetched(url, patience=0.3)
    seen = [traceback.format_exception(caught.value), contents(cache_folder())]
    scripted.put("a", DATA)
    assert fetched(url) == DATA
    assert "hunter2" not in str([seen, contents(cache_folder()), caplog.text])


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:p@ss@host:8/a@b?id=1", "https://host:8/a@b?id=1"),
        ("s3://key:se/cr+et@bucket/a", "s3://bucket/a"),
        ("https://host:8/a?mail=a@b", "https://host:8/a?mail=a@b"),
        ("http://[::1]:8/a@b", "http://[::1]:8/a@b"),
        ("https://h/a?X-Amz-Date=1&api_key=2&dl=1", "https://h/a?X-Amz-Date=***&api_key=***&dl=1"),
        ("https://h/a?split=x&se=1&sig=2", "https://h/a?split=x&se=***&sig=***"),
        ("/data/a?token=1", "/data/a?token=1"),
    ],
)
def test_redaction(url, shown):
    assert redact(url) == shown


def test_a_name_cannot_lead_out_of_the_cache(scripted):
    for name in ("..%2F..%2Fx", "a%2F..", "a%00b"):
        assert dataprep.fetch(scripted.put(name, DATA)).resolve().parents[2] == cache_folder()
