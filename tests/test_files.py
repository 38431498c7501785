"""Publishing and locking."""

import errno
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dataprep.files import drafting, locked


def test_a_lock_stays_exclusive_though_each_holder_deletes_its_file():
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
