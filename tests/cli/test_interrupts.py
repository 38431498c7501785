"""A command stops when it is told to, and does not fail once its work is committed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.recipes import arrays


@pytest.mark.parametrize("by", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_lands_in_a_finaliser_still_stops_the_build(by, monkeypatch):
    cleaned = []

    class Dropped:
        def __del__(self):
            signal.raise_signal(by)

    def write_source(*_):
        try:
            Dropped()
            time.sleep(10)
            pytest.fail("the build went on")
        finally:
            time.sleep(0.05)
            cleaned.append(True)

    arrays(x=[1])
    monkeypatch.setattr("dataprep.store.writer.write_source", write_source)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # Ignored after `pytest &`.
    try:
        assert run("to-h5 x=x.npy -o x.hdf5", status=1).stderr.strip() == "Aborted!"
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert cleaned
    assert not [*Path().glob("*x.hdf5*")]
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


COMMITTED = """
from dataprep.cli import main
from dataprep.cli.shell import print_result
from dataprep.errors import warn
from dataprep.progress import note
import dataprep.cli.verify as command

command.verify.callback = lambda **_: [note("done"), warn("look"), print_result("x.hdf5")]
main(["verify", "x.hdf5"])
"""


@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]], ids=str)
@pytest.mark.parametrize("sink", ["closed pipe", "/dev/full"])
def test_a_result_that_cannot_be_printed_is_no_failure(sink, streams, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    if sink == "closed pipe":
        reader, target = os.pipe()
        os.close(reader)
    elif os.path.exists(sink):
        target = os.open(sink, os.O_WRONLY)
    else:
        pytest.skip(f"this system has no {sink}")
    status = subprocess.call([sys.executable, "-c", COMMITTED], **dict.fromkeys(streams, target))
    os.close(target)
    assert status == 0
