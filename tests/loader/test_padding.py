import pickle
from functools import partial

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from tests.support.requirements import need_module

IDS = [np.array(each, "u2") for each in ([1, 2, 3], [], [4], [5, 6])]


@pytest.fixture
def dataset():
    return dataprep.load(dataprep.save({"ids": IDS, "n": range(4), "word": list("abcd")}, "f.h5"))


def plain(batch):
    return {name: np.asarray(values).tolist() for name, values in batch.items()}


def test_each_batch_is_padded_to_its_own_longest_example(dataset):
    first, second = pickle.loads(pickle.dumps(dataset.batches(2, pad=9, workers=2)))
    assert plain(first) == {
        "ids": [[1, 2, 3], [9, 9, 9]],
        "ids_mask": [[1, 1, 1], [0, 0, 0]],
        "n": [0, 1],
        "word": ["a", "b"],
    }
    assert plain(second)["ids"] == [[4, 9], [5, 6]]
    assert (second["ids"].dtype, second["ids_mask"].dtype) == (np.uint16, np.float32)
    assert [batch["ids"].shape for batch in dataset.batches(1, pad=0)][1] == (1, 0)


def test_a_transform_sees_padded_batches_and_a_negative_pad_widens_the_type(dataset):
    (ids,) = dataset.batches(4, pad={"ids": -100}, transform=lambda batch: batch["ids"])
    assert (ids.dtype, ids[2].tolist()) == (np.int32, [4, -100, -100])


@pytest.mark.parametrize(
    ("shapes", "mask"),
    [
        ([(2, 4), (0, 4)], [[1, 1], [0, 0]]),
        ([(3, 1), (3, 2)], [[1, 0], [1, 1]]),
        ([(1, 2, 3), (2, 1, 3)], [[[1, 1], [0, 0]], [[1, 0], [1, 0]]]),
    ],
)
def test_the_mask_has_the_axes_that_vary(shapes, mask):
    examples = [np.random.default_rng(0).random(shape) for shape in shapes]
    (batch,) = dataprep.load(dataprep.save({"x": examples}, "f.h5")).batches(2, pad=np.nan)
    assert batch["x_mask"].tolist() == mask
    for found, example in zip(batch["x"], examples, strict=True):
        widths = [(0, extra) for extra in np.max(shapes, axis=0) - example.shape]
        np.testing.assert_array_equal(found, np.pad(example, widths, constant_values=np.nan))


def test_lists_of_text_are_padded_with_empty_text():
    (batch,) = dataprep.load(dataprep.save({"x": [["a", "b"], ["c"]]}, "f.h5")).batches(2, pad=0)
    assert plain(batch) == {"x": [["a", "b"], ["c", ""]], "x_mask": [[1, 1], [1, 0]]}


def test_masks_take_their_place_in_nested_examples():
    need_module("torch")
    examples = (({"ids": ids}, ids, n) for n, ids in enumerate(IDS))
    spec = {name: {"shape": [None]} for name in ("0.ids", "1")}
    dataset = dataprep.load(dataprep.save(examples, "f.h5", spec=spec))
    for inner, ids, mask, n in [next(iter(dataset.batches(4, pad=0))), dataset.collate([*dataset])]:
        assert plain(inner) == {"ids": ids.tolist(), "ids_mask": mask.tolist()}
        assert (mask.sum(1).tolist(), n.tolist()) == ([3, 0, 1, 2], [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("pad", "message"),
    [("0", "must be a number"), (0.5, "cannot pad source 'ids'"), ({"id": 0}, "mean 'ids'")],
)
def test_a_pad_that_cannot_be_used_is_refused(dataset, pad, message):
    with pytest.raises(DataprepError, match=message):
        dataset.batches(2, pad=pad)


def test_a_mask_never_hides_a_source():
    with pytest.raises(DataprepError, match="would hide the source 'x_mask'"):
        dataprep.load(dataprep.save({"x": IDS, "x_mask": IDS}, "f.h5")).batches(2, pad=0)


@pytest.mark.parametrize("whole_batches", [False, True])
def test_a_dataloader_with_workers_gives_the_same_padded_batches(dataset, whole_batches):
    need_module("torch")
    import torch

    rows = [[0, 1], [2, 3]]
    options = {"sampler": rows, "batch_size": None} if whole_batches else {"batch_size": 2}
    collate = partial(dataset.collate, pad=9)
    found = list(torch.utils.data.DataLoader(dataset, num_workers=2, collate_fn=collate, **options))
    assert [*map(plain, found)] == [*map(plain, dataset.batches(2, pad=9))]
    assert found[1]["ids"].long().tolist() == [[4, 9], [5, 6]]
    assert isinstance(found[0]["n"], torch.Tensor) and found[0]["word"] == ["a", "b"]
