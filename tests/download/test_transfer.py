"""Resuming, retrying and mirrors, against a server that misbehaves."""

import signal
import subprocess
import threading
import time
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataprep import DataprepError
from dataprep.download import Remote, Settings, fetch_all, transfer
from tests.support.commands import DATAPREP
from tests.support.downloads import (
    DATA,
    LARGE,
    PAGE,
    cache_folder,
    cache_is_empty,
    fetched,
    no_hash_is_fine,
    refusal,
    sha256,
)
from tests.support.servers.scripted import Act, ScriptedServer

pytestmark = no_hash_is_fine
OTHER = DATA[::-1]
LONG_AGO = "Mon, 01 Jan 2001 00:00:00 GMT"


def ranges(server):
    return [request.headers.get("Range") for request in server.requests]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_dropped_connection_goes_on_where_it_stopped(scripted, chunked):
    assert fetched(scripted.put("a", DATA, Act(cut=600, chunked=chunked))) == DATA
    assert ranges(scripted) == [None, "bytes=600-"]


def test_a_transfer_that_keeps_advancing_never_runs_out_of_tries(scripted):
    assert fetched(scripted.put("a", DATA, usually=Act(cut=20))) == DATA
    assert len(scripted.requests) == 50


def test_a_whole_file_in_answer_to_a_range_replaces_what_had_arrived(scripted):
    assert fetched(scripted.put("a", DATA, Act(cut=300), Act(ranges=False))) == DATA


def test_a_file_that_is_always_cut_short_is_refused_and_arrives_later(scripted):
    url = scripted.put("a", DATA, usually=Act(cut=600, ranges=False))
    assert "closed before the end" in refusal(url)
    assert fetched(scripted.put("a", DATA)) == DATA


@pytest.mark.parametrize("new", [OTHER, DATA[:100]], ids=["same size", "shrunk"])
@pytest.mark.parametrize("if_range", [True, False])
def test_two_versions_of_a_file_are_never_joined(scripted, if_range, new):
    assert (
        fetched(scripted.put("a", DATA, Act(cut=300), Act(becomes=new, if_range=if_range))) == new
    )


def test_a_part_without_the_tag_that_was_asked_for_is_not_joined(scripted):
    careless = Act(becomes=OTHER, if_range=False, headers={"ETag": None})
    assert fetched(scripted.put("a", DATA, Act(cut=300), careless)) == OTHER


@pytest.mark.parametrize(
    "headers",
    [
        {"ETag": None},
        {"ETag": 'W/"1"', "Last-Modified": LONG_AGO},
        {"ETag": None, "Last-Modified": formatdate(time.time() + 9999, usegmt=True)},
    ],
    ids=["none", "weak", "too recent"],
)
def test_without_a_strong_validator_or_a_hash_it_starts_again(scripted, headers):
    acts = Act(cut=300, headers=headers), Act(becomes=OTHER, headers=headers)
    assert fetched(scripted.put("a", DATA, *acts)) == OTHER
    assert ranges(scripted) == [None, None]


def test_an_old_date_is_a_validator(scripted):
    act = Act(cut=600, headers={"ETag": None, "Last-Modified": LONG_AGO})
    assert fetched(scripted.put("a", DATA, usually=act)) == DATA
    assert scripted.requests[1].headers["If-Range"] == LONG_AGO


def test_a_hash_allows_resuming_without_a_validator_and_catches_a_bad_join(scripted):
    plain = {"ETag": None}
    acts = Act(cut=300, headers=plain), Act(becomes=OTHER, headers=plain)
    assert fetched(scripted.put("a", DATA, *acts), sha256(OTHER)) == OTHER
    assert ranges(scripted) == [None, "bytes=300-", None]


def test_a_page_in_the_middle_does_not_cost_what_had_arrived(scripted):
    url = scripted.put("a", DATA, Act(cut=600), Act(body=PAGE))
    assert "web page" in refusal(url)
    assert fetched(url) == DATA
    assert ranges(scripted)[-1] == "bytes=600-"


