"""Publishing and locking."""

import errno
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dataprep.files import drafting, locked
from tests.support.file_systems import refuse_locks
from tests.support.recipes import arrays, build, lists


@pytest.mark.parametrize("has_locks", [True, False])
def test_a_lock_stays_exclusive_though_each_holder_deletes_its_file(monkeypatch, has_locks):
    if not has_locks:
        refuse_locks(monkeypatch)
    counter = Path("counter")
    counter.write_text("0")

    def count(_):
        with locked(counter):
            seen = int(counter.read_text())
            time.sleep(0.001)
            counter.write_text(str(seen + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, range(120)))
    assert (counter.read_text(), os.listdir()) == ("120", ["counter"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_build_works_on_a_file_system_without_locks(monkeypatch, code):
    refuse_locks(monkeypatch, code)
    arrays(x=[1, 2])
    assert lists(build("sources: {x: {from: x.npy}}"), "x") == {"all": [1, 2]}
    assert sorted(os.listdir()) == ["out.hdf5", "r.yaml", "x.npy"]


def test_without_locks_a_killed_holder_blocks_nobody(monkeypatch):
    script = (
        "import errno, fcntl, os, pathlib; from dataprep.files import locked\n"
        "def flock(*_): raise OSError(errno.ENOLCK, 'No locks available')\n"
        "fcntl.flock = flock\n"
        "with locked(pathlib.Path('a')): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script])
    assert os.listdir() == [".a.pid"]
    refuse_locks(monkeypatch)
    with locked(Path("a")), pytest.raises(TimeoutError), locked(Path("a"), wait=False):
        pass
    assert os.listdir() == []


def test_a_folder_is_published_on_a_file_system_that_syncs_only_files(monkeypatch):
    synced = []

    def fsync(descriptor):
        if stat.S_ISDIR((status := os.fstat(descriptor)).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        synced.append(status.st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    with drafting(Path("folder")) as draft:
        draft.mkdir()
        (draft / "a").write_text("a")
    assert synced == [os.stat("folder/a").st_ino]
