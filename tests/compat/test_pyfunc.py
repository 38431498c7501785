import itertools
import threading
import weakref

import numpy as np
import pytest

from dataprep import DataprepError
from dataprep.compat import PyfuncRunner, vdef


def test_examples_are_stacked_in_their_nesting_and_none_is_dropped():
    def make(counter, scale):
        n = next(counter)
        return None if n % 2 else {"x": [n, n * scale], "pair": (n, {"values": [0] * n})}

    variables = {"x": vdef(2), "pair": (vdef(dtype="int32"), {"values": vdef([None], np.uint8)})}
    before = set(threading.enumerate())
    with PyfuncRunner(variables, 2, 1, False, make, itertools.count(), scale=0.5) as runner:
        batch = runner.get_batch(batch_size=3)
        assert runner.dequeue().pair[0] == 6
    assert set(threading.enumerate()) == before
    assert batch.x is batch["x"]
    np.testing.assert_array_equal(batch.x, np.float32([[0, 0], [2, 1], [4, 2]]), strict=True)
    np.testing.assert_array_equal(batch.pair[0], np.int32([0, 2, 4]), strict=True)
    assert [len(row) for row in batch.pair[1].values] == [0, 2, 4]


def test_whole_batches_are_copied_from_a_function_that_reuses_its_array():
    array = np.zeros((4, 3), np.float32)

    def make():
        return {"x": np.add(array, 1, out=array)}

    with PyfuncRunner({"x": vdef(None, 3)}, 5, 1, True, make) as runner:
        batches = [runner.get_batch() for _ in range(3)]
        with pytest.raises(DataprepError, match="takes no batch_size"):
            runner.get_batch(2)
    assert [batch.x.mean() for batch in batches] == [1, 2, 3]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"x": [1, 2, 3]}, r"result\['x'\]: expected uint8 \[2\], found int64 \[3\]"),
        ({"x": [1, 300]}, "300 cannot be stored as uint8"),
        ({"y": [1, 2]}, "should have the keys x; found y"),
    ],
)
def test_a_result_that_does_not_fit_is_raised_in_the_caller(result, message):
    runner = PyfuncRunner({"x": vdef(2, dtype="uint8")}, 5, 3, False, lambda: result)
    with runner, pytest.raises(DataprepError, match=message):
        runner.get_batch(4)


def test_after_pause_flush_and_resume_no_old_result_comes():
    setting = {"x": 1}
    with PyfuncRunner({"x": vdef()}, 4, 3, False, setting.copy) as runner:
        assert runner.dequeue().x == 1
        runner.pause()
        setting["x"] = 2
        runner.flush()
        assert (runner.is_paused, runner.queue_size()) == (True, 0)
        runner.resume()
        assert runner.get_batch(20).x.tolist() == [2] * 20
        assert runner.queue_size() <= 4


def test_a_batch_is_freed_without_waiting_for_the_garbage_collector():
    with PyfuncRunner({"x": vdef()}, 4, 1, False, lambda: {"x": 1}) as runner:
        array = weakref.ref(runner.get_batch(2).x)
        assert array() is None


def test_a_runner_that_is_not_running_says_so():
    with pytest.raises(DataprepError, match=r"call start\(\)"):
        PyfuncRunner({"x": vdef()}, 4, 1, False, dict).dequeue()
