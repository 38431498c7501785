"""Rate limits, Google Drive and figshare, against stand-ins on loopback."""

from urllib.parse import parse_qs, urlsplit

import pytest

import dataprep
from tests.support.downloads import DATA, LARGE, cache_is_empty, fetched, no_hash_is_fine, refusal
from tests.support.servers.scripted import Act, ScriptedServer, attachment

pytestmark = no_hash_is_fine


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "60"},
        {"Retry-After": "60", "RateLimit": '"api";r=0;t=5'},
        {"RateLimit": '"api";r=0;t=60', "RateLimit-Policy": '"fixed window";"api";q=500;w=300'},
        {"RateLimit": '"day";r=900;t=80000, "minute"; t=60; r=0'},
        {"RateLimit": "limit=100, remaining=0, reset=60"},
        {"RateLimit-Reset": "60"},
    ],
)
def test_a_request_to_wait_a_minute_is_honoured_with_a_note(scripted, pauses, caplog, headers):
    caplog.set_level("INFO", "dataprep")
    url = scripted.put("a", DATA, *[Act(status=429, headers=headers)] * 2)
    assert fetched(url, patience=None) == DATA
    assert pauses == [pytest.approx(60, abs=3)] * 2
    assert "trying again in 60 s" in caplog.text


@pytest.mark.parametrize(("seconds", "requests"), [(1, 7), (250, 3)])
def test_a_server_that_always_asks_to_wait_is_given_up(scripted, pauses, seconds, requests):
    url = scripted.put("a", DATA, usually=Act(status=429, headers={"Retry-After": seconds}))
    assert "--patience" in refusal(url, patience=None)
    assert len(scripted.requests) == requests


def test_a_quota_that_is_not_used_up_is_no_reason_to_wait(scripted, pauses):
    url = scripted.put("a", DATA, Act(status=503, headers={"RateLimit": '"api";r=499;t=300'}))
    assert fetched(url) == DATA
    assert sum(pauses) < 1


def test_figshares_browser_check_is_reported_with_the_address_that_works(scripted):
    check = Act(status=202, headers={"x-amzn-waf-action": "challenge"})
    message = refusal(scripted.put("ndownloader/files/123", b"", usually=check))
    assert "browser check" in message
    assert "ndownloader.figshare.com/files/123" in message
    assert len(scripted.requests) == 1
    assert cache_is_empty()


def test_a_file_that_is_being_prepared_is_waited_for(scripted, pauses):
    assert fetched(scripted.put("a", DATA, Act(status=202, body=b"preparing"))) == DATA


def page(body, status=200):
    headers = {"Content-Type": "text/html; charset=utf-8", "Set-Cookie": "warned=1; Path=/"}
    return Act(status=status, body=f"<!DOCTYPE html><body>{body}</body>".encode(), headers=headers)


def form(action):
    return f"""<form id="search" action="/s"><input type="hidden" name="q" value="1"></form>
        <form id="download-form" action="{action}" method="get">
        <input type="submit" name="go" value="Download anyway"/>
        <input type="hidden" name="id" value="1a-B"><input value="t" name="confirm" type="hidden">
        </form>"""


@pytest.mark.parametrize(
    "link", ["uc?id=1a-B", "uc?export=download&id=1a-B", "open?id=1a-B", "file/d/1a-B/view?usp=x"]
)
def test_drives_confirmation_is_given_each_time_that_it_is_asked_for(scripted, link):
    def file(request):
        query = parse_qs(urlsplit(request.path).query)
        confirmed = query == {"export": ["download"], "id": ["1a-B"], "confirm": ["t"]}
        if confirmed and request.headers.get("Cookie") == "warned=1":
            return attachment("set.bin", cut=3_000_000)
        return Act(status=403)

    with ScriptedServer() as content:
        action = content.put("download", LARGE, usually=file) + "?export=download"
        scripted.put("uc", b"", usually=page(form(action)))
        for viewer in ("open", "file/d/1a-B/view"):
            scripted.put(viewer, b"", usually=page("A preview"))
        path = dataprep.fetch(f"{scripted.url}/{link}")
    assert (path.name, path.read_bytes()) == ("set.bin", LARGE)


@pytest.mark.parametrize(
    "body",
    [
        '<a href="/uc?export=download&amp;confirm=x&amp;id=1">Download anyway</a>',
        r'<script>{"downloadUrl":"/uc?export\u003ddownload\u0026confirm\u003dx\u0026id\u003d1"}',
    ],
)
def test_drives_older_pages_are_followed(scripted, body):
    assert fetched(scripted.put("uc", DATA, page(body), attachment("a")) + "?id=1") == DATA
    assert scripted.requests[1].path == "/uc?export=download&confirm=x&id=1"


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (page('<p class="uc-error-subcaption">Too <b>many</b> users.</p>'), "Too many users"),
        (page('<p class="uc-error-subcaption">Too many users.</p>', 403), "Too many users"),
        (page("Sign in"), "a web page"),
        (page(form("/uc")), "keeps asking"),
    ],
)
def test_drives_refusal_is_passed_on_and_not_cached(scripted, act, said):
    assert said in refusal(scripted.put("uc", b"", usually=act) + "?id=1")
    assert cache_is_empty()


def test_other_sites_keep_their_pages_and_mislabelled_files(scripted):
    html = page(form("/elsewhere"))
    assert fetched(scripted.put("a.html", b"", html)) == html.body
    mislabelled = Act(headers={"Content-Type": "text/html"})
    assert fetched(scripted.put("download", LARGE, usually=mislabelled) + "?id=1") == LARGE