def test_a_partial_file_that_a_power_cut_damaged_is_not_trusted(scripted):
    url = scripted.put("a", DATA, Act(cut=600), Act(status=404))
    refusal(url)
    (partial,) = [path for path in cache_folder().glob("partial/*/*") if not path.suffix]
    partial.write_bytes(DATA[:500] + bytes(100))
    assert fetched(url) == DATA


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_process_loses_nothing_on_any_connection(scripted, how):
    url = scripted.put("a", LARGE, usually=Act(cut=1_000_001, then="hang"))
    with subprocess.Popen([*DATAPREP, "fetch", url, "--patience", "999"]) as process:
        ends = [start + 1_000_001 for start in range(0, len(LARGE), len(LARGE) // 4)]
        while process.poll() is None and not all(map(has_arrived, ends)):
            time.sleep(0.05)
        time.sleep(0.1)
        process.send_signal(how)
        assert process.wait(60) != 0
    scripted.requests.clear()
    assert fetched(scripted.put("a", LARGE)) == LARGE
    assert {asked.partition("-")[0] for asked in ranges(scripted)} == {f"bytes={n}" for n in ends}


def has_arrived(end):
    partials = (path for path in cache_folder().glob("partial/*/*") if not path.suffix)
    return any(path.read_bytes()[end - 8 : end] == LARGE[end - 8 : end] for path in partials)


@pytest.mark.parametrize(
    "act",
    [Act(status=503), Act(status=429), Act(mute=True), Act(mute=True, then="reset")],
    ids=["503", "429", "close", "reset"],
)
def test_a_passing_failure_is_retried(scripted, act):
    assert fetched(scripted.put("a", DATA, act, act)) == DATA


def test_silence_times_out(scripted):
    assert fetched(scripted.put("a", DATA, Act(cut=10, then="hang")), patience=1.5) == DATA
    assert "silent" in refusal(scripted.put("b", DATA, usually=Act(mute=True, then="hang")))


def test_pauses_grow_and_end_within_twenty_seconds_by_default(scripted, pauses):
    message = refusal(scripted.put("a", DATA, usually=Act(status=503)), patience=None)
    assert "HTTP 503" in message
    assert "--patience" in message
    assert pauses == sorted(pauses)
    assert 5 < sum(pauses) <= 20


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(scripted, pauses, as_date):
    after = formatdate(time.time() + 10, usegmt=True) if as_date else "10"
    url = scripted.put("a", DATA, Act(status=429, headers={"Retry-After": after}))
    assert fetched(url, patience=20) == DATA
    assert pauses == [pytest.approx(10, abs=3)]


def test_a_request_to_wait_for_long_is_passed_on_at_once(scripted):
    url = scripted.put("a", DATA, Act(status=503, headers={"Retry-After": "3600"}))
    assert "wait 3600 s" in refusal(url, patience=20)
    assert len(scripted.requests) == 1


def bad_mirrors(server):
    return {
        server.put("missing", DATA, usually=Act(status=404)): "HTTP 404",
        server.put("busy", DATA, usually=Act(status=503)): "HTTP 503",
        server.put("stale", OTHER): "wrong hash",
        server.put("login", PAGE): "a web page",
    }


def test_any_failure_moves_on_to_the_next_mirror_without_a_pause(scripted, pauses):
    assert fetched([*bad_mirrors(scripted), scripted.put("good", DATA)], sha256(DATA)) == DATA
    assert (len(scripted.requests), pauses) == (5, [])


def test_the_final_error_says_what_each_mirror_did(scripted):
    mirrors = bad_mirrors(scripted)
    message = refusal(list(mirrors), sha256(DATA))
    assert all(f"{url}: {what}" in message for url, what in mirrors.items())
    assert cache_is_empty()


def test_mirrors_that_differ_are_not_joined(scripted):
    same_tag = {"ETag": '"1"'}
    first = scripted.put("a", DATA, Act(cut=500, headers=same_tag), Act(status=404))
    assert fetched([first, scripted.put("b", OTHER, Act(headers=same_tag))]) == OTHER


def test_mirrors_that_differ_only_in_a_secret_are_not_joined(scripted):
    other = {"ETag": '"other"'}
    acts = Act(cut=300), Act(status=503), Act(body=OTHER, cut=999, headers=other), Act(status=404)
    url = scripted.put("a", DATA, *acts)
    assert fetched([f"{url}?token=1", f"{url}?token=2"]) == DATA


def meeting(count):
    """An act that answers only once `count` requests are waiting at the same time."""
    barrier = threading.Barrier(count, timeout=20)
    return lambda request: (barrier.wait(), Act())[1]


def test_a_large_file_comes_over_four_connections_at_once(scripted):
    url = scripted.put("a", LARGE, Act(cut=len(LARGE) // 4), usually=meeting(3))
    assert fetched(url, sha256(LARGE), patience=40) == LARGE
    assert len(scripted.requests) == 4


def test_several_files_come_at_once(scripted):
    together = meeting(3)
    urls = [scripted.put(name, name.encode(), usually=together) for name in "abc"]
    files = fetch_all([Remote("same.bin", (url,)) for url in urls], Settings.resolve())
    assert [file.path.read_bytes() for file in files] == [b"a", b"b", b"c"]


def test_a_slow_file_does_not_hold_up_those_after_it(scripted):
    first_and_last = meeting(2)
    acts = [first_and_last, *[Act()] * 6, first_and_last]
    urls = [scripted.put(f"{n}", bytes([n]), usually=act) for n, act in enumerate(acts)]
    files = fetch_all([Remote("a", (url,)) for url in urls], Settings.resolve(patience=40))
    assert b"".join(file.path.read_bytes() for file in files) == bytes(range(8))


def test_a_first_connection_that_brings_nothing_does_not_cost_what_the_others_brought(scripted):
    url = scripted.put("a", LARGE, Act(cut=0, then="hang"))
    assert fetched(url) == LARGE
    assert len(scripted.requests) == 5


def test_one_connection_is_one_request(scripted):
    assert fetched(scripted.put("a", LARGE), connections=1) == LARGE
    assert ranges(scripted) == [None]


@pytest.mark.parametrize(
    "others",
    [Act(status=403), Act(status=429), Act(ranges=False), Act(headers={"ETag": '"other"'})],
    ids=["refused", "limited", "range ignored", "other tag"],
)
def test_a_server_that_fails_extra_connections_still_delivers(scripted, others):
    def answer(request):
        return others if request.headers.get("Range", "-")[-1] != "-" else Act()

    assert fetched(scripted.put("a", LARGE, usually=answer)) == LARGE


@pytest.mark.parametrize("delay", [0, 1])
def test_a_link_that_works_once_is_read_to_its_end(scripted, delay):
    url = scripted.put("a", LARGE, Act(), usually=lambda _: time.sleep(delay) or Act(status=403))
    assert fetched(url, patience=40) == LARGE


def test_nginx_delivers_in_ranges(nginx):
    assert fetched(nginx.put("a.bin", LARGE), sha256(LARGE)) == LARGE


VERSIONS = [DATA, OTHER, DATA[:400], OTHER + DATA]


def fault(random):
    ending = random.choice(["close", "reset"])
    if random.random() < 0.15:
        status = Act(status=random.choice([403, 416, 429, 500, 503]))
        return random.choice([status, status, Act(mute=True, then=ending), Act(body=PAGE)])
    return Act(
        becomes=random.choice([None] * 6 + VERSIONS),
        headers=random.choice([{}] * 6 + [{"ETag": None}, {"ETag": 'W/"1"'}]),
        ranges=random.random() < 0.85,
        if_range=random.random() < 0.5,
        most=random.choice([None, None, random.randint(1, 300)]),
        chunked=random.random() < 0.2,
        cut=random.choice([None, random.randint(0, 100), random.randint(0, 700)]),
        then=ending,
    )


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.booleans(), st.sampled_from([1, 2, 4]))
def test_any_run_of_faults_gives_the_right_bytes_or_a_clear_error(
    tmp_path_factory, monkeypatch, pauses, random, hashed, connections
):
    monkeypatch.setattr(transfer, "_SMALLEST_PIECE", 100)
    monkeypatch.setattr(transfer, "_LARGEST_PIECE", 100)
    hash = sha256(DATA) if hashed else None
    options = {"cache": tmp_path_factory.mktemp("cache"), "connections": connections}
    with ScriptedServer() as server:
        url = server.put("a", DATA, *(fault(random) for _ in range(random.randint(1, 12))))
        try:
            assert fetched(url, hash, **options) in ([DATA] if hashed else VERSIONS)
        except DataprepError as error:
            assert f"{url}: " in str(error)
            assert fetched(server.put("a", DATA), hash, **options) == DATA
