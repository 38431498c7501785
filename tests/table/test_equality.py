"""One meaning of equal, wherever rows are compared."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.table import TEXT, Bad, objects
from dataprep.table.equality import UNPAIRED, hashes, numbered, pair_up

small_lists = st.lists(st.integers(0, 5), max_size=12)


@pytest.mark.parametrize("width", [1, 2, 50])
def test_numbers_are_equal_by_value_in_any_kind_of_block(width):
    block = np.float32([np.nan, -np.nan, 0.0, -0.0, 1.0]).repeat(width).reshape(5, width)
    assert numbered(hashes(block)).tolist() == [0, 0, 1, 1, 2]
    assert hashes(objects([*block, Bad("")]))[:5].tolist() == hashes(block).tolist()


def test_shapes_and_the_borders_between_texts_count():
    ragged = [np.zeros(shape, np.uint8) for shape in [(2, 1), (1, 2), (3, 1), (0, 1), (2, 1)]]
    assert numbered(hashes(objects(ragged))).tolist() == [0, 1, 2, 3, 0]
    rows = np.array([["ab", "c"], ["a", "bc"], ["c", "ab"], ["ab", "c"]], TEXT)
    assert numbered(hashes(rows)).tolist() == [0, 1, 2, 0]


@given(small_lists, small_lists)
def test_repeated_hashes_are_paired_in_turn(first, second):
    free, expected = list(second), []
    for number in first:
        expected.append(place := free.index(number) if number in free else UNPAIRED)
        if place != UNPAIRED:
            free[place] = None
    assert pair_up(np.uint64(first), np.uint64(second)).tolist() == expected


def test_dedupe_groups_keys_joins_and_inspect_agree_on_text():
    plain = [f"caf\u00e9 number {n}" for n in range(20)]
    respelt = [f" cafe\u0301 number {n}\n" for n in range(20)]
    for name, texts in (("both", plain + respelt), ("plain", plain)):
        lines = (json.dumps({"text": text, "n": n % 20}) for n, text in enumerate(texts))
        Path(f"{name}.jsonl").write_text("\n".join(lines))

    def built(**more):
        joined = {
            "from": "plain.jsonl",
            "select": "n",
            "join": {"source": "text", "column": "text"},
        }
        sources = {"text": {"select": "text"}, "n": joined}
        return dataprep.to_h5({"from": "both.jsonl", "sources": sources, **more}, "d.hdf5")

    assert dataprep.load(built(dedupe="text"))[:]["n"].tolist() == [*range(20)]
    for option in ("group", "key"):
        path = built(splits={"fractions": {"train": 0.5, "test": 0.5}, option: "text"})
        train, test = ({*dataprep.load(path, name)[:]["n"]} for name in ("train", "test"))
        assert not train & test
    path = built(splits={"rows": {"train": ":20", "test": "20:"}})
    assert dataprep.inspect(path, stats=True).leaks[0].rows == 20
