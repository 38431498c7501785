"""`cache prune` beside a build, and few open files."""

import os
import subprocess
import sys

import pytest

import dataprep
from dataprep.download import Remote, Settings, fetch_all
from dataprep.store import writer
from tests.support.commands import DATAPREP, run
from tests.support.downloads import DATA, cache_folder, contents, no_hash_is_fine
from tests.support.file_systems import refuse_locks
from tests.support.recipes import build, lists, recipe
from tests.support.servers.scripted import Act

pytestmark = no_hash_is_fine


def cached():
    return sorted(path.name for path in cache_folder().glob("files/*/*"))


@pytest.mark.parametrize("already_cached", [False, True])
def test_prune_spares_a_builds_files_until_it_ends(web, monkeypatch, already_cached):
    url, seen, drafting = web.put("used.csv", b"x,y\n1,2\n3,4\n"), [], writer.drafting
    dataprep.fetch(url if already_cached else web.put("other", DATA))
    dataprep.fetch(web.put("unused", DATA))

    def prune_before_writing(path):
        done = subprocess.run([*DATAPREP, "cache", "prune", "--all"], capture_output=True)
        seen.append((cached(), b"that a running build uses" in done.stderr))
        return drafting(path)

    monkeypatch.setattr(writer, "drafting", prune_before_writing)
    assert lists(build(f"sources: {{x: {{from: {url}, select: x}}}}"), "x") == {"all": [1, 3]}
    assert seen == [(["used.csv"], True)]
    dataprep.fetch(url, offline=True)
    run("cache prune --all")
    assert contents(cache_folder()) == {}


def test_a_killed_build_protects_nothing(web):
    script = (
        "import os, sys; from dataprep.download import *\n"
        "fetch_all([Remote('a', (sys.argv[1],))], settings := Settings.resolve())\n"
        "os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, web.put("a", DATA)], capture_output=True)
    assert contents(cache_folder() / "leases")
    run("cache prune --all")
    assert contents(cache_folder()) == {}


def test_without_locks_files_are_spared_until_the_lease_is_old(web, monkeypatch):
    refuse_locks(monkeypatch)
    fetch_all([Remote("a", (web.put("a", DATA),))], settings := Settings.resolve())
    run("cache prune --all")
    assert cached() == ["a"]
    os.utime(next(settings.cache.glob("leases/*")), (0, 0))
    run("cache prune --all")
    assert cached() == []


def test_more_files_than_may_be_open_are_downloaded_and_found(scripted):
    keep_open = Act(headers={"Connection": "keep-alive"})
    files = {f"{n}.bin": {"url": scripted.put(n, b"%d" % n, usually=keep_open)} for n in range(100)}
    limited = ["sh", "-c", 'ulimit -n 48 && exec "$@"', "sh", *DATAPREP]
    for _ in range(2):
        paths = subprocess.check_output([*limited, "fetch", recipe(f"files: {files}")], text=True)
        assert len(set(paths.splitlines())) == 100
    assert len(scripted.requests) == 100
