import numpy as np
import pandas as pd
import pytest

from tests.support.recipes import build, lists, refusal


@pytest.mark.parametrize("path", ["hive/*/*.parquet", "t.npz"])
def test_except_may_name_a_partition_or_an_array(path):
    columns = {"a": [1, 2], "id": [7, 8], "b": [3, 4], "year": [2020, 2021]}
    pd.DataFrame(columns).to_parquet("hive", partition_cols=["year"])
    np.savez("t.npz", **columns)
    found = build(f"from: {path}\nsources: {{x: {{select: {{except: [id, year]}}}}}}")
    assert lists(found, "x") == {"all": [[1, 3], [2, 4]]}


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "npz": lambda frame, path: np.savez(path, **frame),
}


def two_splits(suffix, train, test, select):
    for name, columns in {"train": train, "test": test}.items():
        WRITERS[suffix](pd.DataFrame(columns), f"{name}.{suffix}")
    files = f"{{train: train.{suffix}, test: test.{suffix}}}"
    return f"sources: {{x: {{from: {files}, select: {select}}}}}"


@pytest.mark.parametrize("suffix", WRITERS)
def test_except_may_name_a_label_that_one_file_lacks_and_follows_moved_columns(suffix):
    labelled, unlabelled = {"a": [1], "y": [0], "b": [2]}, {"b": [4], "a": [3]}
    found = build(two_splits(suffix, labelled, unlabelled, "{except: [y]}"))
    assert lists(found, "x") == {"train": [[1, 2]], "test": [[3, 4]]}
    found = build(two_splits(suffix, unlabelled, labelled, "{except: [y]}"))
    assert lists(found, "x") == {"train": [[4, 3]], "test": [[2, 1]]}


@pytest.mark.parametrize("suffix", WRITERS)
def test_except_still_refuses_a_name_that_no_file_has(suffix):
    text = two_splits(suffix, {"a": [1], "label": [0]}, {"a": [3]}, "{except: [lable]}")
    assert "Did you mean 'label'" in refusal(text)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_positions_that_hold_other_columns_in_another_file_stop_the_build(suffix):
    text = two_splits(suffix, {"id": [0], "age": [1]}, {"id": [0], "years": [3]}, "[1]")
    assert "its own `select` in `from`: ['years']" in refusal(text)
    mended = text.replace(f"test.{suffix}", f"{{from: test.{suffix}, select: ['years']}}")
    assert lists(build(mended), "x") == {"train": [[1]], "test": [[3]]}
