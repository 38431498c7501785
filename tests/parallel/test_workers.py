import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from dataprep import DataprepError
from dataprep.parallel import background_map


def test_processes_run_closures_in_order_and_are_gone_afterwards():
    before, factor = psutil.Process().children(), 3
    results = list(background_map(lambda n: (n * factor, os.getpid()), range(9), 2, 4, True))
    assert [value for value, _ in results] == list(range(0, 27, 3))
    assert os.getpid() not in {pid for _, pid in results}
    assert psutil.Process().children() == before


def test_a_script_needs_no_main_guard():
    script = (
        "from dataprep.parallel import background_map\n"
        "def square(n): return n * n\n"
        "print(list(background_map(square, range(4), 2, 4, True)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0, 1, 4, 9]\n"


def test_a_function_that_cannot_be_pickled_is_refused():
    lock = threading.Lock()
    with pytest.raises(DataprepError, match=r"cannot be sent between processes.*Use threads"):
        list(background_map(lambda _: lock.locked(), range(3), 1, 2, True))


def test_an_error_that_pickle_cannot_rebuild_still_arrives_with_its_traceback():
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def fail(_):
        raise Odd("this", "that")

    with pytest.raises(RuntimeError, match="Odd: this and that") as caught:
        list(background_map(fail, range(3), 1, 2, True))
    assert "in fail" in caught.value.__notes__[0]


def test_a_death_is_reported_while_an_earlier_call_is_still_stuck():
    def work(number):
        return time.sleep(600) if number == 0 else os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(DataprepError, match="worker process died"):
        next(background_map(work, range(4), 2, 4, True))


@pytest.mark.parametrize("processes", [False, True])
@pytest.mark.parametrize("ending", ["results.close()", "pass"])
def test_a_stuck_call_holds_up_neither_closing_nor_exit(processes, ending):
    script = (
        "import time; from dataprep.parallel import background_map\n"
        f"results = background_map(time.sleep, [0, 600, 600, 600], 2, 4, {processes})\n"
        f"next(results); {ending}"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_busy_workers_end_when_their_parent_is_killed():
    script = (
        "import time; from dataprep.parallel import background_map\n"
        "results = background_map(time.sleep, [0, 600, 600, 600], 2, 4, True)\n"
        "next(results); print(flush=True); next(results)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        parent.kill()
        parent.communicate(timeout=60)  # The workers share the pipe, so it closes with the last.
