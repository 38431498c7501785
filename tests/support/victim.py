"""Runs a command in a process that is killed, or runs out of disk, at a chosen point."""

import multiprocessing
import os
import resource
import signal
import sys

from dataprep.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "dataprep.api.append", "dataprep.formats.npy"])


def suffer(command, point=None, by=signal.SIGKILL, file_bytes=None):
    """Return the exit status and, if it got to the end, the number of points that it passed.

    A point is any call to or from the packages that write.
    """
    passed = _FORKS.Value("q", 0, lock=False)
    arguments = (command, os.getcwd(), dict(os.environ), point, by, file_bytes, passed)
    process = _FORKS.Process(target=_run, args=arguments)
    process.start()
    process.join()
    return process.exitcode, passed.value


def _run(command, folder, environment, point, by, file_bytes, passed):
    def count(frame, event, _):
        if event in ("call", "c_call") and frame.f_globals.get("__name__", "").startswith(_WRITERS):
            passed.value += 1
            if passed.value == point:
                os.kill(os.getpid(), by)

    os.chdir(folder)
    os.environ.update(environment)
    if file_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    sys.setprofile(count)
    main(command.split())


_WRITERS = (
    "dataprep.files",
    "dataprep.output.destination",
    "dataprep.output.staging",
    "dataprep.store.shard_writer",
    "dataprep.store.writer",
    "dataprep.store.source_writer",
)
