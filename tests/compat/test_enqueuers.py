import itertools
import os
import threading
import time
from itertools import islice

import psutil
import pytest

from dataprep import DataprepError
from dataprep.compat import GeneratorEnqueuer, OrderedEnqueuer, Sequence, iter_sequence_infinite

either_kind = pytest.mark.parametrize("processes", [False, True])


class Numbers(Sequence):
    def __init__(self, make=lambda index: index, length=5):
        self.make, self.length, self.epoch = make, length, 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        made = self.make(index)
        return None if made is None else made + 100 * self.epoch

    def on_epoch_end(self):
        self.epoch += 1


@pytest.fixture(autouse=True)
def nothing_is_left_running():
    before = set(threading.enumerate()), psutil.Process().children()
    yield
    assert (set(threading.enumerate()), psutil.Process().children()) == before


def take(enqueuer, count, workers=2):
    enqueuer.start(workers, max_queue_size=3)
    assert enqueuer.is_running()
    items = list(islice(enqueuer.get(), count))
    enqueuer.stop()
    assert not enqueuer.is_running()
    return items


def test_a_sequence_iterates_once_or_for_ever():
    assert list(Numbers(length=2)) == [0, 1]
    assert list(islice(iter_sequence_infinite(Numbers(length=2)), 5)) == [0, 1, 0, 1, 0]


@either_kind
def test_epochs_keep_their_order_skip_none_and_see_on_epoch_end(processes):
    sequence = Numbers(lambda index: None if index == 2 else index)
    expected = [0, 1, 3, 4, 100, 101, 103, 104, 200]
    assert take(OrderedEnqueuer(sequence, processes), 9) == expected


def test_each_shuffled_epoch_is_whole():
    items = take(OrderedEnqueuer(Numbers(length=50), shuffle=True), 100)
    assert items[:50] != sorted(items[:50]) == list(range(50))
    assert sorted(items[50:]) == list(range(100, 150))


def test_a_stopped_enqueuer_starts_again():
    enqueuer = OrderedEnqueuer(Numbers(length=50))
    assert take(enqueuer, 3) == take(enqueuer, 3) == [0, 1, 2]


@either_kind
def test_a_workers_error_is_raised_in_its_turn(processes):
    seen = []
    enqueuer = OrderedEnqueuer(Numbers(lambda index: 6 // (3 - index)), processes)
    enqueuer.start(2)
    with pytest.raises(ZeroDivisionError):
        seen.extend(enqueuer.get())
    assert (seen, enqueuer.is_running()) == ([2, 3, 6], False)


def test_an_error_between_epochs_is_raised():
    sequence = Numbers()
    sequence.on_epoch_end = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        take(OrderedEnqueuer(sequence), 6)


def test_a_dead_worker_is_an_error():
    with pytest.raises(DataprepError, match="worker process died"):
        take(OrderedEnqueuer(Numbers(os._exit), True), 1)


def test_stop_ends_a_stuck_process():
    sequence = Numbers(lambda index: index and time.sleep(600))
    assert take(OrderedEnqueuer(sequence, True), 1) == [0]


def test_an_empty_sequence_is_an_error_and_not_a_hang():
    with pytest.raises(DataprepError, match="no batches"):
        take(OrderedEnqueuer(Numbers(length=0)), 1)


@either_kind
def test_a_generator_gives_each_item_once_and_ends(processes):
    generator = (None if n == 3 else n for n in range(6))
    assert take(GeneratorEnqueuer(generator, processes), None, workers=4) == [0, 1, 2, 4, 5]


def test_threads_share_an_iterator_and_lose_nothing():
    assert sorted(take(GeneratorEnqueuer(iter(range(200))), None, workers=4)) == list(range(200))


def test_a_generator_runs_a_bounded_way_ahead():
    counter = itertools.count()
    take(GeneratorEnqueuer(counter), 5, workers=1)
    assert next(counter) <= 5 + 3 + 1


def test_a_generators_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        take(GeneratorEnqueuer(1 / n for n in (1, 0)), 2)
