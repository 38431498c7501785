"""What programs really pass: NumPy's integers, and objects that have been through pickle."""

import json
import pickle

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"shard_rows": 7}], ids=str)
def test_pickled_batches_give_the_same_epoch_and_resume_alike(storage):
    dataset = dataprep.load(dataprep.save({"n": np.arange(20)}, "f.h5", **storage))
    batches = dataset.batches(3, shuffle=True, seed=4, epoch=0, workers=2)
    epoch = numbers(batches)
    with batches:
        next(loop := iter(batches))
        next(loop)
        copy = pickle.loads(pickle.dumps(batches))
    state = copy.state_dict()
    assert numbers(copy) == epoch
    copy.load_state_dict(state)
    assert numbers(pickle.loads(pickle.dumps(copy))) == epoch[2:]


@pytest.mark.parametrize("name", [0, np.int64(0), [0], [["all"]], b"all", np.array(0)], ids=repr)
def test_a_name_that_is_not_text_is_refused(name):
    dataprep.save({"n": np.arange(20)}, "f.h5")
    for function, key in [(dataprep.load, "split"), (dataprep.inspect, "split")]:
        with pytest.raises(DataprepError, match="all"):
            function("f.h5", **{key: name})
    with pytest.raises(DataprepError, match="chosen by its name"):
        dataprep.load("f.h5", sources=name)


@pytest.mark.parametrize("integer", [np.int64, np.uint8, np.uint64])
def test_numpys_integers_do_what_pythons_do(integer):
    dataset = dataprep.load(dataprep.save({"n": np.arange(1000)}, "f.h5"), np.array(["all"]))
    sizes = {"batch_size": 200, "world_size": 2}
    options = {**sizes, "seed": 1, "epoch": 2, "rank": 1, "workers": 1, "buffer_bytes": 255}

    def typed(values):
        return {key: integer(value) for key, value in values.items()}

    plain, other = (dataset.batches(shuffle=True, **each) for each in (options, typed(options)))
    assert numbers(other) == numbers(plain)
    assert json.dumps(other.state_dict()) == json.dumps(plain.state_dict())
    assert dataset[integer(3) : integer(5)]["n"].tolist() == [3, 4]
    report = dataprep.inspect("f.h5", drop_last=np.False_, **typed(sizes)).to_dict()
    assert json.loads(json.dumps(report))["splits"]["all"]["chunks"] == 3
